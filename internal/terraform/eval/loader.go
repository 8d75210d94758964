package eval

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

// Loader parses each directory once, however often it is called as a module.
// It is not safe for concurrent use.
type Loader struct {
	parsed
	// Edit returns the text that a file would have after a change. It may be nil.
	Edit   func(path string, text []byte) []byte
	budget budget
	// excluded picks the files that are no problem if they cannot be read.
	excluded func(path string) bool
	// visited and read hold the directories and the other files that were asked for since the last Release.
	visited, read map[string]bool
}

// parsed is what a Loader keeps of the files.
type parsed struct {
	modules   map[string]loaded
	standIns  map[string]*Module
	documents map[string]*hclsyntax.Body
	texts     map[string][]byte
	comments  map[string][]ignoreComment
	analysed  map[hclsyntax.Expression]*analysis
	bytes     int
}

type loaded struct {
	module *Module
	err    error
}

// NewLoader returns a Loader that has read nothing. excluded may be nil.
func NewLoader(excluded func(path string) bool) *Loader {
	if excluded == nil {
		excluded = func(string) bool { return false }
	}
	return &Loader{parsed: nothingParsed(), excluded: excluded, visited: map[string]bool{}, read: map[string]bool{}}
}

func nothingParsed() parsed {
	return parsed{
		modules: map[string]loaded{}, standIns: map[string]*Module{}, documents: map[string]*hclsyntax.Body{},
		texts: map[string][]byte{}, comments: map[string][]ignoreComment{}, analysed: map[hclsyntax.Expression]*analysis{},
	}
}

// Syntax trees take some forty times the room of their text, so only this much is kept from one root module to the next.
const (
	mostBytesKept    = 2 << 20
	mostAnalysesKept = 20_000
)

// Release ends the work on a root module, whose blocks must not be used again.
// It returns the directories and the other files that the work depended on.
func (l *Loader) Release(root string) (dirs, files []string) {
	l.forget(root)
	dirs, files = slices.Sorted(maps.Keys(l.visited)), slices.Sorted(maps.Keys(l.read))
	clear(l.visited)
	clear(l.read)
	l.RenewBudget()
	if l.bytes > mostBytesKept || len(l.analysed) > mostAnalysesKept {
		l.parsed = nothingParsed()
	}
	return dirs, files
}

// forget makes room for the modules that other root modules will call again.
func (l *Loader) forget(dir string) {
	if module := l.modules[dir].module; module != nil {
		for _, path := range module.files {
			l.bytes -= len(l.texts[path])
			delete(l.texts, path)
			delete(l.comments, path)
		}
	}
	delete(l.modules, dir)
}

// ReadText reads a file of the configuration.
func (l *Loader) ReadText(path string) ([]byte, error) {
	text, err := hclfile.ReadText(path, hclfile.MaxFileBytes)
	if err != nil || l.Edit == nil {
		return text, err
	}
	return l.Edit(path, text), nil
}

// Module parses the configuration in dir.
func (l *Loader) Module(dir string) (*Module, error) {
	l.visited[dir] = true
	result, ok := l.modules[dir]
	if !ok {
		result.module, result.err = l.load(dir)
		l.modules[dir] = result
	}
	return result.module, result.err
}

func (l *Loader) load(dir string) (*Module, error) {
	primary, overrides, err := configFiles(dir)
	if err != nil {
		return nil, err
	}
	module := newModule(dir)
	for i, path := range slices.Concat(primary, overrides) {
		text, err := l.ReadText(path)
		if err == nil {
			err = l.addFile(module, path, text, i >= len(primary))
		}
		if err != nil && !l.excluded(path) {
			return nil, err
		}
		module.partial = module.partial || err != nil
	}
	return module, nil
}

func (l *Loader) keep(path string, text []byte) {
	l.texts[path] = text
	l.comments[path] = ignoreComments(path, text)
	l.bytes += len(text)
}

func (l *Loader) addFile(module *Module, path string, text []byte, override bool) error {
	body, err := hclfile.Parse(path, text)
	if err != nil {
		return err
	}
	l.keep(path, text)
	module.files = append(module.files, path)
	for _, block := range body.Blocks {
		if err := module.add(block, override); err != nil {
			return err
		}
	}
	return nil
}

var configSuffixes = []string{".tf", ".tf.json", ".tofu", ".tofu.json"}

// configStem splits a configuration file's name from its suffix.
func configStem(name string) (stem, suffix string, ok bool) {
	if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "#") {
		return "", "", false
	}
	for _, suffix := range configSuffixes {
		if cut := len(name) - len(suffix); cut > 0 && strings.EqualFold(name[cut:], suffix) {
			return name[:cut], suffix, true
		}
	}
	return "", "", false
}

func isOverride(stem string) bool { return stem == "override" || strings.HasSuffix(stem, "_override") }

// IsConfigFile reports whether a file of this name is part of a module.
func IsConfigFile(name string) bool {
	_, _, ok := configStem(name)
	return ok
}

// configFiles lists dir's files in the order of loading. As in OpenTofu,
// x.tofu takes the place of x.tf.
func configFiles(dir string) (primary, overrides []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, hclfile.Unreadable(dir, err)
	}
	present := map[string]bool{}
	for _, entry := range entries {
		present[entry.Name()] = true
	}
	for _, entry := range entries {
		stem, suffix, ok := configStem(entry.Name())
		tofuName := stem + strings.Replace(suffix, ".tf", ".tofu", 1)
		switch {
		case !ok, entry.IsDir(), strings.HasPrefix(suffix, ".tf") && present[tofuName]:
			continue
		case isOverride(stem):
			overrides = append(overrides, filepath.Join(dir, entry.Name()))
		default:
			primary = append(primary, filepath.Join(dir, entry.Name()))
		}
	}
	return primary, overrides, nil
}

// HasConfig reports whether dir holds configuration files.
func HasConfig(dir string) bool {
	primary, _, _ := configFiles(dir)
	return len(primary) > 0
}
