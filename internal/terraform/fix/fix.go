// Package fix adds paths to ignore_changes, and gives literals new values. It changes no other byte.
package fix

import (
	"bytes"
	"cmp"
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
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

var bom = []byte("\ufeff")

// Patch is a change to one file that has not been written yet.
type Patch struct {
	File          string
	target        string
	mode          os.FileMode
	before, after []byte
	changes
}

// changes are the edits to one file, under the first name that it goes by.
type changes struct {
	file   string
	edits  []model.Edit
	values []tfmodel.ValueEdit
}

// Prepare works out the patches for edits to files in a sandbox. A file that
// cannot be changed gives an error, and the others are still patched.
func Prepare(sandbox hclfile.Sandbox, edits []model.Edit, values []tfmodel.ValueEdit) (patches []Patch, refusals []error) {
	// Links can give one file several names.
	byName, byTarget := map[string]*changes{}, map[string]*changes{}
	changesTo := func(file string) *changes {
		if byName[file] != nil {
			return byName[file]
		}
		byName[file] = &changes{file: file}
		target, err := writable(sandbox, file)
		if err != nil {
			refusals = append(refusals, fmt.Errorf("%s is not changed: %w", file, err))
			return byName[file]
		}
		byTarget[target] = cmp.Or(byTarget[target], byName[file])
		byName[file] = byTarget[target]
		return byName[file]
	}
	type editKey struct {
		*changes
		resourceType, name, path string
	}
	seen := map[editKey]bool{}
	for _, edit := range edits {
		key := editKey{changesTo(edit.File), edit.Type, edit.Name, edit.Add}
		if !seen[key] {
			key.edits = append(key.edits, edit)
		}
		seen[key] = true
	}
	for _, value := range values {
		to := changesTo(value.File)
		to.values = append(to.values, value)
	}
	for _, target := range slices.Sorted(maps.Keys(byTarget)) {
		patch, err := prepareFile(target, *byTarget[target])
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

func prepareFile(target string, wanted changes) (Patch, error) {
	patch := Patch{File: wanted.file, target: target, changes: wanted}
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
	patch.after, err = rewrite(text, wanted)
	if hadBOM {
		patch.after = slices.Concat(bom, patch.after)
	}
	return patch, err
}

// Text is the file as the patch leaves it, without a byte order mark.
func (p Patch) Text() []byte { return bytes.TrimPrefix(p.after, bom) }

// Diff shows the patch without context, as nearby lines may hold secrets.
func (p Patch) Diff() (string, error) {
	before := string(p.before)
	name := filepath.ToSlash(p.File)
	return udiff.ToUnified(name, name, before, slidDown(before, udiff.Lines(before, string(p.after))), 0)
}

// Unchanged fails if the file has changed since Prepare.
func (p Patch) Unchanged() error {
	current, err := os.ReadFile(p.target)
	if err == nil && !bytes.Equal(current, p.before) {
		return fmt.Errorf("%s changed meanwhile; run the command again", p.File)
	}
	return err
}

// Write replaces the file in one step, unless it has changed since Prepare.
func (p Patch) Write() error {
	if err := p.Unchanged(); err != nil {
		return err
	}
	return atomicwriter.WriteFile(p.target, p.after, p.mode.Perm())
}

// slidDown moves a closing brace from the start of an insertion to its end, so that a new block reads as a block.
func slidDown(before string, edits []udiff.Edit) []udiff.Edit {
	for i, edit := range edits {
		first, rest, _ := strings.Cut(edit.New, "\n")
		end := edit.End + len(first) + 1
		isBrace := edit.Start == edit.End && strings.TrimSpace(first) == "}" && strings.HasPrefix(before[edit.End:], first+"\n")
		if isBrace && (i == len(edits)-1 || end <= edits[i+1].Start) {
			edits[i] = udiff.Edit{Start: end, End: end, New: rest + first + "\n"}
		}
	}
	return edits
}
