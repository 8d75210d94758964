package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/filter"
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
	if err := r.refuseSilentSources(view.Snapshot); err != nil {
		return err
	}
	view.State = &state.State{Version: state.FormatVersion, Name: r.File.Name, Target: r.File.Target()}
	stageOf, pools := map[string]string{}, 0
	for _, stage := range r.File.Stages {
		members, err := r.selectStage(view, stage)
		if err != nil {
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
	return nil
}

// refsOf lists what a stage upgrades: its control planes and its pools.
func refsOf(stage state.Stage) (refs []string) {
	for _, cluster := range stage.Clusters {
		for _, pool := range cluster.Pools {
			refs = append(refs, cluster.SubjectOf(pool).Ref)
		}
		if cluster.ControlPlane {
			refs = append(refs, cluster.Ref)
		}
	}
	return refs
}

func (r *Rollout) selectStage(view *View, stage spec.Stage) (state.Stage, error) {
	members, where := state.Stage{Name: stage.Name}, filter.Parse(stage.Where)
	// Only these rows have Terraform's verdict, which a filter may ask for.
	kept := map[string]bool{}
	for _, row := range view.Snapshot.Rows {
		kept[row.Ref] = where.Keeps(row)
	}
	for _, cluster := range view.Snapshot.Clusters {
		rows := cluster.Rows[:cluster.CloudPools]
		whole := spec.Matches(stage.Clusters, cluster.Ref) && slices.ContainsFunc(rows, func(row *model.Row) bool { return kept[row.Ref] })
		member := state.Cluster{
			Ref: cluster.Ref, Source: cluster.Source, Cloud: cluster.Cloud, Identity: cluster.Cluster,
			ControlPlane: whole && r.File.To != "",
		}
		for _, row := range rows {
			if isExcluded(stage, cluster.Ref, row.Ref) || (!whole && (!kept[row.Ref] || !namesPool(stage, row.Ref))) {
				continue
			}
			if why := r.whyNotUpgradable(row); why != "" {
				view.Warnings = append(view.Warnings, fmt.Sprintf("%s is left out: %s", row.Ref, why))
				continue
			}
			member.Pools = append(member.Pools, state.Pool{ID: row.ID, Name: row.Name, Image: row.Image})
		}
		slices.SortFunc(member.Pools, func(a, b state.Pool) int { return strings.Compare(a.Name, b.Name) })
		if len(member.Pools) > 0 {
			members.Clusters = append(members.Clusters, member)
		}
		if !member.ControlPlane || len(member.Pools) == 0 {
			view.Warnings = append(view.Warnings, nodePoolsLeftOut(stage, cluster, kept)...)
		}
	}
	return members, r.refuseIdleSelectors(view, stage, members)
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

// refuseIdleSelectors takes a glob that matches nothing for a typing mistake. In `exclude`, that would upgrade what was to be spared.
func (r *Rollout) refuseIdleSelectors(view *View, stage spec.Stage, members state.Stage) error {
	var pools, clusters []string
	for _, cluster := range view.Snapshot.Clusters {
		clusters = append(clusters, cluster.Ref)
	}
	for _, row := range view.Snapshot.Rows {
		pools = append(pools, row.Ref)
	}
	selectors := []struct {
		key         string
		globs, refs []string
	}{
		{"pools", stage.Pools, pools}, {"clusters", stage.Clusters, clusters}, {"exclude", stage.Exclude, slices.Concat(pools, clusters)},
	}
	for _, selector := range selectors {
		for _, glob := range selector.globs {
			if !slices.ContainsFunc(selector.refs, func(ref string) bool { return spec.Matches([]string{glob}, ref) }) {
				advice := model.Suggest(glob, selector.refs, "`poolguard status` lists the refs")
				return r.File.Mistakef(stage, "%s: %q matches nothing; %s", selector.key, glob, advice)
			}
		}
	}
	if len(members.Clusters) > 0 {
		return nil
	}
	advice := "check `where` and `exclude`"
	if len(view.Warnings) > 0 {
		advice = view.Warnings[len(view.Warnings)-1]
	}
	return r.File.Mistakef(stage, "it matches nothing that can be upgraded; %s", advice)
}

// refuseSilentSources keeps a rollout from starting without the pools of a source that did not answer.
func (r *Rollout) refuseSilentSources(snapshot *fleet.Snapshot) error {
	for _, source := range snapshot.Sources {
		if source.OK() || r.Backend.Engine(source.Name).Cloud == nil {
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
	if !filter.Parse(stage.Where).Only("source", "cloud").Keeps(&model.Row{Pool: of}) {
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
			if ref := strayMember(view, stage, cluster, listed); ref != "" && !view.State.IsSkipped(ref) {
				return r.File.Mistakef(stage, "the rollout began with %s, which this stage does not select here; "+
					"restore the file and the source's name, or give the rollout a new `name`", ref)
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
	lasting := filter.Parse(stage.Where).Only("source", "cloud", "cluster", "region", "label")
	for _, pool := range cluster.Pools {
		subject := cluster.SubjectOf(pool)
		row := listed.row(subject)
		misnamed := row != nil && (row.Ref != subject.Ref || !lasting.Keeps(row))
		if misnamed || (!whole && !namesPool(stage, subject.Ref)) || isExcluded(stage, cluster.Ref, subject.Ref) {
			return subject.Ref
		}
	}
	return ""
}

// fleetIndex finds members in a snapshot by their ids.
type fleetIndex struct {
	clusters map[[2]string]*fleet.Cluster
	rows     map[[2]string]*model.Row
}

func indexFleet(snapshot *fleet.Snapshot) fleetIndex {
	index := fleetIndex{clusters: map[[2]string]*fleet.Cluster{}, rows: map[[2]string]*model.Row{}}
	for _, cluster := range snapshot.Clusters {
		index.clusters[[2]string{cluster.Source, string(cluster.ID)}] = cluster
	}
	for _, row := range snapshot.Rows {
		index.rows[[2]string{row.Source, string(row.ID)}] = row
	}
	return index
}

func (f fleetIndex) cluster(member state.Cluster) *fleet.Cluster {
	return f.clusters[[2]string{member.Source, string(member.Identity.ID)}]
}

func (f fleetIndex) row(member model.Pool) *model.Row {
	return f.rows[[2]string{member.Source, string(member.ID)}]
}

// withOwnContext names a member's management cluster as this machine's kubeconfig does.
func (f fleetIndex) withOwnContext(member state.Cluster) state.Cluster {
	if listed := f.cluster(member); listed != nil {
		member.Identity.Management = listed.Management
	}
	return member
}
