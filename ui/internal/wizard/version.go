package wizard

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/table"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// choice is one thing that a pool, or its cluster, can be upgraded to.
type choice struct {
	target    model.Target
	ofCluster bool
	note      string
}

func (c choice) label() string { return cmp.Or(c.target.String(), "nothing") }

type versionStep struct {
	draft       *draft
	clusterOnly bool
	choices     *table.Model[choice, choice]
}

func newVersionStep(d *draft, targets clouds.UpgradeTargets, clusterOnly bool) *versionStep {
	s := &versionStep{draft: d, clusterOnly: clusterOnly, choices: table.New(func(c choice) (choice, bool) { return c, true })}
	var choices []choice
	if !clusterOnly {
		choices = poolChoices(d, targets)
		if choices == nil && len(targets.ControlPlane) > 0 { // so that a key for one pool never preselects its cluster
			choices = []choice{{note: "this pool can go no further than its control plane"}}
		}
	} else if behind := poolsBehind(d); behind > 0 {
		note := fmt.Sprintf("every pool that is behind (%d); the control plane stays", behind)
		choices = []choice{{model.Target{Version: d.pool.Cluster.Version}, true, note}}
	}
	for _, version := range slices.Backward(targets.ControlPlane) {
		choices = append(choices, choice{model.Target{Version: version}, true, "the WHOLE CLUSTER"})
	}
	s.choices.SetRows(choices)
	return s
}

// poolChoices are the pool's own targets, newest first.
func poolChoices(d *draft, targets clouds.UpgradeTargets) (choices []choice) {
	controlPlane := d.pool.Cluster.Version
	for _, version := range slices.Backward(targets.Pool) {
		if preflight.Ahead(version, controlPlane, d.can) {
			continue
		}
		choices = append(choices, choice{model.Target{Version: version}, false, "this pool"})
	}
	if d.can.Images && d.pool.NewerImage+targets.Image != "" && targets.Image != d.pool.Image {
		note := words.Join("this pool, at the same version", targets.Image)
		choices = append(choices, choice{model.Target{Image: model.LatestImage}, false, note})
	}
	return choices
}

// poolsBehind counts the cluster's writable pools that trail its control plane, or have nodes that do.
func poolsBehind(d *draft) (n int) {
	if d.cluster == nil {
		return 0
	}
	trails := func(version model.Version) bool {
		return version.Valid() && version.Compare(d.pool.Cluster.Version) < 0
	}
	for _, row := range d.cluster.Rows[:d.cluster.CloudPools] {
		hasOldNode := slices.ContainsFunc(row.Nodes, func(node model.Node) bool { return !row.Parks(node) && trails(node.Version) })
		if row.ReadOnly == "" && (trails(row.Version) || hasOldNode) {
			n++
		}
	}
	return n
}

func (s *versionStep) nothingNewer() string {
	if s.clusterOnly {
		return fmt.Sprintf("No pool is behind the control plane, and the cloud offers nothing newer than %s.", s.draft.pool.Cluster.Version)
	}
	return fmt.Sprintf("The cloud offers nothing newer than %s for this pool or its control plane.", s.draft.pool.Version)
}

func (*versionStep) name() string { return "Version" }

func (*versionStep) keys() page.Keys {
	return page.Keys{Handles: withScrolling(keys.Next), Hints: []key.Binding{chooseHint, nextHint, backHint}}
}

func (s *versionStep) press(pressed tea.KeyMsg) (transition, tea.Cmd) {
	if !key.Matches(pressed, keys.Next) {
		s.choices.Move(pressed)
		return stay, nil
	}
	chosen, request := s.choices.Selected(), &s.draft.request
	if chosen.target.IsZero() {
		return stay, page.Flash(styles.Warn("Choose the whole cluster with ↓, or go back with esc"))
	}
	request.Target, request.Cluster = chosen.target, nil
	if chosen.ofCluster {
		request.Cluster = app.ClusterOf(s.draft.cluster)
	}
	return nextStep, nil
}

func (s *versionStep) render(to screen) {
	doc, pool := to.body, s.draft.pool
	if s.clusterOnly {
		doc.Field("Cluster", styles.Plain(clusterSize(s.draft.cluster)))
	} else {
		doc.Field("Pool", styles.Plain(pool.Sizes().String()))
	}
	doc.Wrap(styles.Plain(cmp.Or(string(pool.Cluster.Version), "?")), doc.Label("Control plane"))
	doc.Heading("Upgrade to", "")
	widest := 0
	for _, c := range s.choices.Rows() {
		widest = max(widest, doc.Theme.Width(styles.Plain(c.label())))
	}
	for i, c := range s.choices.Rows() {
		note := styles.Dim(c.note)
		if c.ofCluster {
			note = styles.Warn(c.note)
		}
		doc.Option(i == s.choices.Cursor(), doc.Theme.Fit(styles.Strong(c.label()), widest+2, lipgloss.Left), note)
		if i == s.choices.Cursor() {
			to.scroller.Reveal(doc.Len())
		}
	}
	if s.draft.can.Templates && !s.clusterOnly {
		doc.Gap()
		doc.Wrap(styles.Dim("For a launch template version, use `" + model.Program + " upgrade --launch-template-version`."))
	}
}

func clusterSize(cluster *fleet.Cluster) string {
	if cluster == nil {
		return "?"
	}
	nodes, atLeast := 0, ""
	for _, row := range cluster.Rows {
		nodes += row.Live.Or(0)
		if !row.Live.IsKnown() {
			atLeast = "at least "
		}
	}
	return model.Plural(len(cluster.Rows), "pool") + ", " + atLeast + model.Plural(nodes, "node")
}
