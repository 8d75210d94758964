package terragrunt

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/poolguard/poolguard/internal/terraform/funcs"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// maxOthers bounds the files that one unit may read with read_terragrunt_config.
const maxOthers = 1000

// functions are those that only look at paths, files and the environment. Any
// other, such as run_cmd or sops_decrypt_file, gives an unknown value.
func (c *config) functions() map[string]function.Function {
	r := c.reader
	return map[string]function.Function{
		"get_terragrunt_dir":          pathFunction(func(string) string { return c.dir }),
		"get_original_terragrunt_dir": pathFunction(func(string) string { return r.absolute }),
		"get_parent_terragrunt_dir":   pathFunction(c.parentDir),
		"path_relative_to_include":    pathFunction(func(label string) string { return relative(c.parentDir(label), c.dir) }),
		"path_relative_from_include":  pathFunction(func(label string) string { return relative(c.dir, c.parentDir(label)) }),
		"get_repo_root":               pathFunction(func(string) string { return r.repoRoot() }),
		"get_path_from_repo_root":     pathFunction(func(string) string { return relative(r.repoRoot(), c.dir) }),
		"get_path_to_repo_root":       pathFunction(func(string) string { return relative(c.dir, r.repoRoot()) }),
		"mark_as_read":                pathFunction(func(path string) string { return path }),
		"find_in_parent_folders":      withFallback(0, c.findInParentFolders),
		"get_env":                     withFallback(1, r.environmentVariable),
		"read_terragrunt_config":      withFallback(1, c.readConfig),
		"read_tfvars_file":            withFallback(1, r.readVariables),
	}
}

// errUnset is a missing environment variable, which the real run may well have.
var errUnset = errors.New("not set")

// withFallback builds a function of a text, whose second argument is its result where the thing named does not exist.
func withFallback(required int, impl func(name string) (cty.Value, error)) function.Function {
	return funcs.Lenient(required, func(args []cty.Value) (cty.Value, error) {
		name := ""
		if len(args) > 0 {
			if !args[0].IsKnown() {
				return cty.DynamicVal.WithSameMarks(args[0]), nil
			}
			name, _ = tfvalue.Of(args[0]).Text()
		}
		value, err := impl(name)
		switch {
		case len(args) > 1 && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, errUnset)):
			return args[1], nil
		case errors.Is(err, errUnset):
			return unknown("the environment variable " + name + " is not set"), nil
		}
		return value, err
	})
}

func pathFunction(impl func(argument string) string) function.Function {
	return withFallback(0, func(argument string) (cty.Value, error) { return cty.StringVal(filepath.ToSlash(impl(argument))), nil })
}

func relative(from, to string) string {
	path, err := filepath.Rel(from, to)
	if err != nil {
		return to
	}
	return path
}

// parentDir is the directory of the included file: this one, or the one with the label.
func (c *config) parentDir(label string) string {
	if c.included {
		return filepath.Dir(c.path)
	}
	for _, include := range c.includes {
		if label == "" || include.label == label {
			return filepath.Dir(include.path)
		}
	}
	return c.dir
}

// repoRoot falls back on the directory that was named, as in a source archive.
func (r *reader) repoRoot() string {
	if top, ok := hclfile.RepositoryOf(r.absolute); ok {
		return top
	}
	return r.Sandbox.Root()
}

func (c *config) findInParentFolders(name string) (cty.Value, error) {
	for dir := c.dir; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if path := filepath.Join(dir, cmp.Or(name, "terragrunt.hcl")); exists(path) {
			return cty.StringVal(filepath.ToSlash(path)), nil
		}
	}
	return cty.NilVal, fs.ErrNotExist
}

func (r *reader) environmentVariable(name string) (cty.Value, error) {
	for _, entry := range slices.Backward(r.Environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return cty.StringVal(value), nil
		}
	}
	return cty.NilVal, errUnset
}

func (c *config) readConfig(name string) (cty.Value, error) {
	r, path := c.reader, join(c.dir, name)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "terragrunt.hcl")
	}
	if other, ok := r.others[path]; ok {
		return other.value(), nil
	}
	if len(r.others) >= maxOthers {
		return unknown("the unit reads too many other files"), nil
	}
	other, err := r.open(path)
	if err != nil {
		return r.unreadable(path, err)
	}
	return other.value(), nil
}

// unreadable fails only for a missing file. Terragrunt may be able to read any other, as once it is decrypted.
func (r *reader) unreadable(path string, err error) (cty.Value, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return cty.NilVal, err
	}
	return unknown(r.shown(path) + " cannot be read"), nil
}

func (r *reader) readVariables(name string) (cty.Value, error) {
	path := r.resolve(name)
	if _, err := r.Sandbox.Resolve(path); err != nil {
		return r.unreadable(path, err)
	}
	file, err := r.openAlone(&config{path: path, dir: r.absolute})
	if err != nil {
		return r.unreadable(path, err)
	}
	return stdlib.JSONEncode(file.Arguments())
}
