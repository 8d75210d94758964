package eval

import (
	"bytes"
	"cmp"
	"regexp"
	"sort"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// ignoreComment is a poolguard:ignore comment and the line of code that it is about.
type ignoreComment struct {
	tfmodel.Silence
	target int
}

var ignorePattern = regexp.MustCompile(`(?i)^(?:#|//|/\*)\s*poolguard:\s*ignore[ \t]+([\w-]+)[ \t:]*(.*)`)

// ignoreComments finds the comments in order. The lexer tells them from strings
// that look alike.
func ignoreComments(path string, text []byte) []ignoreComment {
	if hclfile.IsJSON(path) || !bytes.Contains(bytes.ToLower(text), []byte("poolguard:")) {
		return nil
	}
	tokens, _ := hclsyntax.LexConfig(text, path, hcl.InitialPos)
	var comments []ignoreComment
	codeLine, firstUntargeted := 0, 0
	for _, token := range tokens {
		line := token.Range.Start.Line
		if token.Type == hclsyntax.TokenNewline {
			continue
		}
		if token.Type != hclsyntax.TokenComment {
			codeLine = line
			for ; firstUntargeted < len(comments); firstUntargeted++ {
				comments[firstUntargeted].target = cmp.Or(comments[firstUntargeted].target, line)
			}
			continue
		}
		match := ignorePattern.FindSubmatch(token.Bytes)
		if match == nil {
			continue
		}
		reason := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(string(match[2])), "*/"))
		comment := ignoreComment{Silence: tfmodel.Silence{
			Rule: model.Rule(strings.ToLower(string(match[1]))), Reason: cmp.Or(reason, "no reason given"),
			Place: hclfile.PlaceOf(token.Range),
		}}
		if codeLine == line {
			comment.target = line
		}
		comments = append(comments, comment)
	}
	return comments
}

// silencesIn returns the comments about the lines of a range.
func (l *Loader) silencesIn(r hcl.Range) []tfmodel.Silence {
	comments := l.comments[r.Filename]
	first := sort.Search(len(comments), func(i int) bool { return comments[i].target >= r.Start.Line })
	var silences []tfmodel.Silence
	for _, comment := range comments[first:] {
		if comment.target > r.End.Line {
			break
		}
		silences = append(silences, comment.Silence)
	}
	return silences
}

const longestShownLine = 200

// Line returns the argument or the block header that a range starts, as far as its first line goes.
// Whatever shares that line is left out, since it may be a secret. It is empty for JSON and for very long lines.
func (l *Loader) Line(r hcl.Range) string {
	text := l.texts[r.Filename]
	if hclfile.IsJSON(r.Filename) || r.Start.Byte >= len(text) {
		return ""
	}
	line, _, _ := bytes.Cut(text[r.Start.Byte:min(r.Start.Byte+longestShownLine, len(text))], []byte("\n"))
	if len(line) >= longestShownLine {
		return ""
	}
	return string(bytes.TrimSpace(line[:endOfItem(line)]))
}

// endOfItem is where a line's first item ends, or its first brace opens.
func endOfItem(line []byte) int {
	if !bytes.ContainsAny(line, "{},]#/") {
		return len(line)
	}
	tokens, _ := hclsyntax.LexConfig(line, "", hcl.InitialPos)
	depth := 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace:
			return token.Range.End.Byte
		case hclsyntax.TokenOBrack, hclsyntax.TokenOParen:
			depth++
		case hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenCBrace:
			depth--
		}
		if depth < 0 || token.Type == hclsyntax.TokenComment || (depth == 0 && token.Type == hclsyntax.TokenComma) {
			return token.Range.Start.Byte
		}
	}
	return len(line)
}

func (l *Loader) text(r hcl.Range) string { return string(r.SliceBytes(l.texts[r.Filename])) }
