package model

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agext/levenshtein"
)

// Printable makes text from a cloud, a cluster or a file safe for one line of
// a terminal: line breaks and tabs become spaces, and other control or
// direction-changing characters become U+FFFD.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r >= ' ' && r < 0x7f:
			return r
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return utf8.RuneError
		}
		return r
	}, text)
}

// PrintableLines is Printable for text whose line breaks are meant.
func PrintableLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	return strings.Join(lines, "\n")
}

// Program is how the operator runs poolguard. Every command that is printed begins with it.
var Program = programAt(os.Args[0])

func programAt(path string) string {
	if strings.TrimSuffix(filepath.Base(path), ".exe") == "kubectl-poolguard" {
		return "kubectl poolguard"
	}
	return "poolguard"
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)

// ShellWord quotes text so that it stays one word in a command that we print.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(Printable(text), "'", `'\''`) + "'"
}

// Age formats a duration in its largest unit: 40s, 12m, 5h, 3d.
func Age(d time.Duration) string {
	d = max(d, 0)
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%ds", int(d.Seconds()))
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	}
	return fmt.Sprintf("%dd", int(d.Hours()/24))
}

const maxSuggestions = 3

// Nearest returns the few names that a mistyped word may have meant, best
// first. A name with slashes is also compared by each of its tails.
func Nearest(word string, names []string) []string {
	word = strings.ToLower(word)
	distances := map[string]int{}
	var near []string
	for _, name := range names {
		if distance := tailDistance(word, strings.ToLower(name)); distance <= max(2, len(word)/4) {
			distances[name] = distance
			near = append(near, name)
		}
	}
	slices.SortFunc(near, func(a, b string) int { return cmp.Or(distances[a]-distances[b], strings.Compare(a, b)) })
	return near[:min(len(near), maxSuggestions)]
}

// Suggest formats the result of Nearest, or returns otherwise if there is none.
func Suggest(word string, names []string, otherwise string) string {
	if near := Nearest(word, names); len(near) > 0 {
		return "did you mean " + strings.Join(near, " or ") + "?"
	}
	return otherwise
}

func tailDistance(word, name string) int {
	distance := levenshtein.Distance(word, name, nil)
	if len(word) >= 3 && strings.HasPrefix(name, word) {
		distance = min(distance, 2)
	}
	if _, tail, found := strings.Cut(name, "/"); found {
		return min(distance, tailDistance(word, tail))
	}
	return distance
}
