package wizard

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// sizeStep asks for a scale. An empty field is left alone, and a proposed
// figure starts from the pool as just read, so none from the screen is ever sent.
type sizeStep struct {
	draft   *draft
	fields  [3]sizeField
	focus   int
	mistake string
}

type sizeField struct {
	label, now string
	input      *layout.Input
	// locked is why the field cannot be set, if it cannot.
	locked string
}

const (
	desiredField = iota
	minField
	maxField
)

func newSizeStep(theme *styles.Theme, d *draft, moreNodes int) *sizeStep {
	pool := d.pool
	s := &sizeStep{draft: d, fields: [3]sizeField{
		desiredField: {label: "Desired", now: pool.DesiredText(), input: layout.NewInput(theme)},
		minField:     {label: "Minimum", now: pool.BoundText(pool.Min), input: layout.NewInput(theme)},
		maxField:     {label: "Maximum", now: pool.BoundText(pool.Max), input: layout.NewInput(theme)},
	}}
	if !d.can.SetDesired {
		s.fields[desiredField].locked, s.focus = words.Advice(d.can.NoDesired), minField
	}
	if pool.Karpenter != nil {
		s.fields[minField].locked = "a NodePool has no minimum"
	}
	if s.fields[s.focus].locked != "" {
		s.focus = maxField
	}
	if pool.Min.Below(pool.Max) && pool.Desired == pool.Max {
		s.focus = maxField // the likely reason for coming here
	}
	if moreNodes > 0 {
		s.fillIn(pool.CurrentSize() + moreNodes)
	}
	return s
}

// fillIn proposes the fewest changes that take the pool, as just read, to a size.
func (s *sizeStep) fillIn(size int) {
	pool, can := s.draft.pool, s.draft.can
	if zones := pool.ZoneCount(); can.SizePerZone {
		size = (size + zones - 1) / zones * zones
	}
	set := func(field int) {
		s.fields[field].input.SetValue(strconv.Itoa(size))
		s.focus = field
	}
	atMaximum := pool.Max.Below(model.Known(size))
	if can.SetDesired {
		set(desiredField)
	} else if !atMaximum {
		set(minField)
	}
	if atMaximum {
		set(maxField)
	}
}

func (*sizeStep) name() string { return "Size" }

func (*sizeStep) keys() page.Keys {
	return page.Keys{Typing: true, Hints: []key.Binding{keys.Hint("↑↓", "field"), nextHint, backHint}}
}

func (s *sizeStep) press(pressed tea.KeyMsg) (transition, tea.Cmd) {
	s.mistake = ""
	switch pressed.Type {
	case tea.KeyEnter:
		request, err := s.scaleRequest()
		if err != nil {
			s.mistake = err.Error()
			return stay, nil
		}
		s.draft.request.Scale = request
		return loadPlan, nil
	case tea.KeyUp, tea.KeyShiftTab:
		s.moveFocus(-1)
	case tea.KeyDown, tea.KeyTab:
		s.moveFocus(1)
	default:
		s.fields[s.focus].input.Update(pressed)
	}
	return stay, nil
}

func (s *sizeStep) moveFocus(by int) {
	s.focus = (s.focus + by + len(s.fields)) % len(s.fields)
	if s.fields[s.focus].locked != "" {
		s.moveFocus(by)
	}
}

// scaleRequest allows a shrink, since the plan then says so and asks for the pool's name.
func (s *sizeStep) scaleRequest() (upgrade.ScaleRequest, error) {
	var counts [len(s.fields)]model.Count
	for i, field := range s.fields {
		text := strings.TrimSpace(field.input.Value())
		if text == "" {
			continue
		}
		count, err := model.ParseCount(text)
		if err != nil {
			return upgrade.ScaleRequest{}, fmt.Errorf("%s: %w", field.label, err)
		}
		counts[i] = count
	}
	if !slices.ContainsFunc(counts[:], model.Count.IsKnown) {
		return upgrade.ScaleRequest{}, errors.New("type at least one new figure")
	}
	return upgrade.ScaleRequest{Desired: counts[desiredField], Min: counts[minField], Max: counts[maxField], AllowShrink: true}, nil
}

func (s *sizeStep) render(to screen) {
	doc := to.body
	doc.Wrap(styles.Dim("Each figure is a total over the pool's zones. An empty one stays as it is."))
	doc.Gap()
	for i, field := range s.fields {
		lead := layout.Texts(
			styles.CursorMark(i == s.focus), doc.Theme.Fit(styles.Strong(" "+field.label), 10, lipgloss.Left),
			doc.Theme.Fit(styles.Plain(field.now), 6, lipgloss.Right), styles.Dim(" → "),
		)
		switch {
		case field.locked != "":
			doc.Wrap(styles.Dim(field.locked), lead...)
		case i == s.focus:
			doc.Widget(lead, field.input.View())
		default:
			doc.Line(append(lead, styles.Plain(field.input.Value()))...)
		}
	}
	doc.Gap()
	doc.Item(styles.MarkError, styles.Bad(s.mistake))
}
