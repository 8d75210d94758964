package wizard

import (
	"context"
	"errors"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/ui/internal/page"
)

type (
	poolLoadedMsg struct {
		requestID int64
		pool      model.Pool
		targets   clouds.UpgradeTargets
		err       error
	}
	planLoadedMsg struct {
		requestID int64
		plan      *upgrade.Plan
		err       error
	}
	runStartedMsg struct {
		requestID int64
		run       app.Run
	}
)

// send gives a request what it needs, since it must not touch the wizard.
func (p *Page) send(loading string, request func(ctx context.Context, backend page.Backend, id int64) tea.Msg) tea.Cmd {
	ctx, backend := p.ctx.Lifetime, p.ctx.Backend
	return p.flow.Await(loading, func(id int64) tea.Msg { return request(ctx, backend, id) })
}

func (p *Page) loadPool() tea.Cmd {
	known, needsTargets := p.options.Row.Pool, p.options.Action == upgrade.ActionUpgrade
	p.ready = false
	return p.send("Reading the pool again…", func(ctx context.Context, backend page.Backend, id int64) tea.Msg {
		msg := poolLoadedMsg{requestID: id}
		if needsTargets {
			msg.pool, msg.targets, msg.err = backend.UpgradeTargets(ctx, known)
		} else {
			msg.pool, msg.err = backend.ReadPool(ctx, known)
		}
		return msg
	})
}

func (p *Page) poolLoaded(msg poolLoadedMsg) {
	if !p.flow.Answered(msg.requestID, msg.err) {
		return
	}
	p.draft.pool, p.draft.can = msg.pool, p.ctx.Backend.Capabilities(msg.pool)
	p.inputs, p.ready = p.inputSteps(msg.targets), true
	p.goTo(0)
}

func (p *Page) loadPlan() tea.Cmd {
	request, interrupts := p.draft.request, p.options.Interrupts
	if interrupts != nil {
		p.options.Interrupts, p.inputs, p.ready = nil, nil, false
	}
	return p.send("Reading everything again and running the checks…", func(ctx context.Context, backend page.Backend, id int64) tea.Msg {
		if interrupts != nil {
			backend.Interrupt(interrupts.ID)
		}
		plan, err := backend.Plan(ctx, request)
		return planLoadedMsg{requestID: id, plan: plan, err: err}
	})
}

func (p *Page) planLoaded(msg planLoadedMsg) tea.Cmd {
	if !p.flow.Answered(msg.requestID, msg.err) {
		refusal, isRefused := errors.AsType[*upgrade.NoWayBackError](msg.err)
		p.noWayBack = p.noWayBack || (isRefused && p.flow.Problem == refusal.Error() && !p.options.OfCluster)
		return nil
	}
	p.draft.plan, p.draft.accepted = msg.plan, nil
	if p.options.Action == upgrade.ActionWatch {
		return p.start() // it writes nothing, so there is nothing to confirm
	}
	p.reviews, p.ready = p.reviewSteps(), true
	p.goTo(len(p.inputs))
	return nil
}

func (p *Page) start() tea.Cmd {
	plan, approval := p.draft.plan, upgrade.Approval{Accepted: p.draft.accepted, Confirmed: true, Reason: p.draft.reason.Value()}
	p.flow.Starting = true
	return p.send("Starting…", func(ctx context.Context, backend page.Backend, id int64) tea.Msg {
		return runStartedMsg{requestID: id, run: backend.Start(ctx, plan, approval)}
	})
}
