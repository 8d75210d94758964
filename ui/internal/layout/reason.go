package layout

import (
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// ReasonField is the optional reason above a wizard's last question.
type ReasonField struct {
	input *Input
	// Editing means that the field takes every key.
	Editing bool
}

// NewReasonField returns an empty field.
func NewReasonField(theme *styles.Theme) *ReasonField { return &ReasonField{input: NewInput(theme)} }

// Value is the reason so far.
func (f *ReasonField) Value() string { return strings.TrimSpace(f.input.Value()) }

// Hints are for the bottom line while the field is being edited.
func (*ReasonField) Hints() []key.Binding { return []key.Binding{keys.As(keys.Next, "done")} }

// Takes reports whether a key was the field's.
func (f *ReasonField) Takes(pressed tea.KeyMsg) bool {
	switch {
	case !f.Editing:
		f.Editing = key.Matches(pressed, keys.Reason)
		return f.Editing
	case key.Matches(pressed, keys.Reason, keys.Next), pressed.Type == tea.KeyEsc:
		f.Editing = false
	default:
		f.input.Update(pressed)
	}
	return true
}

// AddTo draws the field.
func (f *ReasonField) AddTo(doc *Document) {
	const label = "Reason: "
	switch {
	case f.Editing:
		f.input.model.Width = max(doc.Width-len(label)-2, 1)
		doc.Widget(Texts(styles.Accent(label)), strings.TrimRight(f.input.model.View(), " ")+f.input.cursor())
	case f.Value() == "":
		doc.Line(styles.Accent(keys.Reason.Help().Key), styles.Dim(" records a reason"))
	default:
		doc.Line(styles.Dim(label), styles.Plain(f.Value()))
	}
}
