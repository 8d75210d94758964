// Package styles is the Lip Gloss theme. Every style passes its text through
// model.Printable, so no escape sequence from outside reaches the terminal.
package styles

import (
	"cmp"
	"io"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"
)

// palette holds 256-colour numbers. Plain text keeps the terminal's own colour.
type palette struct {
	dim, accent, good, warn, bad, risk, border lipgloss.Color
	// selection and bar are backgrounds, with onShade and dimOnShade for text on them.
	selection, bar, onShade, dimOnShade lipgloss.Color
	// On a background of our own, these two need not also suit the terminal's.
	accentOnShade, riskOnShade lipgloss.Color
}

var (
	// The dark palette is the default, so its tones are also legible on white.
	darkPalette = palette{
		dim: "245", accent: "33", good: "35", warn: "172", bad: "203", risk: "135", border: "240",
		selection: "237", bar: "236", onShade: "255", dimOnShade: "250", accentOnShade: "39", riskOnShade: "141",
	}
	lightPalette = palette{
		dim: "242", accent: "25", good: "28", warn: "130", bad: "160", risk: "91", border: "249",
		selection: "189", bar: "254", onShade: "232", dimOnShade: "240", accentOnShade: "25", riskOnShade: "91",
	}
)

// Theme styles text for one terminal.
type Theme struct {
	// Selected and Bar are the same theme on the background of a selected row and of the status bar.
	Selected, Bar *Theme

	renderer *lipgloss.Renderer
	palette  palette
	tones    [toneCount]lipgloss.Style
	codes    [toneCount]codes
	ascii    bool
}

// New takes the background from name ("dark", "light" or empty) or from
// COLORFGBG. It never asks the terminal, which may not answer.
func New(profile termenv.Profile, name string, getenv func(string) string) *Theme {
	colours, background := darkPalette, getenv("COLORFGBG")
	if name == "light" || (name == "" && (strings.HasSuffix(background, ";15") || strings.HasSuffix(background, ";7"))) {
		colours = lightPalette
	}
	locale := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG"), "utf-8"))
	renderer := lipgloss.NewRenderer(io.Discard)
	renderer.SetColorProfile(profile)
	t := &Theme{renderer: renderer, palette: colours, ascii: !strings.Contains(strings.ReplaceAll(locale, "-", ""), "utf8")}
	base := renderer.NewStyle().Transform(t.Clean)
	pill := base.Foreground(lipgloss.Color("231")).Bold(true)
	t.tones = [toneCount]lipgloss.Style{
		TonePlain:     base,
		ToneDim:       base.Foreground(colours.dim),
		ToneStrong:    base.Bold(true),
		ToneAccent:    base.Foreground(colours.accent).Bold(true),
		ToneGood:      base.Foreground(colours.good),
		ToneWarn:      base.Foreground(colours.warn),
		ToneBad:       base.Foreground(colours.bad),
		ToneRisk:      base.Foreground(colours.risk),
		ToneBorder:    base.Foreground(colours.border),
		ToneBadge:     pill.Background(lipgloss.Color("25")),
		ToneAlarm:     pill.Background(lipgloss.Color("160")),
		ToneActiveTab: base.Foreground(colours.accentOnShade).Background(colours.selection).Bold(true),
	}
	t.noteCodes()
	t.Selected, t.Bar = t.shaded(colours.selection), t.shaded(colours.bar)
	return t
}

func (t *Theme) shaded(background lipgloss.Color) *Theme {
	if !t.HasShades() {
		return t
	}
	shaded := *t
	shaded.tones[TonePlain] = t.tones[TonePlain].Foreground(t.palette.onShade)
	shaded.tones[ToneStrong] = t.tones[ToneStrong].Foreground(t.palette.onShade)
	shaded.tones[ToneDim] = t.tones[ToneDim].Foreground(t.palette.dimOnShade)
	shaded.tones[ToneAccent] = t.tones[ToneAccent].Foreground(t.palette.accentOnShade)
	shaded.tones[ToneRisk] = t.tones[ToneRisk].Foreground(t.palette.riskOnShade)
	for tone := range ToneBadge {
		shaded.tones[tone] = shaded.tones[tone].Background(background)
	}
	shaded.noteCodes()
	return &shaded
}

// HasShades is false on a terminal with sixteen colours or none, where marks must show what is selected.
func (t *Theme) HasShades() bool {
	return t.Profile() == termenv.ANSI256 || t.Profile() == termenv.TrueColor
}

// Profile is the terminal's range of colours.
func (t *Theme) Profile() termenv.Profile { return t.renderer.ColorProfile() }

// ForRow is the theme of a row in a list.
func (t *Theme) ForRow(selected bool) *Theme {
	if selected {
		return t.Selected
	}
	return t
}

// Style is a tone's style, for one line of raw text.
func (t *Theme) Style(tone Tone) lipgloss.Style { return t.tones[tone] }

// BlockStyle is Style for text whose line breaks are meant.
func (t *Theme) BlockStyle(tone Tone) lipgloss.Style {
	return t.tones[tone].Transform(func(block string) string {
		lines := strings.Split(block, "\n")
		for i, line := range lines {
			lines[i] = t.Clean(line)
		}
		return strings.Join(lines, "\n")
	})
}

// Box is an empty style, for laying out text that is styled already.
func (t *Theme) Box() lipgloss.Style { return t.renderer.NewStyle() }

// Border is the frame of a pane.
func (t *Theme) Border() lipgloss.Border {
	if t.ascii {
		return lipgloss.ASCIIBorder()
	}
	return lipgloss.RoundedBorder()
}
