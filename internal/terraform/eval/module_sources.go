package eval

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

func isLocalSource(source string) bool {
	source = strings.ReplaceAll(source, `\`, "/")
	return source == "." || source == ".." || strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../")
}

func localDir(from, source string) string {
	return filepath.Join(from, filepath.FromSlash(strings.ReplaceAll(source, `\`, "/")))
}

// installation is an entry of the manifest that `terraform init` writes.
type installation struct{ Key, Source, Version, Dir string }

var (
	registrySource = regexp.MustCompile(`^(?:[\w.-]+\.[\w:-]+/)?([\w-]+/[\w-]+/\w+(?://.*)?)$`)
	gitRef         = regexp.MustCompile(`[?&]ref=([^&]+)`)
)

// outdatedBy reports whether the call now asks for other code than was installed.
// Terraform rewrites sources outside a registry, so of those only the ref is compared.
func (i installation) outdatedBy(source, constraint string) bool {
	installed := registrySource.FindStringSubmatch(i.Source)
	wanted := registrySource.FindStringSubmatch(source)
	if installed != nil && wanted != nil {
		return !strings.EqualFold(path.Clean(installed[1]), path.Clean(wanted[1])) || excludes(constraint, i.Version)
	}
	return i.Source != "" && source != "" && refOf(i.Source) != refOf(source)
}

// excludes is false where either cannot be read.
func excludes(constraint, installed string) bool {
	allowed, err := version.NewConstraint(constraint)
	if err != nil {
		return false
	}
	have, err := version.NewVersion(installed)
	return err == nil && !allowed.Check(have)
}

func refOf(source string) string {
	match := gitRef.FindStringSubmatch(source)
	if match == nil {
		return ""
	}
	ref, err := url.QueryUnescape(match[1])
	if err != nil {
		return match[1]
	}
	return ref
}

func readManifest(root string) (map[string]installation, error) {
	path := filepath.Join(root, ".terraform", "modules", "modules.json")
	text, err := hclfile.ReadText(path, hclfile.MaxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var manifest struct{ Modules []installation }
	if err := json.Unmarshal(text, &manifest); err != nil {
		return nil, hclfile.ErrorAt(hcl.Range{Filename: path}, "is not a module manifest; run terraform init again")
	}
	byKey := map[string]installation{}
	for _, entry := range manifest.Modules {
		byKey[entry.Key] = entry
	}
	return byKey, nil
}

// callee is the code behind a module block. Its module is nil where that is not available.
type callee struct {
	module *Module
	// version is the constraint, or the Git ref.
	source, version string
	// vendored means that the code is not the user's to edit.
	vendored bool
}

func (s *scope) callee(block *hclsyntax.Block) (callee, error) {
	// OpenTofu allows variables in a source.
	call := s.block(block, nil)
	source, _ := call.Attr("source").Text()
	found := callee{source: source, vendored: true}
	var err error
	switch {
	case s.module.standIn:
		found.version = s.version
		found.module, err = s.run.loader.StandIn(s.run.options.StandIn(source, s.version))
	case isLocalSource(source) || filepath.IsAbs(source):
		found.vendored = s.vendored
		found.module, err = s.localModule(block, source)
	default:
		constraint, _ := call.Attr("version").Text()
		if dir, ok := s.installedDir(block.Labels[0], source, constraint); ok {
			found.module, err = s.run.loader.Module(dir)
		} else {
			found.version = versionOf(source, constraint)
			found.module, err = s.run.loader.StandIn(s.run.options.StandIn(source, found.version))
		}
	}
	return found, err
}

// localModule is nil for a directory that is missing or empty, as a Git
// submodule is before it is fetched.
func (s *scope) localModule(block *hclsyntax.Block, source string) (*Module, error) {
	dir := source
	if !filepath.IsAbs(source) {
		dir = localDir(s.module.Dir, source)
	}
	if _, parsed := s.run.loader.modules[dir]; !parsed && !HasConfig(dir) {
		return nil, nil
	}
	module, err := s.run.loader.Module(dir)
	if err != nil {
		return nil, err
	}
	depth := 0
	for caller := s; caller != nil; caller = caller.parent {
		if caller.module == module {
			return nil, hclfile.ErrorAt(block.TypeRange, "module %q calls a module that called it; remove the cycle", block.Labels[0])
		}
		depth++
		if depth > MaxModuleDepth {
			return nil, hclfile.ErrorAt(block.TypeRange, "modules nest deeper than the limit of %d; look for a cycle", MaxModuleDepth)
		}
	}
	return module, nil
}

func (s *scope) installedDir(name, source, constraint string) (string, bool) {
	entry, ok := s.run.manifest[strings.TrimPrefix(s.key+"."+name, ".")]
	if !ok || entry.outdatedBy(source, constraint) {
		return "", false
	}
	dir := entry.Dir
	if !filepath.IsAbs(dir) {
		dir = localDir(s.run.root.Dir, dir)
	}
	info, err := os.Stat(dir)
	return dir, err == nil && info.IsDir()
}

var versionQuery = regexp.MustCompile(`[?&](?:ref|version)=([^&]+)`)

func versionOf(source, constraint string) string {
	if match := versionQuery.FindStringSubmatch(source); match != nil {
		return match[1]
	}
	return constraint
}

// StandIn parses the simplified HCL of a well-known module. With no name it returns nil.
func (l *Loader) StandIn(name string, text []byte) (*Module, error) {
	if module, ok := l.standIns[name]; ok || name == "" {
		return module, nil
	}
	module := newModule("")
	module.standIn = true
	l.standIns[name] = module
	return module, l.addFile(module, name, text, false)
}

// LockedVersions returns the provider versions in dir's lock file, by the
// provider's short name.
func LockedVersions(dir string) (map[string]string, error) {
	path := filepath.Join(dir, ".terraform.lock.hcl")
	text, err := hclfile.ReadText(path, hclfile.MaxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	body, err := hclfile.ParseNative(path, text)
	if err != nil {
		return nil, err
	}
	versions := map[string]string{}
	for _, block := range body.Blocks {
		if block.Type == "provider" && len(block.Labels) == 1 {
			address := strings.ToLower(block.Labels[0])
			versions[address[strings.LastIndex(address, "/")+1:]] = literalArgument(block.Body, "version")
		}
	}
	return versions, nil
}
