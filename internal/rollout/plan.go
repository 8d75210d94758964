package rollout

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/rollout/polled"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/sequence"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// clustersAtOnce is how many clusters a plan checks side by side.
const clustersAtOnce = 64

// Plan is every step that a rollout has left.
type Plan struct {
	Name     string       `json:"name"`
	Target   model.Target `json:"target"`
	Stages   []StagePlan  `json:"stages"`
	Warnings []string     `json:"warnings,omitempty"`
	// Blockers stop the rollout before any step, until they are retried or skipped.
	Blockers       []string       `json:"blockers,omitempty"`
	AddonsThatStay []StayingAddon `json:"addonsThatStay,omitempty"`
}

// StayingAddon is a cluster's managed add-on that has no step.
type StayingAddon struct {
	Ref     string        `json:"ref"`
	Name    string        `json:"name"`
	Version addon.Version `json:"version"`
}

// StagePlan is one stage of a Plan.
type StagePlan struct {
	Name        string  `json:"name"`
	Parallel    int     `json:"parallel"`
	Approval    bool    `json:"approval"`
	Window      string  `json:"window,omitempty"`
	SoakSeconds float64 `json:"soakSeconds,omitempty"`
	Steps       []Step  `json:"steps"`
}

// Step is one upgrade of a pool or a control plane, the update of an add-on, or the pause of a NodePool.
type Step struct {
	Ref          string        `json:"ref"`
	Action       sequence.Kind `json:"action"`
	ControlPlane bool          `json:"cluster,omitempty"`
	From         model.Version `json:"from"`
	Target       model.Target  `json:"target"`
	// Checked is false for a step that can be checked only after an earlier one, or if Error is set.
	Checked  bool          `json:"checked"`
	OK       bool          `json:"ok"`
	Checks   []model.Check `json:"checks"`
	Warnings []string      `json:"warnings,omitempty"`
	// Nothing says why the step turns out not to be needed.
	Nothing string `json:"nothingToDo,omitempty"`
	Error   string `json:"error,omitempty"`

	// Err is the cause of Error.
	Err     error `json:"-"`
	subject model.Pool
	// isLater means that what preflight would check is not there before an earlier step.
	isLater bool
}

// Plan lists the steps, and runs preflight on those that do not depend on earlier ones. It writes nothing.
func (r *Rollout) Plan(ctx context.Context, view *View) *Plan {
	plan := &Plan{Name: r.File.Name, Target: r.File.Target(), Warnings: slices.Clone(view.Warnings)}
	type job struct {
		stage   int
		cluster state.Cluster
		steps   []Step
	}
	var jobs []*job
	status, listed := view.Status(time.Now()), indexFleet(view.Snapshot)
	hasStep, addons := map[string]bool{}, r.planAddons(ctx, view, plan)
	for i, stage := range r.File.Stages {
		plan.Stages = append(plan.Stages, planOf(stage))
		ahead := foresight{view: view, stage: stage, status: status.Stages[i], listed: listed, hasStep: hasStep, addons: addons}
		for _, cluster := range view.State.Stages[i].Clusters {
			jobs = append(jobs, &job{stage: i, cluster: listed.withOwnContext(cluster), steps: ahead.stepsOf(cluster)})
			plan.Warnings = append(plan.Warnings, ahead.poolsLeftBehind(cluster)...)
		}
	}
	var checked atomic.Int64
	_ = parallel.EachOf(clustersAtOnce, jobs, func(_ int, j *job) error { // each step keeps its error
		r.checkSteps(transport.WithSharedReads(ctx), r.File.Stages[j.stage], listed, j.cluster, j.steps)
		if r.Planning != nil {
			r.Planning(int(checked.Add(1)), len(jobs))
		}
		return nil
	})
	for _, j := range jobs {
		plan.Stages[j.stage].Steps = append(plan.Stages[j.stage].Steps, j.steps...)
	}
	for _, found := range view.obstacles(listed) {
		plan.Blockers = append(plan.Blockers, found.ref+": "+found.message)
	}
	if pause := view.Pause(); pause != nil {
		plan.Warnings = append(plan.Warnings, "the rollout is "+pause.String())
	}
	view.plan = plan
	return plan
}

// planAddons returns the updates of each cluster's add-ons by its ref, and adds those that stay to the plan.
func (r *Rollout) planAddons(ctx context.Context, view *View, plan *Plan) map[string][]addon.Update {
	listed := indexFleet(view.Snapshot)
	var clusters []*fleet.Cluster
	for _, stage := range view.State.Stages {
		for _, member := range stage.Clusters {
			isLeft := member.ControlPlane && !view.State.HasPassed(stage.Name) && !view.spares(member.Ref)
			if cluster := listed.cluster(member); cluster != nil && isLeft {
				clusters = append(clusters, cluster)
			}
		}
	}
	installed, errs := make([][]addon.Addon, len(clusters)), make([]error, len(clusters))
	_ = parallel.EachOf(clustersAtOnce, clusters, func(i int, cluster *fleet.Cluster) error { // errs keeps each error
		installed[i], errs[i] = r.Backend.Engine(cluster.Source).Source().ReadAddons(ctx, cluster.Cluster)
		return nil
	})
	updates := map[string][]addon.Update{}
	for i, cluster := range clusters {
		if errs[i] != nil {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("the add-ons of %s are not known: %v", cluster.Ref, errs[i]))
			continue
		}
		updates[cluster.Ref] = addonUpdates(r.File, installed[i], cluster.Version)
		for _, change := range addon.Changes(installed[i], updates[cluster.Ref]) {
			if len(change.Updates) == 0 {
				staying := StayingAddon{Ref: cluster.Ref, Name: change.Name, Version: change.Version}
				plan.AddonsThatStay = append(plan.AddonsThatStay, staying)
			}
		}
	}
	return updates
}

// refuseHopeless stops a rollout before its first write if a step is sure to fail at its turn, or its version could not be checked.
func (r *Rollout) refuseHopeless(ctx context.Context, view *View) error {
	if view.plan == nil {
		r.Plan(ctx, view)
	}
	for _, stage := range view.plan.Stages {
		for _, step := range stage.Steps {
			failed := slices.IndexFunc(step.Checks, isHopeless)
			switch {
			case view.spares(step.Ref):
			case step.Err != nil && step.ControlPlane:
				return fmt.Errorf("nothing was changed, since %s cannot be checked: %w", step.Ref, step.Err)
			case failed >= 0:
				check := step.Checks[failed]
				return &FailedError{fmt.Sprintf("nothing was changed, since stage %s would fail at %s (%s): %s. %s%s",
					stage.Name, step.Ref, check.ID, check.Message, check.Remedy, r.howToAccept(check))}
			}
		}
	}
	return nil
}

// isHopeless leaves out what may have passed by the step's turn.
func isHopeless(check model.Check) bool {
	mayPass := check.ID == model.CheckPoolFrozen || !upgrade.NeedsAPerson(check)
	return check.Status == model.CheckFailed && !mayPass && (check.Final || check.ID == model.CheckVersionUnconfirmed)
}

func (r *Rollout) howToAccept(check model.Check) string {
	if check.Final {
		return ""
	}
	return fmt.Sprintf("\nTo go on regardless, add it to `accept` in the file, or run `%s`", r.command("--accept", string(check.ID)))
}

func planOf(stage spec.Stage) StagePlan {
	plan := StagePlan{
		Name: stage.Name, Parallel: stage.ClustersAtOnce(), Approval: stage.Approval,
		SoakSeconds: stage.SoakTime().Seconds(), Steps: []Step{},
	}
	if stage.Window != nil {
		plan.Window = stage.Window.String()
	}
	return plan
}

// checkSteps checks the pools before the control plane's move one by one, and those after it together with it.
func (r *Rollout) checkSteps(ctx context.Context, stage spec.Stage, listed fleetIndex, cluster state.Cluster, steps []Step) {
	move := slices.IndexFunc(steps, func(step Step) bool { return step.ControlPlane })
	if move < 0 {
		move = len(steps)
	}
	var levelPools []state.Pool
	for _, step := range steps[move:] {
		if step.Action == sequence.UpgradePool && !step.isLater {
			levelPools = append(levelPools, state.Pool{ID: step.subject.ID, Name: step.subject.Name})
		}
	}
	if len(levelPools) == 0 {
		levelPools = cluster.Pools
	}
	engine, inventories := r.Backend.Engine(cluster.Source), &subject.Inventories{}
	if engine.Cloud != nil {
		engine.Cloud = polled.Cloud(engine.Cloud, func(id model.PoolID) *model.Row {
			return listed.row(model.Pool{Source: cluster.Source, ID: id})
		})
	}
	_ = parallel.Each(steps[:min(move+1, len(steps))], func(i int, step Step) error { // each step keeps its error
		if step.isLater || !step.hasPreflight() {
			return nil
		}
		request := poolRequest(r.File, stage, step.subject)
		if step.ControlPlane {
			request = controlPlaneRequest(r.File, stage, listed.named(cluster, levelPools))
		}
		request.Target = step.Target
		request.Inventories = inventories
		checked, err := r.preflight(ctx, engine, request)
		if err != nil {
			steps[i].Err, steps[i].Error = err, err.Error()
			return nil
		}
		if step.ControlPlane && slices.ContainsFunc(steps[:move], Step.hasPreflight) {
			// The pools that trail now will have been levelled by then.
			checked.Checks = slices.DeleteFunc(checked.Checks, func(check model.Check) bool { return check.PoolsTrail })
		}
		steps[i].take(checked)
		for _, pool := range checked.Pools {
			at := slices.IndexFunc(steps[move:], func(s Step) bool { return s.Ref == pool.Ref && !s.isLater && s.hasPreflight() })
			if at >= 0 {
				steps[move+at].take(pool)
			}
		}
		return nil
	})
}

func (s *Step) take(checked *upgrade.Plan) {
	s.Checked, s.Target, s.Nothing = true, checked.Target, checked.Nothing
	s.Checks = append(s.Checks, checked.Checks...)
	s.Warnings = append(s.Warnings, checked.Warnings...)
	s.OK = !slices.ContainsFunc(s.Checks, func(check model.Check) bool { return check.Status == model.CheckFailed })
}

// throttledAttempts is how many polls a step waits for its turn, where the plan needs more requests than a cloud's rate limit allows.
const throttledAttempts = 100

func (r *Rollout) preflight(ctx context.Context, engine *upgrade.Engine, request upgrade.Request) (*upgrade.Plan, error) {
	for attempt := 1; ; attempt++ {
		plan, err := engine.Preflight(ctx, request)
		if transport.ClassOf(err) != transport.Throttled || attempt == throttledAttempts {
			return plan, err
		}
		if err := transport.Sleep(ctx, max(r.Refresh, transport.RetryAfterOf(err))); err != nil {
			return nil, err
		}
	}
}

// hasPreflight is false of a step that replaces no node by a write of ours.
func (s Step) hasPreflight() bool {
	return s.Action != sequence.PauseNodePool && s.Action != sequence.WatchNodePool && s.Action != sequence.UpdateAddon
}
