package eval

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Loader parses each directory once, however often it is called as a module.
// It is not safe for concurrent use.
type Loader struct {
	modules  map[string]loaded
	texts    map[string][]byte
	comments map[string][]ignoreComment
	analysed map[hclsyntax.Expression]*analysis
	read     map[string]bool
	budget   budget
}

type loaded struct {
	module *Module
	err    error
}

// NewLoader returns a Loader that has read nothing.
func NewLoader() *Loader {
	return &Loader{
		modules: map[string]loaded{}, texts: map[string][]byte{}, comments: map[string][]ignoreComment{},
		analysed: map[hclsyntax.Expression]*analysis{}, read: map[string]bool{},
	}
}

// Dirs lists the directories that were loaded, or tried.
func (l *Loader) Dirs() []string { return slices.Sorted(maps.Keys(l.modules)) }

// DataFiles lists the variables files and the files that functions asked for.
func (l *Loader) DataFiles() []string { return slices.Sorted(maps.Keys(l.read)) }

// Module parses the configuration in dir.
func (l *Loader) Module(dir string) (*Module, error) {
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
		text, err := ReadText(path, MaxFileBytes)
		if err != nil {
			return nil, err
		}
		if err := l.addFile(module, path, text, i >= len(primary)); err != nil {
			return nil, err
		}
	}
	return module, nil
}

func (l *Loader) addFile(module *Module, path string, text []byte, override bool) error {
	parse := ParseNative
	if isJSON(path) {
		parse = parseJSON
	}
	body, err := parse(path, text)
	if err != nil {
		return err
	}
	l.texts[path] = text
	l.comments[path] = ignoreComments(path, text)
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
		return nil, nil, unreadable(dir, err)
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
		case stem == "override", strings.HasSuffix(stem, "_override"):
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
