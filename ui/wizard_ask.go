package ui

import (
	"context"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
)

// answer is the reply to one of a wizard's questions. apply runs on the loop.
type answer struct {
	to    *wizard
	asked int
	err   error
	apply func() tea.Cmd
}

// ask runs a question off the loop. The question must not touch the wizard.
func (w *wizard) ask(waiting string, question func(context.Context) (apply func() tea.Cmd, err error)) tea.Cmd {
	w.asked++
	w.waiting, w.problem = waiting, ""
	reply, ctx := answer{to: w, asked: w.asked}, w.ctx
	return func() tea.Msg {
		defer keepStack()
		reply.apply, reply.err = question(ctx)
		return reply
	}
}

func (w *wizard) hear(message tea.Msg) tea.Cmd {
	reply, isAnswer := message.(answer)
	if !isAnswer || reply.to != w || reply.asked != w.asked {
		return nil
	}
	if w.waiting = ""; reply.err != nil {
		w.problem = reply.err.Error()
		return nil
	}
	return reply.apply()
}

// target is one thing that the version page offers.
type target struct {
	model.Target
	ofCluster bool
	note      string
}

func (w *wizard) readPool() tea.Cmd {
	opened, known := w.app, w.row.Pool
	return w.ask("Reading the pool afresh…", func(ctx context.Context) (func() tea.Cmd, error) {
		pool, offer, err := opened.UpgradeTargets(ctx, known)
		return func() tea.Cmd {
			w.pool, w.can = pool, opened.Capabilities(pool)
			w.targets, w.choice, w.size = targetsOf(pool, w.can, offer, w.ofCluster), 0, newSizeForm(pool, w.can)
			return nil
		}, err
	})
}

// targetsOf lists the pool's own targets, newest first, and then its cluster's.
func targetsOf(pool model.Pool, can clouds.Capabilities, offer clouds.UpgradeTargets, clusterOnly bool) (targets []target) {
	controlPlane := pool.Cluster.Version
	if clusterOnly {
		targets = append(targets, target{model.Target{Version: controlPlane}, true, "every pool that is behind; the control plane stays"})
	}
	for _, version := range slices.Backward(offer.Pool) {
		if !clusterOnly && !preflight.Ahead(version, controlPlane, can) {
			note := "this pool"
			if version.Matches(controlPlane) {
				note = "this pool, level with its control plane"
			}
			targets = append(targets, target{model.Target{Version: version}, false, note})
		}
	}
	if !clusterOnly && can.Images && pool.NewerImage+offer.Image != "" && offer.Image != pool.Image {
		targets = append(targets, target{model.Target{Image: model.LatestImage}, false, joined("this pool, at the same version", offer.Image)})
	}
	for _, version := range slices.Backward(offer.ControlPlane) {
		targets = append(targets, target{model.Target{Version: version}, true, "the WHOLE CLUSTER: control plane, then every pool"})
	}
	return targets
}

func (w *wizard) makePlan() tea.Cmd {
	question := w.request
	question.Action, question.Pool, question.Timeout = w.action, w.row.Pool, app.DefaultWatch
	if w.ofCluster {
		question.Cluster = app.ClusterOf(w.cluster)
	}
	if w.size != nil {
		question.Scale = w.size.request()
	}
	opened, interrupts := w.app, w.interrupts
	w.interrupts, w.plan = nil, nil
	return w.ask("Reading everything afresh and running the checks…", func(ctx context.Context) (func() tea.Cmd, error) {
		if interrupts != nil {
			opened.Interrupt(interrupts.ID)
		}
		plan, err := opened.Plan(ctx, question)
		return func() tea.Cmd {
			switch w.plan = plan; {
			case w.action == upgrade.ActionWatch:
				return w.start()
			case w.action == upgrade.ActionUpgrade || plan.Refusal() != nil:
				w.goTo(stepChecks)
			default:
				w.goTo(stepPlan)
			}
			return nil
		}, err
	})
}

func (w *wizard) start() tea.Cmd {
	opened, plan := w.app, w.plan
	return w.ask("Starting…", func(ctx context.Context) (func() tea.Cmd, error) {
		run := opened.Start(ctx, plan, upgrade.Approval{Confirmed: true})
		return func() tea.Cmd {
			w.close(w)
			w.push(&runView{scene: w.scene, id: run.ID, last: run})
			return nil
		}, nil
	})
}
