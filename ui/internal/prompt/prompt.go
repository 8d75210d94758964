// Package prompt is the ":" line, which completes what is typed.
package prompt

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// Choice is a whole line that may have been meant.
type Choice struct {
	// Line is what Tab types, and Label what the list shows.
	Line, Label string
	Run         func() tea.Cmd
}

// Prompt is the line and its choices.
type Prompt struct {
	input    *layout.Input
	complete func(typed string) []Choice
	choices  []Choice
	chosen   int
	// cycling means that Tab has typed the chosen line, so that the next one takes another.
	cycling bool
}

// New returns an empty prompt.
func New(theme *styles.Theme, complete func(typed string) []Choice) *Prompt {
	return &Prompt{input: layout.NewInput(theme), complete: complete, choices: complete("")}
}

// Typed is the text so far.
func (p *Prompt) Typed() string { return p.input.Value() }

// Chosen is the choice that Enter takes. Its Run is nil if there is none.
func (p *Prompt) Chosen() (choice Choice) {
	if len(p.choices) == 0 || p.Typed() == "" {
		return choice
	}
	return p.choices[p.chosen]
}

// Press obeys any key but Enter and Esc.
func (p *Prompt) Press(pressed tea.KeyMsg) {
	switch pressed.Type {
	case tea.KeyTab, tea.KeyDown:
		p.cycle(1)
	case tea.KeyShiftTab, tea.KeyUp:
		p.cycle(-1)
	default:
		p.input.Update(pressed)
		p.chooseAgain()
	}
}

func (p *Prompt) chooseAgain() { p.choices, p.chosen, p.cycling = p.complete(p.Typed()), 0, false }

func (p *Prompt) cycle(by int) {
	if len(p.choices) == 0 {
		return
	}
	if p.cycling || by < 0 {
		p.chosen = (p.chosen + by + len(p.choices)) % len(p.choices)
	}
	p.input.SetValue(p.choices[p.chosen].Line)
	p.cycling = true
	if len(p.choices) == 1 { // it may be a command, whose arguments are next
		p.chooseAgain()
	}
}

// View is the line itself.
func (p *Prompt) View(theme *styles.Theme, width int) string {
	return theme.Box().MaxWidth(width).Render(theme.Render(styles.Accent(" :")) + p.input.View())
}

// ChoicesView is one line, on which the chosen one is in sight.
func (p *Prompt) ChoicesView(theme *styles.Theme, width int) string {
	if len(p.choices) == 0 {
		return theme.Line(width, styles.Dim(" nothing matches"))
	}
	labels := make([]styles.Text, len(p.choices))
	for i, choice := range p.choices {
		labels[i] = styles.Plain(" " + choice.Label + " ")
	}
	if p.Typed() != "" {
		labels[p.chosen] = styles.Accent("[" + p.choices[p.chosen].Label + "]")
	}
	first := 0
	for first < p.chosen && theme.Width(labels[first:p.chosen+1]...) >= width {
		first++
	}
	return theme.Line(width, labels[first:]...)
}
