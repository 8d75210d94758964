// Package fix adds counts to ignore_changes. That is all it does, since no such
// change can resize or replace a pool.
package fix

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/moby/sys/atomicwriter"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

var bom = []byte("\ufeff")

// Patch is a change to one file that has not been written yet.
type Patch struct {
	File          string
	target        string
	mode          os.FileMode
	before, after []byte
	edits         []model.Edit
}

// Prepare works out the patches for edits to files in a sandbox. A file that
// cannot be changed gives an error, and the others are still patched.
func Prepare(sandbox hclfile.Sandbox, edits []model.Edit) (patches []Patch, refusals []error) {
	// Links can give one file several names.
	byTarget := map[string][]model.Edit{}
	seen := map[model.Edit]bool{}
	for _, edit := range edits {
		target, err := writable(sandbox, edit.File)
		key := model.Edit{Resource: model.Resource{File: target, Type: edit.Type, Name: edit.Name}, Add: edit.Add}
		if err != nil {
			key = model.Edit{Resource: model.Resource{File: edit.File}}
		}
		switch {
		case seen[key]:
			continue
		case err != nil:
			refusals = append(refusals, fmt.Errorf("%s is not changed: %w", edit.File, err))
		default:
			byTarget[target] = append(byTarget[target], edit)
		}
		seen[key] = true
	}
	for _, target := range slices.Sorted(maps.Keys(byTarget)) {
		patch, err := prepareFile(target, byTarget[target])
		if err != nil {
			refusals = append(refusals, err)
		} else if !bytes.Equal(patch.before, patch.after) {
			patches = append(patches, patch)
		}
	}
	return patches, refusals
}

func writable(sandbox hclfile.Sandbox, path string) (string, error) {
	target, err := sandbox.Resolve(path)
	isDownload := func(name string) bool {
		return name == ".terraform" || name == ".terragrunt-cache" || name == ".terragrunt-stack"
	}
	if err == nil && slices.ContainsFunc(strings.Split(filepath.ToSlash(target), "/"), isDownload) {
		return "", errors.New("it belongs to an installed module")
	}
	return target, err
}

func prepareFile(target string, edits []model.Edit) (Patch, error) {
	patch := Patch{File: edits[0].File, target: target, edits: edits}
	info, err := os.Lstat(target)
	if err != nil {
		return patch, err
	}
	patch.mode = info.Mode()
	if !patch.mode.IsRegular() || patch.mode.Perm()&0o200 == 0 {
		return patch, fmt.Errorf("%s is not changed: it is read-only or not a regular file", patch.File)
	}
	patch.before, err = os.ReadFile(target)
	if err != nil {
		return patch, err
	}
	if !utf8.Valid(patch.before) {
		return patch, fmt.Errorf("%s is not changed: it is not UTF-8; save it as that first", patch.File)
	}
	text, hadBOM := bytes.CutPrefix(patch.before, bom)
	patch.after, err = rewrite(patch.File, text, edits)
	if hadBOM {
		patch.after = slices.Concat(bom, patch.after)
	}
	return patch, err
}

// Diff shows the patch without context, as nearby lines may hold secrets.
func (p Patch) Diff() (string, error) {
	before := string(p.before)
	name := filepath.ToSlash(p.File)
	return udiff.ToUnified(name, name, before, udiff.Lines(before, string(p.after)), 0)
}

// Write replaces the file in one step, unless it has changed since Prepare.
func (p Patch) Write() error {
	current, err := os.ReadFile(p.target)
	if err != nil {
		return err
	}
	if !bytes.Equal(current, p.before) {
		return fmt.Errorf("%s changed meanwhile; run the command again", p.File)
	}
	return atomicwriter.WriteFile(p.target, p.after, p.mode.Perm())
}
