package wizard

import (
	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/table"
)

// migrationStep asks for the new pool. After a migration, its only choice is to finish that.
type migrationStep struct {
	draft    *draft
	finishes bool
	choices  *table.Model[*model.Row, string]
}

func newMigrationStep(d *draft, old *model.Row) *migrationStep {
	s := &migrationStep{draft: d, finishes: old.Run.HasMigrated()}
	s.choices = table.New(func(row *model.Row) (string, bool) { return row.Ref, true })
	if d.cluster == nil {
		return s
	}
	var others []*model.Row
	for _, row := range d.cluster.Rows {
		if row.Ref != old.Ref && row.ReadOnly == "" && (!s.finishes || row.ID == old.Run.MigratesTo) {
			others = append(others, row)
		}
	}
	s.choices.SetRows(others)
	return s
}

func (*migrationStep) name() string { return "New pool" }

func (*migrationStep) keys() page.Keys {
	return page.Keys{Handles: withScrolling(keys.Next), Hints: []key.Binding{chooseHint, nextHint, backHint}}
}

func (s *migrationStep) press(pressed tea.KeyMsg) (transition, tea.Cmd) {
	if !key.Matches(pressed, keys.Next) {
		s.choices.Move(pressed)
		return stay, nil
	}
	s.draft.request.Migration = upgrade.MigrationRequest{Into: s.choices.Selected().Pool, Finish: s.finishes}
	s.draft.request.Scale.AllowShrink = s.finishes // the plan then says so, and asks for the pool's name
	return loadPlan, nil
}

func (s *migrationStep) render(to screen) {
	doc := to.body
	doc.Field("Pool", styles.Plain(s.draft.pool.Sizes().String()))
	if s.finishes {
		doc.Heading("Shrink it, to finish the migration to", "")
	} else {
		doc.Heading("Move its workloads to", "")
	}
	for i, row := range s.choices.Rows() {
		doc.Option(i == s.choices.Cursor(), styles.Strong(row.Name), styles.Dim("  "+row.Sizes().String()))
		if i == s.choices.Cursor() {
			to.scroller.Reveal(doc.Len())
		}
	}
}
