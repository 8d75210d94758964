package fix

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/aymanbagabas/go-udiff"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

// GitContext is the least that a plain git apply takes. More might show a secret nearby.
const GitContext = 1

// Target is the file that the patch changes, with links followed.
func (p Patch) Target() string { return p.target }

// OnlyReplaces reports whether the patch adds no line, and so applies without context.
func (p Patch) OnlyReplaces() bool { return len(p.edits) == 0 }

// GitDiff is the patch as git apply takes it, for the file's path in its repository.
func (p Patch) GitDiff(path string, context int) (string, error) {
	from, to := gitName("a/"+path), gitName("b/"+path)
	before := string(p.before)
	diff, err := udiff.ToUnified(from, to, before, udiff.Lines(before, string(p.after)), context)
	return "diff --git " + from + " " + to + "\n" + diff, err
}

// gitName quotes a path in which Git would find the end too early.
func gitName(path string) string {
	if strings.ContainsAny(path, " \t\n\"\\") {
		return strconv.Quote(path)
	}
	return path
}

// Replacements returns the changes that each of the patch's edits would make alone.
func (p Patch) Replacements() map[model.Edit][]model.Replacement {
	text := bytes.TrimPrefix(p.before, bom)
	body, err := hclfile.ParseNative(p.File, text)
	if err != nil {
		return nil
	}
	all := map[model.Edit][]model.Replacement{}
	for _, edit := range p.edits {
		for _, s := range splicesFor(body, text, []model.Edit{edit}) {
			replacement := model.Replacement{Text: s.text}
			replacement.StartLine, replacement.StartColumn = position(text, s.start)
			replacement.EndLine, replacement.EndColumn = position(text, s.end)
			all[edit] = append(all[edit], replacement)
		}
	}
	return all
}

func position(text []byte, offset int) (line, column int) {
	before := text[:offset]
	lastLine := before[bytes.LastIndexByte(before, '\n')+1:]
	return 1 + bytes.Count(before, []byte("\n")), 1 + len(utf16.Encode(bytes.Runes(lastLine)))
}
