package page

import (
	"github.com/charmbracelet/bubbles/key"
	"github.com/charmbracelet/bubbles/spinner"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// Flow is the frame that the wizards share: the present step, the one request that is awaited, and the way back.
type Flow struct {
	// Current indexes the wizard's steps.
	Current int
	// Loading says what is awaited, and Problem why the last request failed.
	Loading, Problem string
	// Starting means that the run has been asked for, so that there is no way back.
	Starting bool
	Scroller layout.Scroller

	requestID int64
	spinner   spinner.Model
}

// NewFlow returns a flow at its first step.
func NewFlow(ctx *Context) Flow { return Flow{spinner: layout.NewSpinner(ctx.Theme)} }

// Await runs a request off the event loop. The request must not touch the wizard.
func (f *Flow) Await(loading string, request func(requestID int64) tea.Msg) tea.Cmd {
	requestID := NewRequestID()
	f.requestID = requestID
	f.Loading = loading
	f.Problem = ""
	return tea.Batch(f.spinner.Tick, func() tea.Msg {
		defer KeepStack()
		return request(requestID)
	})
}

// Answered reports whether a reply is the awaited one, and a success.
func (f *Flow) Answered(requestID int64, err error) bool {
	if requestID != f.requestID {
		return false
	}
	f.Cancel()
	if err != nil {
		f.Problem = err.Error()
	}
	return err == nil
}

// Cancel stops waiting for a reply.
func (f *Flow) Cancel() {
	f.requestID = 0
	f.Loading = ""
	f.Starting = false
}

// GoTo shows a step from its top.
func (f *Flow) GoTo(index int) {
	f.Current = index
	f.Problem = ""
	f.Scroller = layout.Scroller{}
}

// Spin turns the spinner for as long as a reply is awaited.
func (f *Flow) Spin(tick spinner.TickMsg) (next tea.Cmd) {
	if f.Loading != "" {
		f.spinner, next = f.spinner.Update(tick)
	}
	return next
}

// GoesBack reports whether a key leads to the step before. While text is typed, only Esc does.
func GoesBack(pressed tea.KeyMsg, taken Keys) bool {
	return pressed.Type == tea.KeyEsc || (!taken.Typing && key.Matches(pressed, keys.Back))
}

// Sections begins a screen with the bar of steps, if there are any, and with what is awaited.
func (f *Flow) Sections(ctx *Context, steps []string) layout.Sections {
	sections := layout.Sections{Head: ctx.NewDocument(), Body: ctx.NewDocument(), Foot: ctx.NewDocument()}
	if len(steps) > 0 {
		sections.Head.Line(layout.StepBar(steps, f.Current)...)
		sections.Head.Gap()
	}
	if f.Loading != "" {
		sections.Body.Widget(nil, f.spinner.View(), styles.Dim(" "+f.Loading))
	}
	return sections
}
