package fix

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

// splice replaces the bytes from start to end. Splicing, unlike hclwrite, keeps
// the rest of a file as it is: layout, line ends and all.
type splice struct {
	start, end int
	text       string
}

// source is a file's text and its line end.
type source struct {
	text    []byte
	newline string
}

// rewrite applies the changes to a file's text.
func rewrite(text []byte, wanted changes) ([]byte, error) {
	text, err := setValues(text, wanted)
	if err != nil || len(wanted.edits) == 0 {
		return text, err
	}
	body, err := hclfile.ParseNative(wanted.file, text)
	if err != nil {
		return nil, err
	}
	out := apply(text, splicesFor(body, text, wanted.edits))
	if _, err := hclfile.ParseNative(wanted.file, out); err != nil {
		return nil, fmt.Errorf("%s: the change would not parse; make it by hand", wanted.file)
	}
	return out, nil
}

// apply takes splices that are in order, and do not overlap.
func apply(text []byte, splices []splice) []byte {
	var out []byte
	done := 0
	for _, s := range splices {
		out = append(out, text[done:s.start]...)
		out = append(out, s.text...)
		done = s.end
	}
	return append(out, text[done:]...)
}

func splicesFor(body *hclsyntax.Body, text []byte, edits []model.Edit) []splice {
	byResource := map[[2]string][]model.Edit{}
	for _, edit := range edits {
		key := [2]string{edit.Type, edit.Name}
		byResource[key] = append(byResource[key], edit)
	}
	var splices []splice
	for _, block := range body.Blocks {
		if block.Type != "resource" || len(block.Labels) != 2 {
			continue
		}
		if wanted := byResource[[2]string(block.Labels)]; len(wanted) > 0 {
			src := source{text, newlineAt(text, block.OpenBraceRange.Start.Byte)}
			splices = append(splices, src.ignore(block, wanted)...)
		}
	}
	slices.SortStableFunc(splices, func(a, b splice) int { return a.start - b.start })
	return splices
}

func newlineAt(text []byte, offset int) string {
	if end := bytes.IndexByte(text[offset:], '\n'); end > 0 && text[offset+end-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

func (s source) ignore(resource *hclsyntax.Block, edits []model.Edit) []splice {
	paths := make([]string, len(edits))
	for i, edit := range edits {
		paths[i] = edit.Add
	}
	argument := "ignore_changes = [" + strings.Join(paths, ", ") + "]"
	i := slices.IndexFunc(resource.Body.Blocks, func(b *hclsyntax.Block) bool { return b.Type == "lifecycle" })
	if i < 0 {
		return s.appendLines(resource, "", "lifecycle {", s.indentStep(resource)+argument, "}")
	}
	lifecycle := resource.Body.Blocks[i]
	attr, ok := lifecycle.Body.Attributes["ignore_changes"]
	if !ok {
		return s.appendLines(lifecycle, argument)
	}
	if list, ok := attr.Expr.(*hclsyntax.TupleConsExpr); ok {
		return s.extend(list, edits)
	}
	return nil
}

var indexStep = regexp.MustCompile(`\[(\d+)\]`)

// extend replaces the mistaken entry for each path, or else adds the path to the list.
func (s source) extend(list *hclsyntax.TupleConsExpr, edits []model.Edit) []splice {
	present := make([]string, len(list.Exprs))
	quoted := len(list.Exprs) > 0
	for i, entry := range list.Exprs {
		present[i] = eval.DottedPath(entry, s.text)
		quoted = quoted && s.text[entry.Range().Start.Byte] == '"'
	}
	var splices []splice
	var added []string
	for _, edit := range edits {
		entry, dotted := edit.Add, indexStep.ReplaceAllString(edit.Add, ".$1")
		if quoted {
			entry = `"` + entry + `"`
		}
		if slices.Contains(present, dotted) {
			continue
		}
		if i := slices.Index(present, edit.Replace); i >= 0 && edit.Replace != "" {
			at := list.Exprs[i].Range()
			splices = append(splices, splice{at.Start.Byte, at.End.Byte, entry})
			present[i] = dotted
		} else {
			added = append(added, entry)
		}
	}
	if len(added) > 0 {
		splices = append(splices, s.addEntries(list, added))
	}
	return splices
}

func (s source) addEntries(list *hclsyntax.TupleConsExpr, entries []string) splice {
	if len(list.Exprs) == 0 {
		return insert(list.OpenRange.End.Byte, strings.Join(entries, ", "))
	}
	first, last := list.Exprs[0].Range(), list.Exprs[len(list.Exprs)-1].Range()
	if first.Start.Line == list.OpenRange.Start.Line {
		return insert(last.End.Byte, ", "+strings.Join(entries, ", "))
	}
	// New lines at the top leave every entry with its comma and its comments.
	var lines string
	for _, entry := range entries {
		lines += s.indentAt(first.Start) + entry + "," + s.newline
	}
	open := list.OpenRange.End.Byte
	lineEnd := open + bytes.IndexByte(s.text[open:], '\n')
	if bytes.Contains(s.text[open:lineEnd], []byte("/*")) {
		return insert(last.End.Byte, ", "+strings.Join(entries, ", "))
	}
	return insert(lineEnd+1, lines)
}

func insert(at int, text string) splice { return splice{at, at, text} }

// appendLines adds lines at the end of a block, opening up one that is on a single line.
func (s source) appendLines(block *hclsyntax.Block, lines ...string) []splice {
	outer := s.indentAt(block.TypeRange.Start)
	inner := outer + s.indentStep(block)
	var text string
	for _, line := range lines {
		if line != "" {
			text += inner + line
		}
		text += s.newline
	}
	open, closing := block.OpenBraceRange.End.Byte, block.CloseBraceRange.Start.Byte
	start := s.lineStart(closing)
	if start > open && len(bytes.TrimSpace(s.text[start:closing])) == 0 {
		return []splice{insert(start, text)}
	}
	content := string(bytes.TrimSpace(s.text[open:closing]))
	if content != "" {
		text = inner + content + s.newline + text
	}
	return []splice{{open, closing, s.newline + text + outer}}
}

func (s source) lineStart(offset int) int { return bytes.LastIndexByte(s.text[:offset], '\n') + 1 }

func (s source) indentAt(pos hcl.Pos) string {
	line := s.text[s.lineStart(pos.Byte):pos.Byte]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// indentStep is how far the block indents its first argument.
func (s source) indentStep(block *hclsyntax.Block) string {
	outer := s.indentAt(block.TypeRange.Start)
	var first *hclsyntax.Attribute
	for _, attr := range block.Body.Attributes {
		if first == nil || attr.NameRange.Start.Byte < first.NameRange.Start.Byte {
			first = attr
		}
	}
	if first != nil {
		if step, ok := strings.CutPrefix(s.indentAt(first.NameRange.Start), outer); ok && step != "" {
			return step
		}
	}
	if outer != "" {
		return outer
	}
	return "  "
}
