package layout

import (
	"time"

	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/help"
	"github.com/charmbracelet/bubbles/progress"
	"github.com/charmbracelet/bubbles/spinner"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	"github.com/poolguard/poolguard/ui/internal/styles"
)

const maxInput = 200

// Input is a line of text being edited.
type Input struct {
	model textinput.Model
	// showsCursor is false where the terminal takes no styles, and so cannot show the cursor's block.
	showsCursor bool
}

// NewInput returns an empty input.
func NewInput(theme *styles.Theme) *Input {
	input := textinput.New()
	input.Prompt, input.CharLimit = "", maxInput
	input.TextStyle, input.Cursor.Style = theme.Style(styles.ToneStrong), theme.Style(styles.ToneAccent)
	input.KeyMap.Paste.SetEnabled(false) // it would run a clipboard program
	input.Cursor.SetMode(cursor.CursorStatic)
	input.Focus()
	return &Input{model: input, showsCursor: theme.Profile() != termenv.Ascii}
}

// Value is the text so far.
func (i *Input) Value() string { return i.model.Value() }

// SetValue replaces the text.
func (i *Input) SetValue(text string) {
	i.model.SetValue(text)
	i.model.CursorEnd()
}

// Reset empties the input.
func (i *Input) Reset() { i.model.Reset() }

// Update edits the text.
func (i *Input) Update(pressed tea.KeyMsg) {
	// Typing that arrives in one piece and spells a key's name, such as "end", is still text.
	pressed.Paste = pressed.Paste || (pressed.Type == tea.KeyRunes && len(pressed.Runes) > 1)
	i.model, _ = i.model.Update(pressed) // a cursor that does not blink needs no command
}

// View is the text with its cursor.
func (i *Input) View() string { return i.model.View() + i.cursor() }

func (i *Input) cursor() string {
	if i.showsCursor {
		return ""
	}
	return "_"
}

// NewSpinner returns a slow spinner, since each of its frames draws the whole screen.
func NewSpinner(theme *styles.Theme) spinner.Model {
	frames := spinner.Spinner{Frames: []string{"◐", "◓", "◑", "◒"}, FPS: time.Second / 4}
	if theme.Clean(frames.Frames[0]) != frames.Frames[0] {
		frames.Frames = spinner.Line.Frames
	}
	return spinner.New(spinner.WithSpinner(frames), spinner.WithStyle(theme.Style(styles.ToneAccent)))
}

// ProgressBar draws done of total.
func ProgressBar(theme *styles.Theme, done, total, width int) string {
	colour := func(tone styles.Tone) string { return string(theme.Style(tone).GetForeground().(lipgloss.Color)) }
	fill := []rune(theme.Clean("█░"))
	bar := progress.New(progress.WithWidth(width), progress.WithoutPercentage(), progress.WithColorProfile(theme.Profile()),
		progress.WithSolidFill(colour(styles.ToneGood)), progress.WithFillCharacters(fill[0], fill[1]))
	bar.EmptyColor = colour(styles.ToneBorder)
	return bar.ViewAs(float64(done) / float64(max(total, 1)))
}

// NewHelp returns the component that lists key bindings.
func NewHelp(theme *styles.Theme) help.Model {
	return help.Model{
		ShortSeparator: "  ",
		Styles: help.Styles{
			ShortKey: theme.Style(styles.ToneAccent), ShortDesc: theme.Style(styles.ToneDim),
			FullKey: theme.BlockStyle(styles.ToneStrong), FullDesc: theme.BlockStyle(styles.TonePlain),
		},
	}
}
