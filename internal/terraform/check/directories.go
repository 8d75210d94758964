package check

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/terraform/estate"
)

// Directories gives each named directory the settings that the configuration file has
// for it, and for those under it. oneEnvironment means that the command line has a
// state, a plan or a workspace of its own, and ownEvidence that it is one of the first two.
func Directories(named []string, configured []config.Terraform, oneEnvironment, ownEvidence bool) []config.Terraform {
	var dirs []config.Terraform
	for _, name := range named {
		var same, under []config.Terraform
		for _, entry := range configured {
			inside, ok := pathInside(name, entry.Dir)
			entry.Dir = filepath.Join(name, inside)
			if ok && inside == "." {
				same = append(same, entry)
			} else if ok && !ownEvidence && hasSettings(entry) {
				under = append(under, entry)
			}
		}
		if len(same) == 0 || (len(same) > 1 && oneEnvironment) {
			same = []config.Terraform{{Dir: name}}
		}
		// The entries go first, since a root module that has been read is not read again without settings.
		dirs = slices.Concat(dirs, under, same)
	}
	return dirs
}

func hasSettings(dir config.Terraform) bool {
	return len(dir.VarFiles) > 0 || dir.Workspace != "" || len(dir.StateCommand) > 0
}

func pathInside(dir, path string) (string, bool) {
	if _, err := os.Stat(path); err != nil {
		return "", false
	}
	dir, path = realPath(dir), realPath(path)
	inside, err := filepath.Rel(dir, path)
	return inside, err == nil && estate.Contains(dir, path)
}

// realPath is the absolute path with links followed, as far as that can be done.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
