package wizard

import (
	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
)

// step is one page of the wizard.
type step interface {
	name() string
	keys() page.Keys
	// press gets the keys that the step handles, except those that go back.
	press(tea.KeyMsg) (transition, tea.Cmd)
	render(screen)
}

// screen is where a step draws. foot stays in sight while body scrolls.
type screen struct {
	body, foot *layout.Document
	scroller   *layout.Scroller
}

// transition is what the wizard does after a step has had a key.
type transition uint8

const (
	stay transition = iota
	scroll
	scrollToTop
	nextStep
	// loadPlan reads everything again, and goes to the first step that reviews the plan.
	loadPlan
	startRun
)

// draft is what the steps gather. The snapshot only names the subject: every figure here was read for this wizard.
type draft struct {
	request upgrade.Request
	// cluster is from the snapshot, and may be nil.
	cluster *fleet.Cluster
	pool    model.Pool
	can     clouds.Capabilities
	// choseFreeze means that the operator has been told what a pin costs.
	choseFreeze bool
	// plan is nil until it has been made, and accepted are the failed checks that the operator let pass.
	plan     *upgrade.Plan
	accepted []model.CheckID
	reason   *layout.ReasonField
}

var (
	chooseHint = keys.Hint("↑↓", "choose")
	nextHint   = keys.As(keys.Next, "next")
	backHint   = keys.As(keys.Back, "back")
)

// withScrolling returns the bindings and keys.Scrolling.
func withScrolling(bindings ...key.Binding) []key.Binding { return append(bindings, keys.Scrolling...) }
