package upgrade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// Preflight runs a pool's checks alone. It never writes, so it also serves a
// pool that could not be upgraded from here.
func (e *Engine) Preflight(ctx context.Context, known model.Pool, request Request) (*Plan, error) {
	return e.preflightAlone(ctx, known, request, poolOptions{})
}

func (e *Engine) preflightAlone(ctx context.Context, known model.Pool, request Request, options poolOptions) (*Plan, error) {
	read, err := e.read(ctx, known)
	if err != nil {
		return nil, err
	}
	site := survey{reading: read, subject: record.SubjectOf(read.pool)}
	site.view, err = record.Look(ctx, e.Local, read.reachable(), read.clusterErr, site.subject)
	if err != nil {
		return nil, err
	}
	site.pool.Frozen = site.view.Last.Open()
	return e.preflight(ctx, site, request, options)
}

func (e *Engine) preflight(ctx context.Context, site survey, request Request, options poolOptions) (*Plan, error) {
	plan := e.newPlan(ActionUpgrade, site.pool)
	chosen, err := e.chooseTarget(ctx, site.pool, request.Target, options.controlPlane)
	if err != nil {
		return nil, err
	}
	plan.Target, plan.Checks = chosen.target, chosen.checks
	if len(plan.Failed()) == 0 {
		progress, err := e.Cloud.Progress(ctx, site.pool, plan.Target)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", plan.Ref, err)
		}
		plan.outdated = progress.Outdated
		lagging := slices.ContainsFunc(site.nodes, func(n model.Node) bool { return behind(n.Version, plan.Target.Version) })
		if progress.Reached && !lagging && !site.pool.State.InFlight() {
			plan.Nothing = fmt.Sprintf("%s is on %s already", plan.Ref, plan.Target)
			return plan, nil
		}
	}
	plan.Checks = append(plan.Checks, checkSettled(site), checkReachable(site.reading, plan.Can.ClientReplacesNodes), checkDrain(ctx, site.reading),
		checkTerraform(e.terraform().Verdict(site.pool)), checkHandover(ctx, site.reading))
	plan.Checks = append(plan.Checks, e.Cloud.Preflight(ctx, site.pool, clouds.PoolUpgrade{Target: plan.Target, Hold: extent(site.pool) + request.Headroom, AllowGrowth: request.AllowGrowth, ControlPlane: options.controlPlane})...)
	plan.Accept(request.Accept...)
	return plan, nil
}

func checkSettled(site survey) model.Check {
	pool := site.pool
	var troubles []string
	if pool.State != model.StateReady {
		troubles = append(troubles, strings.TrimSuffix(fmt.Sprintf("the pool is %s (%s)", pool.State, pool.StateDetail), " ()"))
	}
	if last := site.view.Last; last.Open() && last.Phase != model.PhaseFrozen {
		troubles = append(troubles, "it has an open record: "+describeRecord(last))
	}
	if pool.Desired.Below(pool.Live) || pool.Live.Below(pool.Desired) {
		troubles = append(troubles, fmt.Sprintf("it wants %s nodes and has %s", pool.Desired, pool.Live))
	}
	if pool.Ready.Below(pool.Live) {
		troubles = append(troubles, fmt.Sprintf("only %s of %s nodes are ready", pool.Ready, pool.Live))
	}
	if i := slices.IndexFunc(site.nodes, func(n model.Node) bool { return n.Leaving }); i >= 0 {
		troubles = append(troubles, "the autoscaler is removing node "+site.nodes[i].Name)
	}
	switch {
	case len(troubles) > 0:
		return model.Failed(model.CheckPoolUnsettled, strings.Join(troubles, "; "),
			"Wait for the pool to settle, or mend its nodes. If accepted, the hold is the larger of desired and live.")
	case unwritable(pool) != "":
		return model.NotChecked(model.CheckPoolUnsettled, unwritable(pool))
	case !pool.Ready.IsKnown():
		return model.NotChecked(model.CheckPoolUnsettled, fmt.Sprintf("the cloud shows %s of %s nodes, but their readiness cannot be read", pool.Live, pool.Desired))
	}
	return model.Passed(model.CheckPoolUnsettled, fmt.Sprintf("%s of %s nodes are ready", pool.Ready, pool.Desired))
}

func checkReachable(read reading, needed bool) model.Check {
	if read.clusterErr == nil {
		return model.Passed(model.CheckClusterUnreachable, "the Kubernetes API answers")
	}
	check := model.Failed(model.CheckClusterUnreachable, fmt.Sprintf("the Kubernetes API does not answer: %v", read.clusterErr),
		"Name a working kubeconfig context under clusterContexts; `poolguard doctor` says more. If accepted, drains are not checked and only this machine can resume.")
	check.Final = needed
	return check
}

func checkDrain(ctx context.Context, read reading) model.Check {
	if read.clusterErr != nil {
		return model.NotChecked(model.CheckDrainBlocked, "the cluster does not answer")
	}
	names := make([]string, len(read.nodes))
	for i, node := range read.nodes {
		names[i] = node.Name
	}
	blockers, err := read.client.Blockers(ctx, names)
	if err != nil {
		return model.NotChecked(model.CheckDrainBlocked, err.Error())
	}
	if len(blockers) == 0 {
		return model.Passed(model.CheckDrainBlocked, "no disruption budget blocks a drain")
	}
	return model.Failed(model.CheckDrainBlocked, fmt.Sprintf("%s%s", blockers[0], andMore(len(blockers)-1)),
		"Add a replica or loosen the budget. If accepted, the roll stalls at that node, and the cloud may then fail it or remove the pod by force.")
}

func checkTerraform(verdict model.Verdict) model.Check {
	if !verdict.Declared() && verdict.Unread != "" {
		return model.NotChecked(model.CheckTerraformDownscale, fmt.Sprintf("a directory could not be read: %s", verdict.Unread))
	}
	if !verdict.Declared() {
		return model.NotChecked(model.CheckTerraformDownscale, "no known Terraform directory declares this pool")
	}
	for _, finding := range verdict.Findings {
		if finding.Shrinks {
			remedy := "Mend the configuration, or make sure that nobody applies it during the upgrade."
			if finding.Fix != "" {
				remedy += "\n" + finding.Fix
			}
			return model.Failed(model.CheckTerraformDownscale, fmt.Sprintf("%s (%s)", finding.Message, finding.Short()), remedy)
		}
	}
	for _, finding := range verdict.Findings {
		if finding.Severity != model.SeverityInfo && (finding.Rule == "unresolved" || (finding.Rule == "count-resets" && !finding.To.IsKnown())) {
			return model.NotChecked(model.CheckTerraformDownscale, fmt.Sprintf("%s (%s)", finding.Message, finding.Short()))
		}
	}
	return model.Passed(model.CheckTerraformDownscale, fmt.Sprintf("an apply of %s would not shrink the pool", verdict.DeclaredAt.Short()))
}

func checkHandover(ctx context.Context, read reading) model.Check {
	if read.clusterErr != nil {
		return model.NotChecked(model.CheckHandover, "the cluster does not answer")
	}
	missing, err := read.client.MissingForHandover(ctx)
	if err != nil {
		return model.NotChecked(model.CheckHandover, err.Error())
	}
	if len(missing) == 0 {
		return model.Passed(model.CheckHandover, "a colleague could see this run and take it over")
	}
	return model.Warning(model.CheckHandover,
		"without permission to "+strings.Join(missing, ", ")+" in kube-system, colleagues will not see this run, cannot resume it and are not kept out",
		"Grant get, list, create and update on configmaps and leases in kube-system.")
}
