package terragrunt

import (
	"crypto/sha1"
	"encoding/base64"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

// Location is where a unit's module is.
type Location struct {
	// Dir is empty if the code is not on this machine.
	Dir string
	// Local means that the source is a path, and Downloaded that Dir is Terragrunt's own copy.
	Local, Downloaded bool
	// Assumed means that the source names this repository at a revision that need not be the working tree's.
	Assumed bool
	// Address and Version are the source as a module block would give it.
	Address, Version string
}

var (
	remoteSource = regexp.MustCompile(`^(\w+::|\w+://|[\w-]+@|[\w-]+(\.[\w-]+)+[/:])`)
	// repository takes OWNER/NAME from the end of a Git address.
	repository = regexp.MustCompile(`([\w.-]+/[\w.-]+?)(?:\.git)?/?$`)
	remoteURL  = regexp.MustCompile(`(?m)^\s*url\s*=\s*(\S+)`)
)

// Locate finds the unit's module without downloading it.
func (u *Unit) Locate(sandbox hclfile.Sandbox) Location {
	switch {
	case u.SourceDoubt != nil:
		return Location{}
	case u.Source == "":
		return Location{Dir: u.Dir, Local: true}
	case !remoteSource.MatchString(u.Source):
		path, _, _ := strings.Cut(u.Source, "?")
		return Location{Dir: u.localDir(path), Local: true}
	}
	address, rawQuery, _ := strings.Cut(u.Source, "?")
	query, _ := url.ParseQuery(rawQuery)
	origin, subdir := splitSubdir(address)
	found := Location{Address: u.Source}
	if module, ok := strings.CutPrefix(address, "tfr://"); ok {
		found.Address, found.Version = strings.TrimPrefix(module, "/"), query.Get("version")
	}
	if dir := u.downloadedDir(query, subdir); dir != "" {
		found.Dir, found.Downloaded = dir, true
	} else if dir := filepath.Join(sandbox.Root(), subdir); isOwnRepository(origin, sandbox.Root()) && eval.HasConfig(dir) {
		found.Dir, found.Assumed = u.localDir(dir), true
	}
	return found
}

// localDir spells a path the way that the unit's own is spelled.
func (u *Unit) localDir(path string) string {
	path = filepath.FromSlash(path)
	if absolute, err := filepath.Abs(u.Dir); err == nil && filepath.IsAbs(path) {
		path = relative(absolute, path)
	}
	return join(u.Dir, path)
}

// splitSubdir cuts an address at the // that does not follow its scheme.
func splitSubdir(address string) (origin, subdir string) {
	start := 0
	if i := strings.Index(address, "://"); i >= 0 {
		start = i + len("://")
	}
	before, subdir, _ := strings.Cut(address[start:], "//")
	if !filepath.IsLocal(subdir) {
		subdir = ""
	}
	return address[:start] + before, subdir
}

// downloadedDir returns the one copy in .terragrunt-cache that is of the version asked for, or "".
func (u *Unit) downloadedDir(query url.Values, subdir string) string {
	// This is how Terragrunt records the version of a copy.
	sum := sha1.Sum([]byte(query.Encode()))
	wanted := base64.RawURLEncoding.EncodeToString(sum[:])
	var found []string
	for _, outer := range subdirectories(filepath.Join(u.Dir, ".terragrunt-cache")) {
		for _, download := range subdirectories(outer) {
			dir := filepath.Join(download, subdir)
			if readSmall(filepath.Join(download, ".terragrunt-source-version")) == wanted && eval.HasConfig(dir) {
				found = append(found, dir)
			}
		}
	}
	if len(found) != 1 {
		return ""
	}
	return found[0]
}

func subdirectories(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var dirs []string
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, filepath.Join(dir, entry.Name()))
		}
	}
	return dirs
}

func readSmall(path string) string {
	text, _ := hclfile.ReadText(path, 1<<20)
	return strings.TrimSpace(string(text))
}

// isOwnRepository reports whether a Git address is one of the remotes of the repository at root.
func isOwnRepository(address, root string) bool {
	wanted := repository.FindStringSubmatch(address)
	for _, remote := range remoteURL.FindAllStringSubmatch(readSmall(filepath.Join(root, ".git", "config")), -1) {
		if name := repository.FindStringSubmatch(remote[1]); name != nil && wanted != nil && strings.EqualFold(name[1], wanted[1]) {
			return true
		}
	}
	return false
}
