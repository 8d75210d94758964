package ui

import (
	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"
)

const longestInput = 200

// field is a line of text being edited. We draw it ourselves, as spans.
type field struct{ input textinput.Model }

func newField(text string) *field {
	input := textinput.New()
	input.CharLimit = longestInput
	input.KeyMap.Paste.SetEnabled(false) // it would run a clipboard program
	input.Cursor.SetMode(cursor.CursorStatic)
	input.Focus()
	input.SetValue(text)
	return &field{input: input}
}

func (f *field) text() string { return f.input.Value() }

func (f *field) edit(key tea.KeyMsg) {
	// Typing that arrives in one piece and spells a key's name, such as "end", is still text.
	key.Paste = key.Paste || (key.Type == tea.KeyRunes && len(key.Runes) > 1)
	f.input, _ = f.input.Update(key)
}

func (f *field) spans(focused bool) []span {
	if !focused {
		return []span{{f.text(), plain}}
	}
	runes, at := []rune(f.text()), f.input.Position()
	return []span{{string(runes[:at]), strong}, {"▏", accent}, {string(runes[at:]), strong}}
}
