package ui

import (
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// sizeForm asks for a scale. Its fields start empty, and an empty one is left
// alone, so no figure from the screen is ever sent.
type sizeForm struct {
	fields [3]sizeField
	focus  int
}

type sizeField struct {
	*field
	label, now string
	// locked is why the field cannot be set, if it cannot.
	locked string
}

const (
	desiredField = iota
	minField
	maxField
)

func newSizeForm(pool model.Pool, can clouds.Capabilities) *sizeForm {
	form := &sizeForm{fields: [3]sizeField{
		desiredField: {field: newField(""), label: "Desired", now: pool.Desired.String()},
		minField:     {field: newField(""), label: "Minimum", now: pool.BoundText(pool.Min)},
		maxField:     {field: newField(""), label: "Maximum", now: pool.BoundText(pool.Max)},
	}}
	if !can.SetDesired {
		form.fields[desiredField].locked, form.focus = can.NoDesired, minField
	}
	if pool.Min.Below(pool.Max) && pool.Desired == pool.Max {
		form.focus = maxField // the likely reason for coming here
	}
	return form
}

func (f *sizeForm) edit(key tea.KeyMsg) {
	by, moves := map[tea.KeyType]int{tea.KeyUp: 2, tea.KeyShiftTab: 2, tea.KeyDown: 1, tea.KeyTab: 1}[key.Type]
	if !moves {
		f.fields[f.focus].edit(key)
		return
	}
	if f.focus = (f.focus + by) % len(f.fields); f.fields[f.focus].locked != "" {
		f.edit(key)
	}
}

func (f sizeField) count() (model.Count, error) {
	if text := strings.TrimSpace(f.text()); text != "" {
		return model.ParseCount(text)
	}
	return model.Count{}, nil
}

// mistake says why the form cannot be sent, or returns "".
func (f *sizeForm) mistake() string {
	problem := "Type at least one new figure."
	for _, field := range f.fields {
		count, err := field.count()
		if err != nil {
			return field.label + ": " + err.Error()
		}
		if count.IsKnown() {
			problem = ""
		}
	}
	return problem
}

// request allows a shrink, since the plan then says so and asks for the pool's name.
func (f *sizeForm) request() upgrade.ScaleRequest {
	request := upgrade.ScaleRequest{AllowShrink: true}
	for i, into := range []*model.Count{desiredField: &request.Desired, minField: &request.Min, maxField: &request.Max} {
		*into, _ = f.fields[i].count() // mistake has been asked
	}
	return request
}

func (f *sizeForm) draw(page *sheet) {
	page.wrap(span{"Each figure is a total over the pool's zones. An empty one stays as it is.", dim})
	page.gap()
	for i, field := range f.fields {
		lead := []span{cursorMark(i == f.focus), page.left(span{" " + field.label, strong}, 10), page.right(span{field.now, plain}, 5), {" → ", dim}}
		if field.locked != "" {
			page.wrap(span{field.locked, dim}, lead...)
		} else {
			page.add(append(lead, field.spans(i == f.focus)...)...)
		}
	}
}
