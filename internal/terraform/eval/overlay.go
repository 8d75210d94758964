package eval

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// File is a configuration file that is not on disk.
type File struct {
	Path string
	Text []byte
}

// Overlay returns a module with the files of dir, if that is another directory,
// and the generated ones added. Their blocks take the place of the module's own.
func (l *Loader) Overlay(base *Module, dir string, generated []File) (*Module, error) {
	var files []File
	if dir != base.Dir {
		primary, overrides, _ := configFiles(dir)
		for _, path := range slices.Concat(primary, overrides) {
			text, err := l.ReadText(path)
			if err != nil {
				return nil, err
			}
			files = append(files, File{path, text})
		}
	}
	files = append(files, generated...)
	if len(files) == 0 {
		return base, nil
	}
	module := base.clone()
	for _, file := range files {
		stem, _, _ := configStem(filepath.Base(file.Path))
		if err := l.addFile(module, file.Path, file.Text, isOverride(stem)); err != nil {
			return nil, err
		}
	}
	return module, nil
}

func (m *Module) clone() *Module {
	copied := *m
	copied.overlaid, copied.files = true, nil
	copied.named, copied.locals = maps.Clone(m.named), maps.Clone(m.locals)
	copied.resources, copied.calls, copied.outputs = slices.Clip(m.resources), slices.Clip(m.calls), slices.Clip(m.outputs)
	copied.providers, copied.settings = slices.Clip(m.providers), slices.Clip(m.settings)
	return &copied
}

// cloneBlock copies as much of a block as an override changes.
func cloneBlock(block *hclsyntax.Block) *hclsyntax.Block {
	copied, body := *block, *block.Body
	copied.Body = &body
	body.Attributes, body.Blocks = maps.Clone(body.Attributes), slices.Clone(body.Blocks)
	for i, nested := range body.Blocks {
		if nested.Type == "lifecycle" {
			body.Blocks[i] = cloneBlock(nested)
		}
	}
	return &copied
}
