package ui

import (
	"slices"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/ui/internal/detail"
	"github.com/poolguard/poolguard/ui/internal/dialogs"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/lists"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/rollouts"
	"github.com/poolguard/poolguard/ui/internal/run"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/why"
	"github.com/poolguard/poolguard/ui/internal/wizard"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// actOn handles the keys that act on what a page has selected. None changes anything by itself.
func (d *dashboard) actOn(selection page.Selection, pressed tea.KeyMsg) tea.Cmd {
	opens := key.Matches(pressed, keys.Open) && len(d.stack) == 0
	switch {
	case key.Matches(pressed, keys.Next) && selection.Offer.Enabled():
		return d.navigate(keys.Press(selection.Offer))
	case key.Matches(pressed, keys.LogIn):
		return d.logIn(selection.Source)
	case key.Matches(pressed, keys.Copy):
		return d.copy(selection.Copy)
	case key.Matches(pressed, keys.Open) && selection.Open != nil:
		return d.push(selection.Open())
	case key.Matches(pressed, keys.Report):
		return d.report(selection)
	case key.Matches(pressed, keys.Patch):
		return d.push(dialogs.NewPatch(d.ctx, selection))
	case opens && selection.Run != nil:
		return d.push(run.New(d.ctx, *selection.Run))
	case opens && selection.Rollout != nil:
		return d.push(rollouts.New(d.ctx, *selection.Rollout))
	case key.Matches(pressed, keys.Rollback) && selection.Run != nil && selection.Run.Plan.OfCluster && selection.Pool != nil:
		return d.changeCluster(d.ctx.Snapshot.ClusterOf(selection.Pool), pressed)
	case key.Matches(pressed, keys.Upgrade) && len(d.ctx.Marks) > 0:
		return d.push(rollouts.FromMarks(d.ctx))
	case selection.Pool == nil && selection.Cluster != nil && key.Matches(pressed, keys.Writes...):
		return d.changeCluster(selection.Cluster, pressed)
	case selection.Pool == nil:
		return nil
	case opens:
		return d.openPool(selection.Pool)
	}
	return d.actOnPool(selection, pressed)
}

func (d *dashboard) openPool(row *model.Row) tea.Cmd {
	return d.push(detail.New(d.ctx, row, func(row *model.Row) page.Page { return lists.NewNodes(d.ctx, row) }))
}

func (d *dashboard) actOnPool(selection page.Selection, pressed tea.KeyMsg) tea.Cmd {
	switch {
	case key.Matches(pressed, keys.Nodes) && selection.Node == nil:
		return d.push(lists.NewNodes(d.ctx, selection.Pool))
	case key.Matches(pressed, keys.MakeRoom):
		return d.makeRoom(selection.Pool)
	case key.Matches(pressed, keys.Why):
		return d.push(why.NewExplanation(d.ctx, selection.Pool))
	case key.Matches(pressed, keys.Timeline):
		return d.push(why.NewTimeline(d.ctx, selection.Pool))
	case key.Matches(pressed, keys.Watch):
		return d.watch(selection.Pool)
	case key.Matches(pressed, keys.NodeWrites...):
		return d.changeNode(selection.Pool, selection.Node, pressed)
	case key.Matches(pressed, keys.Writes...):
		return d.change(selection.Pool, pressed)
	}
	return nil
}

func (d *dashboard) makeRoom(row *model.Row) tea.Cmd {
	cluster := d.ctx.Snapshot.ClusterOf(row)
	if len(row.Pending) == 0 || cluster == nil {
		return page.Flash(styles.Dim("No pod is known to wait for this pool"))
	}
	// A pod that names the pool is the likeliest reason for coming here.
	named := slices.IndexFunc(row.Pending, func(pod *model.PendingPod) bool { return pod.Pool == row.Name })
	return d.push(lists.NewPoolsFor(d.ctx, cluster, *row.Pending[max(named, 0)]))
}

func (d *dashboard) report(selection page.Selection) tea.Cmd {
	if report := dialogs.NewReport(d.ctx, selection); report != nil {
		return d.push(report)
	}
	return nil
}

func (d *dashboard) watch(row *model.Row) tea.Cmd {
	for _, going := range []*app.Run{d.ctx.ActiveRun(row.Ref), d.ctx.LastRun(page.KeyOf(&row.Pool))} {
		if going != nil && going.Result == nil {
			return d.push(run.New(d.ctx, *going))
		}
	}
	return d.push(wizard.New(d.ctx, wizard.Options{Action: upgrade.ActionWatch, Row: row}))
}

// change opens the wizard, or the run that this dashboard is already driving on the pool.
func (d *dashboard) change(row *model.Row, pressed tea.KeyMsg) tea.Cmd {
	if why := d.ctx.WhyReadOnly(row); why != "" {
		return page.Flash(styles.Warn("Read-only: " + why))
	}
	active := d.ctx.ActiveRun(row.Ref)
	options := wizard.Options{Action: upgrade.ActionUpgrade, Row: row}
	switch {
	case key.Matches(pressed, keys.Mark):
		return d.toggleMark(page.Mark{Cluster: words.ClusterRef(row), Pool: row.Name})
	case key.Matches(pressed, keys.MarkCluster):
		return d.toggleMark(page.Mark{Cluster: words.ClusterRef(row)})
	case d.ctx.RolloutOn(row.Ref) != nil:
		return d.push(rollouts.New(d.ctx, *d.ctx.RolloutOn(row.Ref)))
	case key.Matches(pressed, keys.Abort) && active == nil && row.Run.HasMigrated():
		options.Action = upgrade.ActionRollback
	case key.Matches(pressed, keys.Abort):
		options.Action, options.OfCluster, options.Interrupts = upgrade.ActionAbort, d.ctx.InClusterRun(row), active
	case key.Matches(pressed, keys.Rollback) && active != nil && run.CanTurnBack(*active):
		options.Action, options.Interrupts = upgrade.ActionRollback, active
	case active != nil:
		return d.push(run.New(d.ctx, *active))
	case key.Matches(pressed, keys.Rollback):
		options.Action = upgrade.ActionRollback
	case key.Matches(pressed, keys.Resume):
		options.Action, options.OfCluster = upgrade.ActionResume, d.ctx.InClusterRun(row)
	case key.Matches(pressed, keys.UpgradeCluster):
		options.OfCluster = true
	case key.Matches(pressed, keys.Migrate):
		options.Action = upgrade.ActionMigrate
	case key.Matches(pressed, keys.Scale):
		options.Action = upgrade.ActionScale
	case key.Matches(pressed, keys.Freeze) && row.Run != nil:
		options.Action = upgrade.ActionThaw
	case key.Matches(pressed, keys.Freeze):
		options.Action = upgrade.ActionFreeze
	}
	return d.push(wizard.New(d.ctx, options))
}

// changeNode is change for one node. Without one, it lists the pool's.
func (d *dashboard) changeNode(row *model.Row, node *model.Node, pressed tea.KeyMsg) tea.Cmd {
	if why := d.ctx.Backend.WhyReadOnly(row.Source); why != "" {
		return page.Flash(styles.Warn("Read-only: " + why))
	}
	if active := d.ctx.ActiveRun(row.Ref); active != nil {
		return d.push(run.New(d.ctx, *active))
	}
	if node == nil {
		return tea.Batch(d.push(lists.NewNodes(d.ctx, row)), page.Flash(styles.Dim("Choose a node, and press "+pressed.String()+" again")))
	}
	options := wizard.Options{Action: upgrade.ActionCordon, Row: row, Node: node.Name}
	switch {
	case key.Matches(pressed, keys.Replace):
		options.Action = upgrade.ActionReplace
	case key.Matches(pressed, keys.Drain):
		options.Action = upgrade.ActionDrain
	case node.Cordoned:
		options.Action = upgrade.ActionUncordon
	}
	return d.push(wizard.New(d.ctx, options))
}

// changeCluster is change for a whole cluster.
func (d *dashboard) changeCluster(cluster *fleet.Cluster, pressed tea.KeyMsg) tea.Cmd {
	if why := d.ctx.Backend.WhyReadOnly(cluster.Source); why != "" {
		return page.Flash(styles.Warn("Read-only: " + why))
	}
	active := d.ctx.ActiveRun(cluster.Ref)
	options := wizard.Options{Action: upgrade.ActionUpgrade, Row: page.WritablePool(cluster), OfCluster: true}
	switch {
	case options.Row == nil:
		return page.Flash(styles.Warn("It has no pool to upgrade; use " + words.Command("upgrade --cluster", cluster.Ref)))
	case key.Matches(pressed, keys.Scale, keys.Freeze, keys.Migrate), key.Matches(pressed, keys.NodeWrites...):
		return page.Flash(styles.Dim("That key works on a pool"))
	case key.Matches(pressed, keys.Mark, keys.MarkCluster):
		return d.toggleMark(page.Mark{Cluster: cluster.Ref})
	case d.ctx.RolloutOn(cluster.Ref) != nil:
		return d.push(rollouts.New(d.ctx, *d.ctx.RolloutOn(cluster.Ref)))
	case key.Matches(pressed, keys.Abort):
		options.Action, options.Interrupts = upgrade.ActionAbort, active
	case active != nil:
		return d.push(run.New(d.ctx, *active))
	case key.Matches(pressed, keys.Resume):
		options.Action = upgrade.ActionResume
	case key.Matches(pressed, keys.Rollback):
		options.Action = upgrade.ActionRollback
	}
	return d.push(wizard.New(d.ctx, options))
}

func (d *dashboard) toggleMark(mark page.Mark) tea.Cmd {
	if i := slices.Index(d.ctx.Marks, mark); i >= 0 {
		d.ctx.Marks = slices.Delete(d.ctx.Marks, i, i+1)
		return nil
	}
	d.ctx.Marks = append(d.ctx.Marks, mark)
	return nil
}

// copy asks which snippet to copy, unless there is only one.
func (d *dashboard) copy(offered []page.Snippet) tea.Cmd {
	var snippets []page.Snippet
	seen := map[page.Snippet]bool{}
	for _, snippet := range offered {
		if snippet.Text != "" && !seen[snippet] {
			snippets = append(snippets, snippet)
		}
		seen[snippet] = true
	}
	switch len(snippets) {
	case 0:
		return nil
	case 1:
		return d.terminal.copy(snippets[0].Text)
	}
	return d.push(dialogs.NewCopy(d.ctx, snippets))
}

func (d *dashboard) refresh() tea.Cmd {
	backend := d.ctx.Backend
	return func() tea.Msg {
		backend.RefreshNow()
		return page.FlashMsg(styles.Dim("Asking every source now"))
	}
}

// logIn takes the selected source if that is logged out, and else the first that is.
func (d *dashboard) logIn(selected *model.SourceStatus) tea.Cmd {
	sources := d.ctx.Snapshot.Sources
	if selected != nil {
		sources = append([]model.SourceStatus{*selected}, sources...)
	}
	i := slices.IndexFunc(sources, func(source model.SourceStatus) bool { return source.LoggedOut && len(source.LoginCommand) > 0 })
	if i < 0 {
		return page.Flash(styles.Dim("No source is waiting for a login command"))
	}
	return d.terminal.logIn(sources[i], d.ctx.Backend.RefreshNow)
}
