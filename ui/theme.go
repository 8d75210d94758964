package ui

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/muesli/termenv"

	"github.com/poolguard/poolguard/internal/model"
)

// tone is what a piece of text means. Colour only ever repeats what a word or a mark says.
type tone uint8

const (
	plain tone = iota
	dim
	strong
	accent
	good
	warn
	bad
	// These have a background.
	badge
	alarm
	tones
)

func toneOf(severity model.Severity) tone {
	switch severity {
	case model.SeverityError:
		return bad
	case model.SeverityWarning:
		return warn
	}
	return dim
}

// markOf is a severity's sign where there is no colour.
func markOf(severity model.Severity) span {
	switch severity {
	case model.SeverityError:
		return span{"✗", bad}
	case model.SeverityWarning:
		return span{"!", warn}
	}
	return span{" ", plain}
}

// palette holds 256-colour numbers. Plain text keeps the terminal's own colour.
type palette struct {
	dim, accent, good, warn, bad           string
	selection, onSelection, dimOnSelection string
}

var (
	// The dark palette is the default, so its tones are also legible on white.
	darkPalette  = palette{dim: "245", accent: "39", good: "35", warn: "172", bad: "203", selection: "237", onSelection: "255", dimOnSelection: "250"}
	lightPalette = palette{dim: "242", accent: "25", good: "28", warn: "130", bad: "160", selection: "254", onSelection: "232", dimOnSelection: "240"}
)

// codes switch a style on and off. They are worked out once, not for each cell.
type codes struct{ on, off string }

func codesOf(style termenv.Style) codes {
	on, off, _ := strings.Cut(style.Styled("|"), "|")
	return codes{on, off}
}

type theme struct {
	normal, selected [tones]codes
	ascii            bool
}

// themeFor takes the background from the configuration or COLORFGBG, and never
// asks the terminal, which may not answer.
func themeFor(profile termenv.Profile, name string, getenv func(string) string) *theme {
	colours := darkPalette
	background := getenv("COLORFGBG")
	if name == "light" || (name == "" && (strings.HasSuffix(background, ";15") || strings.HasSuffix(background, ";7"))) {
		colours = lightPalette
	}
	locale := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG"), "utf-8"))
	t := &theme{ascii: !strings.Contains(strings.ReplaceAll(locale, "-", ""), "utf8")}
	base := profile.String()
	ink := func(colour string) termenv.Style { return base.Foreground(profile.Color(colour)) }
	normal := [tones]termenv.Style{
		plain: base, dim: ink(colours.dim), strong: base.Bold(), accent: ink(colours.accent).Bold(),
		good: ink(colours.good), warn: ink(colours.warn), bad: ink(colours.bad),
		badge: ink("231").Background(profile.Color("25")).Bold(), alarm: ink("231").Background(profile.Color("160")).Bold(),
	}
	selected := normal
	selected[plain], selected[strong], selected[dim] = ink(colours.onSelection), ink(colours.onSelection).Bold(), ink(colours.dimOnSelection)
	for tone := range tones {
		t.normal[tone] = codesOf(normal[tone])
		if t.selected[tone] = codesOf(selected[tone].Background(profile.Color(colours.selection))); profile == termenv.ANSI {
			t.selected[tone] = codesOf(normal[tone].Bold()) // sixteen colours have no shade to spare
		}
	}
	return t
}

// asciiGlyphs stand in for ours. All but the arrow keep their width.
var asciiGlyphs = strings.NewReplacer(
	"→", "->", "✗", "x", "✓", "+", "▌", ">", "…", "~", "·", "|", "─", "-", "●", "#", "○", "o", "›", ">",
	"▁", "_", "▂", ".", "▃", ",", "▄", "-", "▅", "=", "▆", "+", "▇", "*", "█", "#", "░", ".", "↑", "^", "↓", "v", "▏", "_", "◐", "*",
)

// isPlain is true of most cells, which then need neither cleaning nor measuring.
func isPlain(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// clean makes any text safe for this terminal.
func (t *theme) clean(text string) string {
	if isPlain(text) {
		return text
	}
	text = model.Printable(text)
	if !t.ascii {
		return text
	}
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return '?'
		}
		return r
	}, asciiGlyphs.Replace(text))
}
