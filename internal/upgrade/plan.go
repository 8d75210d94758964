package upgrade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/karpenter"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
	"github.com/poolguard/poolguard/internal/upgrade/sequence"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// Plan is a change as the operator sees it before it is made. Its
// figures are for showing only: a run reads everything again.
type Plan struct {
	Action Action `json:"action"`
	// Ref is the pool's or, with OfCluster set, the cluster's.
	Ref       string       `json:"ref"`
	OfCluster bool         `json:"cluster,omitempty"`
	Target    model.Target `json:"target,omitzero"`
	// Nodes are those that a drain or a replacement is about, and Into the pool that a migration fills.
	Nodes []string `json:"nodes,omitempty"`
	Into  string   `json:"into,omitempty"`
	// Nothing says why there is nothing to do, if so.
	Nothing string        `json:"nothingToDo,omitempty"`
	Checks  []model.Check `json:"checks,omitempty"`
	// Forecast is what an upgrade or a shrink would do to the workloads, if that could be worked out.
	Forecast *model.Forecast `json:"forecast,omitempty"`

	Hold model.Count `json:"hold"`
	// Before, During and After are the pool now, while it is frozen, and at the end.
	Before model.Sizes              `json:"before"`
	During model.Sizes              `json:"during,omitzero"`
	After  model.Sizes              `json:"after"`
	Writes []operation.PlannedWrite `json:"writes"`
	// Addons lists each of a cluster's managed ones, also those that stay.
	Addons []addon.Change `json:"addons,omitempty"`
	// Undo says whether and how an upgrade can be undone.
	Undo string `json:"undo,omitempty"`
	// Notes say how it will go, and Warnings what it may cost.
	Notes    []string `json:"notes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// ConfirmReason is set if a person must confirm the plan, which --yes does not do.
	ConfirmReason string `json:"doubt,omitempty"`
	// Shrinks means that the plan removes nodes.
	Shrinks bool `json:"shrinks,omitempty"`
	// Pools are the plans of a cluster's pools, in their order.
	Pools []*Plan `json:"pools,omitempty"`

	// Pool is the pool as it was read for the plan, and Can what its cloud can do.
	Pool model.Pool          `json:"-"`
	Can  clouds.Capabilities `json:"-"`

	// Steps are those of a cluster's upgrade.
	Steps []sequence.Step `json:"-"`

	request Request
	state   subject.State
	// run is what starting the plan does. It is nil if that is nothing at all.
	run func(*execution, context.Context) (Result, error)
	// draft is the record that the run begins with, and operation what carries it on.
	draft     record.Record
	operation operation.Operation
	// nodePools are those of a cluster, as of the plan. Its run writes to no other.
	nodePools         karpenter.Listing
	movesControlPlane bool
	// deleted means that the subject no longer exists.
	deleted bool
}

// PlanOfChecks holds checks that were made without an engine. It cannot be started.
func PlanOfChecks(request Request, subject model.Pool, checks []model.Check) *Plan {
	plan := &Plan{Action: ActionUpgrade, Ref: subject.Ref, Target: request.Target, Pool: subject, request: request}
	plan.addChecks(checks...)
	return plan
}

// WithAccepted returns a copy of the plan in which these checks, where they allow that, no longer stop it.
func (p *Plan) WithAccepted(ids ...model.CheckID) *Plan {
	accepted := *p
	accepted.request.Accept = slices.Concat(p.request.Accept, ids)
	accepted.Checks, accepted.Pools = slices.Clone(p.Checks), slices.Clone(p.Pools)
	accepted.markAccepted()
	for i, pool := range p.Pools {
		accepted.Pools[i] = pool.WithAccepted(ids...)
	}
	return &accepted
}

func (p *Plan) addChecks(checks ...model.Check) {
	for _, check := range checks {
		if p.request.Strict && check.Status == model.CheckWarning {
			check.Status = model.CheckFailed
		}
		p.Checks = append(p.Checks, check)
	}
	p.markAccepted()
}

func (p *Plan) markAccepted() {
	for i, check := range p.Checks {
		if check.Status == model.CheckFailed && !check.Final && slices.Contains(p.request.Accept, check.ID) {
			p.Checks[i].Status = model.CheckAccepted
		}
	}
}

// Failed returns the checks that stop the plan. Those of a cluster's pools name their pool.
func (p *Plan) Failed() []model.Check {
	var failed []model.Check
	for _, check := range p.Checks {
		if check.Status == model.CheckFailed {
			failed = append(failed, check)
		}
	}
	for _, pool := range p.Pools {
		for _, check := range pool.Failed() {
			check.Message = pool.Pool.Name + ": " + check.Message
			failed = append(failed, check)
		}
	}
	return failed
}

// Refusal returns why the plan may not run, or nil.
func (p *Plan) Refusal() error { return p.refusal(true) }

// ShortRefusal is Refusal for someone who has just been shown the checks.
func (p *Plan) ShortRefusal() error { return p.refusal(false) }

func (p *Plan) refusal(withCause bool) error {
	failed := p.Failed()
	if len(failed) == 0 {
		return nil
	}
	var ids []string
	for _, check := range failed {
		if !slices.Contains(ids, string(check.ID)) {
			ids = append(ids, string(check.ID))
		}
	}
	next := "fix that, or go on regardless with --accept " + strings.Join(ids, ",")
	if slices.ContainsFunc(failed, isFinal) {
		next = "this cannot be accepted"
	}
	if withCause {
		next = failed[0].Message + "; " + next
	}
	return fmt.Errorf("preflight failed for %s (%s): %s", p.Ref, strings.Join(ids, ", "), next)
}

func isFinal(check model.Check) bool { return check.Final }

func (p *Plan) notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (p *Plan) warnf(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// warnOfGitOps says what Argo CD or Flux would do to a frozen pool.
func (p *Plan) warnOfGitOps() {
	if risk := p.Pool.GitOps.FreezeRisk(); risk != "" {
		p.warnf("%s.", risk)
	}
}

// warnOfGitOpsSync is for a change that is meant to last.
func (p *Plan) warnOfGitOpsSync() {
	if tool := p.Pool.GitOps.Tool; tool != "" {
		p.warnf("%s manages it, so make the same change in Git, or a sync may undo it.", tool)
	}
}
