package faultsim

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// command is one run of the product, as the command line would make it.
func (p *process) command(ctx context.Context, action upgrade.Action) (upgrade.Result, error) {
	w, own := p.w, *p.w.Fixture
	own.Env.Base, own.Env.ReadOnly = p, p.readOnly
	client, err := own.Open()
	if err != nil {
		return upgrade.Result{}, err
	}
	if action == actionRollout {
		return upgrade.Result{}, p.runRollout(ctx, client)
	}
	engine := p.engine(client)
	plan, err := engine.Plan(ctx, w.request(action, p.pool))
	if err != nil {
		return upgrade.Result{}, err
	}
	if slices.ContainsFunc(plan.Warnings, func(warning string) bool { return strings.Contains(warning, "records cannot be read") }) {
		return upgrade.Result{}, errors.New("the operator will not change a pool unseen by colleagues")
	}
	var approval upgrade.Approval
	w.locked(func() {
		w.judge.needless = w.judge.needless || (action == upgrade.ActionUpgrade && plan.Nothing != "" && w.judge.onTarget())
		// A person confirms the hold that the team chose, and not a forged one.
		approval.Confirmed = len(w.tampered) == 0 && plan.Hold.Or(0) < forgedHold
	})
	return engine.Start(ctx, plan, approval, func(event progress.Event) {
		if event.Kind != progress.EventStatus {
			w.locked(func() { w.judge.told(p, string(event.Kind), event.Message) })
		}
	}).Wait()
}

func (p *process) engine(client *cloudtest.Client) *upgrade.Engine {
	return &upgrade.Engine{Cloud: client.Writer, Clusters: client.Kube, Local: p, Operator: "oncall@" + p.machine.name, Refresh: refresh}
}

func (w *world) request(action upgrade.Action, pool int) upgrade.Request {
	request := upgrade.Request{
		Action: action, Pool: w.known.Pools[pool], Scale: w.scaleTo,
		AllowGrowth: w.allowGrowth, Headroom: w.headroom,
		// A small or busy pool that rolls without a surge node strands pods.
		// The operators are one team, which hands a freeze over.
		Accept: []model.CheckID{model.CheckPoolUnsettled, model.CheckPodsStranded, model.CheckPoolFrozen, model.CheckRollRestarts},
	}
	if action == upgrade.ActionUpgrade {
		request.Target.Version = w.target
	}
	if w.wholeCluster {
		request.Cluster = &w.known
	}
	if w.onNodes.begin != "" {
		return w.nodeRequest(request)
	}
	return request
}
