package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/transport"
)

// maxPools keeps a rollout's state within what a ConfigMap holds.
const maxPools = 3000

// selectMembers gives a rollout that has not started the members that its selectors match now.
func (r *Rollout) selectMembers(view *View) error {
	view.State = &state.State{Version: state.FormatVersion, Name: r.File.Name, Target: r.File.Target()}
	if err := r.refuseSilentSources(view); err != nil {
		return err
	}
	stageOf, pools := map[string]string{}, 0
	for _, stage := range r.File.Stages {
		members, warnings := r.selectStage(view.Snapshot, stage)
		view.Warnings = append(view.Warnings, warnings...)
		if err := r.refuseIdleSelectors(view, stage, members); err != nil {
			return err
		}
		for _, ref := range refsOf(members) {
			if earlier := stageOf[ref]; earlier != "" {
				return r.File.Mistakef(stage, "%s is in two stages, this one and %s; leave it out of one with `exclude`", ref, earlier)
			}
			stageOf[ref] = stage.Name
		}
		for _, cluster := range members.Clusters {
			pools += len(cluster.Pools)
		}
		if pools > maxPools {
			return r.File.Mistakef(stage, "a rollout takes at most %d pools; split the file", maxPools)
		}
		view.State.Stages = append(view.State.Stages, members)
	}
	view.Selected = view.State.Stages
	return r.refuseDowngrade(view)
}

// selectNow is what the selectors match in a rollout that has started.
func (r *Rollout) selectNow(snapshot *fleet.Snapshot) (stages []state.Stage) {
	for _, stage := range r.File.Stages {
		members, _ := r.selectStage(snapshot, stage) // the start has warned of what is left out
		stages = append(stages, members)
	}
	return stages
}

// refuseDowngrade takes a version that every member has left behind, such as 1.3 for 1.30, for a typing mistake.
func (r *Rollout) refuseDowngrade(view *View) error {
	listed := indexFleet(view.Snapshot)
	var ahead *model.Row
	for _, stage := range view.State.Stages {
		for _, subject := range subjectsOf(stage) {
			row := listed.row(subject)
			if row != nil && row.Version.MinorsBehind(r.File.To) >= 0 {
				return nil
			}
			ahead = cmp.Or(ahead, row)
		}
	}
	return spec.NewMistake("%s: `to` is %s, which is older than every pool: %s is on %s; correct it, since a rollout never downgrades",
		cmp.Or(r.File.Path, r.File.Name), r.File.To, ahead.Ref, ahead.Version)
}

func refsOf(stage state.Stage) (refs []string) {
	for _, subject := range subjectsOf(stage) {
		refs = append(refs, subject.Ref)
	}
	return refs
}

// selectStage also returns a warning for each pool that the stage selects and cannot upgrade.
func (r *Rollout) selectStage(snapshot *fleet.Snapshot, stage spec.Stage) (members state.Stage, warnings []string) {
	members.Name = stage.Name
	where := stage.Filter()
	// Only these rows have Terraform's verdict, which a filter may ask for.
	kept := map[string]bool{}
	for _, row := range snapshot.Rows {
		kept[row.Ref] = where.Keeps(row)
	}
	for _, cluster := range snapshot.Clusters {
		rows := cluster.Rows[:cluster.CloudPools]
		whole := spec.Matches(stage.Clusters, cluster.Ref) && slices.ContainsFunc(rows, func(row *model.Row) bool { return kept[row.Ref] })
		member := state.Cluster{
			Ref: cluster.Ref, Source: cluster.Source, Cloud: cluster.Cloud, Identity: cluster.Cluster,
			ControlPlane: whole && r.File.To != "" && r.hasControlPlanes(cluster.Source),
		}
		for _, row := range rows {
			isSelected := (whole && !where.Spares(row)) || (kept[row.Ref] && namesPool(stage, row.Ref))
			if !isSelected || isExcluded(stage, cluster.Ref, row.Ref) {
				continue
			}
			if why := r.whyNotUpgradable(row); why != "" {
				warnings = append(warnings, fmt.Sprintf("%s is left out: %s", row.Ref, why))
				continue
			}
			member.Pools = append(member.Pools, state.Pool{ID: row.ID, Name: row.Name, Image: row.Image})
		}
		slices.SortFunc(member.Pools, state.ByName)
		if whole && r.File.To != "" && !member.ControlPlane && len(member.Pools) > 0 {
			warnings = append(warnings,
				fmt.Sprintf("only the pools of %s are upgraded: its control plane cannot be, from here", cluster.Ref))
		}
		if len(member.Pools) > 0 {
			members.Clusters = append(members.Clusters, member)
		}
		if !member.ControlPlane || len(member.Pools) == 0 {
			warnings = append(warnings, nodePoolsLeftOut(stage, cluster, kept)...)
		}
	}
	return members, warnings
}

// namesPool is true of every pool for a stage that has only a filter.
func namesPool(stage spec.Stage, ref string) bool {
	return len(stage.Pools)+len(stage.Clusters) == 0 || spec.Matches(stage.Pools, ref)
}

func isExcluded(stage spec.Stage, refs ...string) bool {
	return slices.ContainsFunc(refs, func(ref string) bool { return spec.Matches(stage.Exclude, ref) })
}

func (r *Rollout) whyNotUpgradable(row *model.Row) string {
	cloud := r.Backend.Engine(row.Source).Cloud
	switch {
	case cloud == nil || row.ReadOnly != "":
		return cmp.Or(row.ReadOnly, "its source is only a kubeconfig")
	case row.State == model.StateStopped:
		return "it is stopped"
	case r.File.Image != "" && !cloud.Capabilities(row.Pool).Images:
		return "its node image cannot be changed by itself"
	}
	return ""
}

// refuseIdleSelectors takes a glob or a name that matches nothing for a typing mistake. In `exclude`, or after a !, that would
// upgrade what was to be spared.
func (r *Rollout) refuseIdleSelectors(view *View, stage spec.Stage, members state.Stage) error {
	pools, clusters := allRefs(view.Snapshot)
	err := cmp.Or(r.refuseIdleGlobs(stage, "pools", stage.Pools, pools), r.refuseIdleGlobs(stage, "clusters", stage.Clusters, clusters),
		r.refuseIdleGlobs(stage, "exclude", stage.Exclude, slices.Concat(pools, clusters)))
	if err != nil {
		return err
	}
	if len(members.Clusters) == 0 {
		advice := "check `where`, in which a name must match in whole or by a glob, and `exclude`"
		if len(view.Warnings) > 0 {
			advice = view.Warnings[len(view.Warnings)-1]
		}
		return r.File.Mistakef(stage, "it matches nothing that can be upgraded; %s", advice)
	}
	if word, found := stage.Filter().Names().Unmatched(view.Snapshot.Rows); found {
		return r.File.Mistakef(stage, "where: %q names nothing; a name must match in whole, or by a glob such as prod-*", word)
	}
	return nil
}

// refuseIdleExclusions is for a rollout that has started, where a second thought may have added one.
// What an exclusion named may also have been deleted since, so only one that is close to a member's ref is refused.
func (r *Rollout) refuseIdleExclusions(view *View) error {
	pools, clusters := allRefs(view.Snapshot)
	for i, stage := range r.File.Stages {
		for _, glob := range stage.Exclude {
			err := r.refuseIdleGlobs(stage, "exclude", []string{glob}, slices.Concat(pools, clusters))
			mayMeanMember := len(model.Nearest(glob, refsOf(view.State.Stages[i]))) > 0
			if err != nil && mayMeanMember && !view.Snapshot.Partial() && !view.State.HasPassed(stage.Name) {
				return err
			}
		}
	}
	return nil
}

func allRefs(snapshot *fleet.Snapshot) (pools, clusters []string) {
	for _, row := range snapshot.Rows {
		pools = append(pools, row.Ref)
	}
	for _, cluster := range snapshot.Clusters {
		clusters = append(clusters, cluster.Ref)
	}
	return pools, clusters
}

func (r *Rollout) refuseIdleGlobs(stage spec.Stage, key string, globs, refs []string) error {
	for _, glob := range globs {
		if !slices.ContainsFunc(refs, func(ref string) bool { return spec.Matches([]string{glob}, ref) }) {
			return r.File.Mistakef(stage, "%s: %q matches nothing; %s",
				key, glob, model.Suggest(glob, refs, "`"+model.Program+" status` lists the refs"))
		}
	}
	return nil
}

// refuseSilentSources keeps a rollout from starting, and a stage from passing, without the pools of a source that did not answer.
func (r *Rollout) refuseSilentSources(view *View) error {
	for _, source := range view.Snapshot.Sources {
		isNeeded := func(cluster state.Cluster) bool { return cluster.Source == source.Name && !view.spares(cluster.Ref) }
		isSkipped := view.HasStarted() && !slices.ContainsFunc(view.State.Clusters(), isNeeded)
		if source.OK() || isSkipped || r.Backend.Engine(source.Name).Cloud == nil {
			continue
		}
		for _, stage := range r.File.Stages {
			if couldReach(stage, model.Pool{Source: source.Name, Cloud: source.Cloud}, source.Name) {
				return transport.Errorf(transport.Unavailable, "stage %s could take pools of source %s, which did not answer: %s",
					stage.Name, source.Name, source.Error)
			}
		}
	}
	return nil
}

// couldReach reports whether a stage could select a pool of a source, whose ref begins with the whole parts of prefix.
func couldReach(stage spec.Stage, of model.Pool, prefix string) bool {
	if !stage.Filter().Only("source", "cloud").Keeps(&model.Row{Pool: of}) {
		return false
	}
	globs := slices.Concat(stage.Pools, stage.Clusters)
	for i, glob := range globs {
		parts := strings.Split(glob, "/")
		globs[i] = strings.Join(parts[:min(len(parts), strings.Count(prefix, "/")+1)], "/")
	}
	return len(globs) == 0 || spec.Matches(globs, prefix)
}

// checkMembers compares a stored state with the file. The state may come from a cluster, so it may
// name only what the file's selectors allow, under the names that the cloud lists.
func (r *Rollout) checkMembers(view *View) error {
	var stored []string
	for _, stage := range view.State.Stages {
		stored = append(stored, stage.Name)
	}
	if !slices.Equal(stored, r.File.StageNames()) {
		return r.File.Mistakef(r.File.Stages[0], "the rollout began with the stages %s; restore those, or give it a new `name`",
			strings.Join(stored, ", "))
	}
	listed := indexFleet(view.Snapshot)
	for i, stage := range r.File.Stages {
		for _, cluster := range view.State.Stages[i].Clusters {
			if ref := strayMember(view, stage, cluster, listed); ref != "" && !view.spares(ref) {
				return r.File.Mistakef(stage, "the rollout began with %s, which this stage does not select here; "+
					"restore the file and the source's name, or go on without it with `%s`", ref, r.command("--skip", ref))
			}
		}
	}
	return nil
}

// strayMember returns the ref of a member that the stage could never have selected, or "".
func strayMember(view *View, stage spec.Stage, cluster state.Cluster, listed fleetIndex) string {
	isSource := func(source model.SourceStatus) bool {
		return source.Name == cluster.Source && source.Cloud == cluster.Cloud
	}
	whole := spec.Matches(stage.Clusters, cluster.Ref)
	known := listed.cluster(cluster)
	isMisnamed := known != nil && known.Ref != cluster.Ref
	if isMisnamed || !slices.ContainsFunc(view.Snapshot.Sources, isSource) || (cluster.ControlPlane && !whole) {
		return cluster.Ref
	}
	// A filter's other terms, such as the version, change as the rollout goes on.
	lasting := stage.Filter().Names()
	for _, pool := range cluster.Pools {
		subject := cluster.SubjectOf(pool)
		row := listed.row(subject)
		isFilteredOut := row != nil && (lasting.Spares(row) || (!whole && !lasting.Keeps(row)))
		isSelected := !isFilteredOut && (whole || namesPool(stage, subject.Ref)) && !isExcluded(stage, cluster.Ref, subject.Ref)
		if (!isSelected || (row != nil && row.Ref != subject.Ref)) && !view.spares(subject.Ref) {
			return subject.Ref
		}
	}
	return ""
}

// subjectsOf lists what a stage upgrades: its pools and its control planes.
func subjectsOf(stage state.Stage) (subjects []model.Pool) {
	for _, cluster := range stage.Clusters {
		for _, pool := range cluster.Pools {
			subjects = append(subjects, cluster.SubjectOf(pool))
		}
		if cluster.ControlPlane {
			subjects = append(subjects, cluster.Subject())
		}
	}
	return subjects
}

func (r *Rollout) hasControlPlanes(source string) bool {
	return r.Backend.Engine(source).Source().HasControlPlanes()
}
