package fix

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// plainValue is a number or a version. It needs no escapes in HCL, JSON or YAML.
var plainValue = regexp.MustCompile(`^[\w.+-]+$`)

// setValues replaces literals, and keeps their quotes. Of two values for one literal, the first wins.
func setValues(text []byte, wanted changes) ([]byte, error) {
	values := slices.Clone(wanted.values)
	slices.SortStableFunc(values, func(a, b tfmodel.ValueEdit) int { return a.Start - b.Start })
	var splices []splice
	for _, value := range values {
		s, ok := spliceOf(text, value)
		if !ok {
			return nil, fmt.Errorf("%s is not changed: a value in it is not written as a plain number or version", wanted.file)
		}
		if len(splices) == 0 || s.start >= splices[len(splices)-1].end {
			splices = append(splices, s)
		}
	}
	return apply(text, splices), nil
}

func spliceOf(text []byte, value tfmodel.ValueEdit) (splice, bool) {
	if value.Start >= value.End || value.End > len(text) || !plainValue.MatchString(value.Value) {
		return splice{}, false
	}
	written := text[value.Start:value.End]
	old := bytes.Trim(written, `"'`)
	start := value.Start + bytes.Index(written, old)
	s := splice{start, start + len(old), value.Value}
	if isQuoted := start > 0 && strings.IndexByte(`"'`, text[start-1]) >= 0; value.IsText && !isQuoted {
		// As a number, 1.30 would read as 1.3.
		s.text = `"` + s.text + `"`
	}
	return s, plainValue.Match(old)
}

// secretLine matches a string that is assigned to a name such as a password has.
var secretLine = regexp.MustCompile(`(?i)(passw|secret|token|credential|(api|private|access)_?key)\w*["']?\s*[=:]\s*[^\s{\[]`)

var word = regexp.MustCompile(`[\w-]+`)

// MayShowSecret reports whether a diff of the patch has a line that assigns a secret, or one of the sensitive variables.
func (p Patch) MayShowSecret(diff string, sensitive []string) bool {
	_, hunks, _ := strings.Cut(diff, "\n@@")
	isSensitive := func(name string) bool { return slices.Contains(sensitive, name) }
	return len(p.values) > 0 && (secretLine.MatchString(hunks) || slices.ContainsFunc(word.FindAllString(hunks, -1), isSensitive))
}

// Summary says what the patch does to the values, and shows nothing else of the file.
func (p Patch) Summary() string {
	text := bytes.TrimPrefix(p.before, bom)
	var lines []string
	for _, value := range p.values {
		line, _ := position(text, value.Start)
		lines = append(lines, fmt.Sprintf("%s:%d: %s → %s\n", p.File, line, text[value.Start:value.End], value.Value))
	}
	for _, edit := range p.edits {
		lines = append(lines, fmt.Sprintf("%s: ignore %s in %s.%s\n", p.File, edit.Add, edit.Type, edit.Name))
	}
	return strings.Join(slices.Compact(lines), "")
}
