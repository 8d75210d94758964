package eval

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/poolguard/poolguard/internal/terraform/funcs"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

func (r *run) functions() map[string]function.Function {
	all := funcs.Library(r.loader.budget.spend)
	maps.Copy(all, r.fileFunctions())
	return all
}

// declareFunctions defines each name that is not in the table yet, so that a
// call to it is not an error.
func (r *run) declareFunctions(names []string) {
	for _, name := range names {
		if _, ok := r.base.Functions[name]; ok {
			continue
		}
		known, ok := r.base.Functions[strings.TrimPrefix(name, "core::")]
		if !ok {
			known = funcs.Unsupported(name, r.tool)
		}
		r.base.Functions[name] = known
	}
}

func (r *run) fileFunctions() map[string]function.Function {
	return map[string]function.Function{
		"file":         r.onPath(1, r.file),
		"fileexists":   r.onPath(1, fileExists),
		"fileset":      r.onPath(2, fileSet),
		"templatefile": r.onPath(2, r.templateFile),
		"abspath": r.onPath(1, func(path string, _ []cty.Value) (cty.Value, error) {
			return cty.StringVal(filepath.ToSlash(path)), nil
		}),
	}
}

var unreadableFile = tfvalue.Unknown(tfvalue.Cause{Text: "it reads a file that is outside the repository, too large or not a regular file"})

// onPath builds a function whose first argument is a path. One that the sandbox
// refuses gives an unknown value, since Terraform itself would read it.
func (r *run) onPath(required int, impl func(path string, rest []cty.Value) (cty.Value, error)) function.Function {
	return funcs.Lenient(required, func(args []cty.Value) (cty.Value, error) {
		path, ok := tfvalue.Of(args[0]).Text()
		if !ok {
			return cty.DynamicVal.WithSameMarks(args[0]), nil
		}
		if strings.HasPrefix(path, "~") {
			return unreadableFile, nil
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(r.root.Dir, path)
		}
		resolved, err := r.options.Sandbox.Resolve(path)
		if err != nil {
			return unreadableFile, nil
		}
		value, err := impl(resolved, args[1:])
		if err != nil {
			return cty.NilVal, err
		}
		return value.WithSameMarks(args[0]), nil
	})
}

func (r *run) file(path string, _ []cty.Value) (cty.Value, error) {
	r.loader.read[path] = true
	text, err := hclfile.ReadText(path, hclfile.MaxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return cty.NilVal, err
	}
	if err != nil {
		return unreadableFile, nil
	}
	if !r.loader.budget.spend(len(text) / tfvalue.BytesPerStep) {
		return cty.DynamicVal, nil
	}
	return cty.StringVal(string(text)), nil
}

func fileExists(path string, _ []cty.Value) (cty.Value, error) {
	info, err := os.Stat(path)
	return cty.BoolVal(err == nil && info.Mode().IsRegular()), nil
}

func fileSet(dir string, rest []cty.Value) (cty.Value, error) {
	pattern, ok := tfvalue.Of(rest[0]).Text()
	pattern = filepath.ToSlash(filepath.Clean(pattern))
	if !ok || !filepath.IsLocal(pattern) {
		return unreadableFile, nil
	}
	var names []cty.Value
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		matches, err := doublestar.Match(pattern, name)
		if matches && !entry.IsDir() {
			names = append(names, cty.StringVal(name))
		}
		return err
	})
	return tfvalue.Convert(cty.TupleVal(names), cty.Set(cty.String), nil), err
}

// maxTemplateDepth stops a template that renders itself.
const maxTemplateDepth = 8

func (r *run) templateFile(path string, rest []cty.Value) (cty.Value, error) {
	content, err := r.file(path, nil)
	variables, marks := rest[0].Unmark()
	if err != nil || !content.IsKnown() {
		return content, err
	}
	if !variables.IsKnown() || r.templates >= maxTemplateDepth {
		return cty.DynamicVal.WithMarks(marks), nil
	}
	template, ok := hclfile.ParseTemplate(content.AsString(), hcl.Range{Filename: path, Start: hcl.InitialPos})
	if !ok {
		return cty.DynamicVal.WithMarks(marks), nil
	}
	r.declareFunctions(r.loader.analyse(template).functions)
	ctx := r.base.NewChild()
	ctx.Variables = variables.AsValueMap()
	r.templates++
	defer func() { r.templates-- }()
	rendered, diags := template.Value(ctx)
	if diags.HasErrors() {
		return cty.NilVal, diags
	}
	return rendered.WithMarks(marks), nil
}
