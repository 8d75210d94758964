package wizard

import (
	"strconv"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// freezeStep asks whether the frozen pool may grow, and for its headroom.
type freezeStep struct {
	draft *draft
	// frozen means that an earlier freeze may have switched the pool's autoscaler off.
	frozen bool
}

func (*freezeStep) name() string { return "Freeze" }

func (s *freezeStep) autoscaled() bool {
	return s.draft.pool.Autoscaling == model.On || s.frozen || s.draft.request.Cluster != nil
}

func (s *freezeStep) keys() page.Keys {
	var hints []key.Binding
	if s.autoscaled() {
		hints = append(hints, chooseHint)
	}
	if s.draft.can.Headroom() {
		hints = append(hints, keys.Hint("+ -", "headroom"))
	}
	return page.Keys{Handles: withScrolling(keys.Next, keys.MoreHeadroom, keys.LessHeadroom), Hints: append(hints, nextHint, backHint)}
}

func (s *freezeStep) press(pressed tea.KeyMsg) (transition, tea.Cmd) {
	request := &s.draft.request
	switch {
	case key.Matches(pressed, keys.Next):
		s.draft.choseFreeze = true
		return loadPlan, nil
	case key.Matches(pressed, keys.MoreHeadroom) && !s.draft.can.Headroom():
		return stay, page.Flash(styles.Warn("No headroom here: " + words.Advice(s.draft.can.NoDesired)))
	case key.Matches(pressed, keys.MoreHeadroom):
		request.Headroom = min(request.Headroom+1, model.MaxHeadroom)
	case key.Matches(pressed, keys.LessHeadroom):
		request.Headroom = max(request.Headroom-1, 0)
	default:
		request.AllowGrowth = s.autoscaled() && key.Matches(pressed, keys.Down, keys.PageDown, keys.Bottom)
	}
	return stay, nil
}

func (s *freezeStep) render(to screen) {
	doc, request := to.body, s.draft.request
	doc.Wrap(styles.Plain("Frozen, it cannot shrink."))
	doc.Gap()
	if s.autoscaled() {
		s.addGrowthOptions(doc)
	} else {
		doc.Wrap(styles.Dim("No autoscaler moves this pool, so there is nothing to pin."))
	}
	doc.Gap()
	if s.draft.can.Headroom() {
		doc.Line(styles.Strong("Headroom  "), styles.Accent(strconv.Itoa(request.Headroom)), styles.Dim("  extra nodes, added first"))
	} else {
		doc.Wrap(styles.Dim("No headroom can be added: " + words.Advice(s.draft.can.NoDesired)))
	}
}

func (s *freezeStep) addGrowthOptions(doc *layout.Document) {
	request, indent := s.draft.request, styles.Space(4)
	cost := "New pods may stay Pending."
	if !s.draft.can.WriteDuringRoll && request.Action != upgrade.ActionFreeze {
		cost = "New pods may stay Pending until the roll ends."
	}
	doc.Option(!request.AllowGrowth, styles.Strong("Pin its size"))
	doc.Wrap(styles.Dim(cost), indent)
	doc.Gap()
	doc.Option(request.AllowGrowth, styles.Strong("Allow growth"))
	doc.Wrap(styles.Dim("Only its minimum is raised."), indent)
}
