package estate

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/terragrunt"
)

// levelsAbove is how far above the named directory a parallel tree of variables files is looked for.
const levelsAbove = 3

// tie is how closely a variables file belongs to a root module.
type tie uint8

const (
	// distant is for a file that no rule gives to any root module. It may be anyone's.
	distant tie = iota
	beside
	// own is for a file under the root module, or with its name in its path.
	own
)

type varFile struct {
	path string
	tie  tie
}

// VarFiles knows which variables files belong to which root module. Its paths
// are absolute. It is safe for concurrent use.
type VarFiles struct {
	top         string
	byRoot      map[string][]varFile
	commonByDir map[string][]string
	distant     map[string][]string
	// names returns the variables that a file sets, and reads it once.
	names map[string]func() ([]string, error)

	// examined marks the modules that isModule has looked into.
	modules, examined map[string]bool
	// byName holds the modules by the name of their directory, and byParent by the directory above.
	byName, byParent map[string][]string
	// above marks every directory that has a module under it.
	above map[string]bool
}

// FindVarFiles indexes the variables files in a tree and, within its repository, around it.
func FindVarFiles(ctx context.Context, tree Tree, excluded Exclusions) *VarFiles {
	if top := surroundings(tree.Top); top != absolute(tree.Top) || len(tree.All) == 0 {
		if wider, err := Search(ctx, top, excluded); err == nil {
			wider.Configured = append(wider.Configured, tree.Configured...)
			wider.VarFiles = append(wider.VarFiles, tree.VarFiles...)
			tree = wider
		}
	}
	v := &VarFiles{
		top: absolute(tree.Top), byRoot: map[string][]varFile{}, commonByDir: map[string][]string{},
		distant: map[string][]string{},
		names:   map[string]func() ([]string, error){}, modules: map[string]bool{}, examined: map[string]bool{},
		byName: map[string][]string{}, byParent: map[string][]string{}, above: map[string]bool{},
	}
	for _, dir := range slices.Concat(tree.Configured, tree.Units) {
		v.addModule(absolute(dir))
	}
	for _, file := range tree.VarFiles {
		v.addFile(absolute(file))
	}
	return v
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// surroundings goes up from dir as far as its repository or, with none, the current directory.
func surroundings(dir string) string {
	dir = absolute(dir)
	limit, ok := hclfile.RepositoryOf(dir)
	if !ok {
		limit = absolute(".")
	}
	for range levelsAbove {
		if parent := filepath.Dir(dir); Contains(limit, parent) {
			dir = parent
		}
	}
	return dir
}

func (v *VarFiles) addModule(dir string) {
	if v.modules[dir] {
		return
	}
	v.modules[dir] = true
	v.byParent[filepath.Dir(dir)] = append(v.byParent[filepath.Dir(dir)], dir)
	if !slices.Contains(steps(v.top, dir), "modules") {
		v.byName[filepath.Base(dir)] = append(v.byName[filepath.Base(dir)], dir)
	}
	for parent := filepath.Dir(dir); !v.above[parent]; parent = filepath.Dir(parent) {
		v.above[parent] = true
	}
}

// isModule is false for a directory that only declares variables, for others to link to.
func (v *VarFiles) isModule(dir string) bool {
	if v.modules[dir] && !v.examined[dir] {
		v.examined[dir] = true
		v.modules[dir] = terragrunt.ConfigFile(dir) != "" || eval.MayDeclareResources(dir)
	}
	return v.modules[dir]
}

var sampleName = regexp.MustCompile(`(?i)(^|[._-])(examples?|samples?|templates?|dist|fixtures?|testdata|tests)($|[._-])`)

func (v *VarFiles) addFile(path string) {
	dir := filepath.Dir(path)
	nearest := dir
	for !v.isModule(nearest) && !v.above[nearest] && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
	}
	automatic := v.modules[dir] && hclfile.IsAutoVarFile(filepath.Base(path))
	if automatic || v.names[path] != nil || slices.ContainsFunc(steps(nearest, path), sampleName.MatchString) {
		return
	}
	v.names[path] = sync.OnceValues(func() ([]string, error) { return variablesIn(path) })
	if commonName.MatchString(filepath.Base(withoutSuffix(path))) {
		v.commonByDir[dir] = append(v.commonByDir[dir], path)
	}
	owners, tie := v.ownersOf(path, nearest)
	for _, owner := range owners {
		v.byRoot[owner] = append(v.byRoot[owner], varFile{path, tie})
	}
	if len(owners) == 0 {
		v.distant[nearest] = append(v.distant[nearest], path)
	}
}

// ownersOf takes the nearest directory above a file that is a module or has one under it.
func (v *VarFiles) ownersOf(path, nearest string) ([]string, tie) {
	if v.modules[filepath.Dir(path)] {
		return []string{nearest}, own
	}
	if named := v.namedBy(path, nearest); len(named) > 0 {
		return named, own
	}
	if v.modules[nearest] {
		return []string{nearest}, own
	}
	return v.byParent[nearest], beside
}

// namedBy returns the modules under dir whose name is in a file's path. Of namesakes, it takes those that share most of the path.
func (v *VarFiles) namedBy(path, dir string) []string {
	words := steps(dir, withoutSuffix(path))
	var best []string
	most := 0
	for _, word := range words {
		for _, module := range v.byName[word] {
			if module == dir || !Contains(dir, module) || slices.Contains(best, module) {
				continue
			}
			shared := len(slices.DeleteFunc(steps(dir, module), func(step string) bool { return !slices.Contains(words, step) }))
			if shared > most {
				best, most = nil, shared
			}
			if shared == most {
				best = append(best, module)
			}
		}
	}
	return best
}

func withoutSuffix(path string) string {
	for _, suffix := range []string{".json", ".tfvars", ".auto"} {
		if strings.HasSuffix(strings.ToLower(path), suffix) {
			path = path[:len(path)-len(suffix)]
		}
	}
	return path
}

func variablesIn(path string) ([]string, error) {
	attributes, err := hclfile.ReadVariables(path)
	names := make([]string, len(attributes))
	for i, attr := range attributes {
		names[i] = attr.Name
	}
	return names, err
}
