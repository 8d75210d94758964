package hclfile

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// HCL takes quadratic time to parse a heredoc. So a large one is blanked out
// before its file is parsed, and is parsed in pieces if its value is ever needed.

const (
	largeHeredocBytes = 8 << 10
	linesInPiece      = 64
	// longestPiece bounds a piece that cannot be cut, such as the body of a %{ for }.
	longestPiece = 256 << 10
)

// Heredoc is a large heredoc. Call Parse before looking at the expressions in it.
type Heredoc struct {
	*hclsyntax.ParenthesesExpr
	body   []byte
	indent bool
	parsed bool
	// offset is where <<MARKER starts, and end where the closing marker ends.
	offset, end int
}

var heredocStart = regexp.MustCompile(`^<<(-?)([\pL_][\pL\d_-]*)\r?\n`)

// largeHeredocs finds them without the lexer, which is slow on them too.
func largeHeredocs(text []byte) []*Heredoc {
	var found []*Heredoc
	for at := 0; len(text)-at > largeHeredocBytes; {
		next := bytes.Index(text[at:], []byte("<<"))
		if next < 0 {
			break
		}
		offset := at + next
		at = offset + len("<<")
		match := heredocStart.FindSubmatch(text[offset:min(offset+200, len(text))])
		if match == nil || inLineComment(text, offset) {
			continue
		}
		start := offset + len(match[0])
		bodyLength, closingLength, ok := findClosing(text[start:], match[2])
		if !ok {
			break
		}
		at = start + bodyLength + closingLength
		if bodyLength > largeHeredocBytes {
			found = append(found, &Heredoc{body: text[start : start+bodyLength], indent: len(match[1]) > 0, offset: offset, end: at})
		}
	}
	return found
}

func inLineComment(text []byte, offset int) bool {
	line := bytes.TrimSpace(text[bytes.LastIndexByte(text[:offset], '\n')+1 : offset])
	return bytes.HasPrefix(line, []byte("#")) || bytes.HasPrefix(line, []byte("//"))
}

func findClosing(text, marker []byte) (bodyLength, closingLength int, ok bool) {
	for line := range bytes.Lines(text) {
		if bytes.Equal(bytes.TrimSpace(line), marker) {
			return bodyLength, len(bytes.TrimRight(line, "\r\n")), true
		}
		bodyLength += len(line)
	}
	return 0, 0, false
}

// blankOut puts ("") in place of each heredoc, padded so that every other byte keeps its offset and line.
func blankOut(text []byte, heredocs []*Heredoc) []byte {
	blanked := bytes.Clone(text)
	for _, heredoc := range heredocs {
		span := blanked[heredoc.offset:heredoc.end]
		for i, c := range span {
			if c != '\n' {
				span[i] = ' '
			}
		}
		copy(span, `(""`)
		span[len(span)-1] = ')'
	}
	return blanked
}

// putBack puts the heredocs in their empty strings, and reports whether each had one.
func putBack(body *hclsyntax.Body, heredocs []*Heredoc) bool {
	byOffset := map[int]*Heredoc{}
	for _, heredoc := range heredocs {
		byOffset[heredoc.offset+len("(")] = heredoc
	}
	_ = hclsyntax.VisitAll(body, func(node hclsyntax.Node) hcl.Diagnostics {
		template, ok := node.(*hclsyntax.TemplateExpr)
		if !ok || byOffset[template.SrcRange.Start.Byte] == nil {
			return nil
		}
		at := template.SrcRange
		heredoc := byOffset[at.Start.Byte]
		heredoc.ParenthesesExpr = &hclsyntax.ParenthesesExpr{Expression: &hclsyntax.LiteralValueExpr{Val: cty.DynamicVal}, SrcRange: at}
		template.Parts = []hclsyntax.Expression{heredoc}
		delete(byOffset, at.Start.Byte)
		return nil
	})
	return len(byOffset) == 0
}

// Value implements hcl.Expression.
func (h *Heredoc) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	h.Parse()
	return h.Expression.Value(ctx)
}

// Parse reads the template. One that cannot be read stays unknown.
func (h *Heredoc) Parse() {
	if h.parsed {
		return
	}
	h.parsed = true
	text, at := string(h.body), h.SrcRange
	if hasStripMarker(text) {
		h.parseWhole(text)
		return
	}
	if h.indent {
		text = removeIndent(text)
	}
	at.Start.Line++
	if template, ok := ParseTemplate(text, at); ok {
		h.Expression = template
	}
}

// hasStripMarker knows the templates in which one line changes the spaces of another.
func hasStripMarker(text string) bool {
	return strings.Contains(text, "{~") || strings.Contains(text, "~}")
}

func (h *Heredoc) parseWhole(text string) {
	opening := "<<"
	if h.indent {
		opening += "-"
	}
	whole := []byte(opening + "END_OF_HEREDOC\n" + text + "END_OF_HEREDOC\n")
	if !fitsInPiece(whole) {
		return
	}
	if expr, diags := hclsyntax.ParseExpression(whole, h.SrcRange.Filename, h.SrcRange.Start); !diags.HasErrors() {
		h.Expression = expr
	}
}

func removeIndent(text string) string {
	isBlank := func(line string) bool { return strings.TrimSpace(line) == "" }
	least := len(text)
	for line := range strings.Lines(text) {
		if !isBlank(line) {
			least = min(least, len(line)-len(strings.TrimLeftFunc(line, unicode.IsSpace)))
		}
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		if !isBlank(line) {
			line = line[least:]
		}
		out.WriteString(line)
	}
	return out.String()
}

func fitsInPiece(text []byte) bool {
	return len(text) <= longestPiece && tooDeepAt(text) == 0 && longChainEnd(text) == 0
}

// ParseTemplate parses a template that starts at a place, in linear time. It
// fails on a syntax error, and on a part that is too large and cannot be cut.
func ParseTemplate(text string, at hcl.Range) (hclsyntax.Expression, bool) {
	template := &hclsyntax.TemplateExpr{SrcRange: at}
	lines := linesInPiece
	if hasStripMarker(text) {
		lines = len(text)
	}
	for start := at.Start; text != ""; {
		piece := firstLines(text, lines)
		part, ok := parsePiece(piece, at.Filename, start)
		if !ok && (piece == text || len(piece) > longestPiece) {
			return nil, false
		}
		if !ok {
			// The cut fell inside an interpolation or a directive.
			lines *= 2
			continue
		}
		if piece == text && len(template.Parts) == 0 {
			return part, true
		}
		template.Parts = append(template.Parts, part)
		start.Line += lines
		start.Byte += len(piece)
		text, lines = text[len(piece):], linesInPiece
	}
	return template, true
}

func firstLines(text string, n int) string {
	end := 0
	for line := range strings.Lines(text) {
		end += len(line)
		n--
		if n == 0 {
			break
		}
	}
	return text[:end]
}

func parsePiece(piece, path string, start hcl.Pos) (hclsyntax.Expression, bool) {
	if !strings.Contains(piece, "${") && !strings.Contains(piece, "%{") {
		return &hclsyntax.LiteralValueExpr{Val: cty.StringVal(piece), SrcRange: hcl.Range{Filename: path, Start: start, End: start}}, true
	}
	if !fitsInPiece([]byte(piece)) {
		return nil, false
	}
	part, diags := hclsyntax.ParseTemplate([]byte(piece), path, start)
	return part, !diags.HasErrors()
}
