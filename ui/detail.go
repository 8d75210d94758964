package ui

import (
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

const (
	// A page of detail is built for every frame, so its lists are cut off.
	nodesListed, podsListed, writesListed = 300, 10, 15
)

// detailView is everything that is known of one pool.
type detailView struct {
	*scene
	pager
	key     poolKey
	history historyRead
}

func (s *scene) openDetail(row *model.Row) tea.Cmd {
	if row == nil {
		return nil
	}
	s.push(&detailView{scene: s, key: keyOf(row)})
	return s.readHistory(row.ID)
}

func (v *detailView) chosen() *model.Row { return v.row(v.key) }
func (v *detailView) actions() []action  { return scrolling }

func (v *detailView) act(a action) tea.Cmd {
	v.scroll(a)
	return nil
}

func (v *detailView) hints() []hint {
	return slices.Concat(hintsFor(back), v.poolHints(v.chosen()), hintsFor(copyRef))
}

func (v *detailView) hear(message tea.Msg) tea.Cmd {
	switch message := message.(type) {
	case historyRead:
		if message.pool == v.key.id {
			v.history = message
		}
	case tick:
		if v.lastRun(v.key) != nil {
			return v.readHistory(v.key.id)
		}
	}
	return nil
}

func (v *detailView) draw(width, height int) []line {
	row, page := v.chosen(), v.sheet(width)
	if row == nil {
		page.wrap(span{"Its source no longer lists this pool.", warn})
		return page.lines
	}
	v.addHealth(page, row)
	v.addFacts(page, row)
	v.addFindings(page, row)
	v.addPending(page, row)
	v.addNodes(page, row, nodesListed)
	v.addAutoscaler(page, row)
	v.addHistory(page)
	title := v.rule([]span{{v.tail(row.Ref, width-20), strong}}, []span{stateCell(row), spanf(dim, " · read %s ago", model.Age(v.now.Sub(row.ReadAt)))}, width)
	return append([]line{title}, v.page(page.lines, height-1)...)
}

func (v *detailView) addHistory(page *sheet) {
	page.heading("History", span{"  writes made from this machine", dim})
	entries := v.history.entries
	switch {
	case v.history.err != nil:
		page.wrap(span{v.history.err.Error(), warn})
	case entries != nil && len(entries) == 0:
		page.add(span{"None.", dim})
	}
	for _, entry := range slices.Backward(entries[max(0, len(entries)-writesListed):]) {
		what := span{joined(entry.Step, entry.Before.ChangeTo(entry.After), entry.Operator), plain}
		if entry.Answer != record.AnswerAccepted {
			what = span{what.text + " · answer " + string(entry.Answer), warn}
		}
		page.wrap(what, span{entry.At.Local().Format(time.DateTime) + "  ", dim})
	}
	page.gap()
	page.field("Id", span{string(v.key.id), dim})
}
