// Package rollouts has the wizard that makes a rollout from marked pools and clusters, and the page that follows one.
package rollouts

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/words"
)

var (
	soakChoices     = []time.Duration{0, time.Minute, 10 * time.Minute, time.Hour, 4 * time.Hour, 24 * time.Hour}
	parallelChoices = []int{1, 2, 4, 8}
)

// draft is what the wizard's first steps gather.
type draft struct {
	target model.Target
	marks  []page.Mark
	// stageOf indexes stages, for each mark.
	stageOf []int
	stages  []gates
}

// gates are a stage's settings. The numbers index the choices.
type gates struct {
	soak, parallel int
	approval       bool
}

// newDraft makes the first mark a canary, after which the others wait for a soak and an approval.
func newDraft(marks []page.Mark) *draft {
	d := &draft{marks: marks, stageOf: make([]int, len(marks)), stages: make([]gates, len(marks))}
	for i := 1; i < len(marks); i++ {
		d.stageOf[i], d.stages[i].approval = 1, true
		d.stages[0].soak = slices.Index(soakChoices, 10*time.Minute)
	}
	return d
}

// usedStages leaves out those without a mark.
func (d *draft) usedStages() []int { return slices.Compact(slices.Sorted(slices.Values(d.stageOf))) }

func (d *draft) stageName(stage int) string {
	return fmt.Sprint("wave-", slices.Index(d.usedStages(), stage)+1)
}

// file has a new name each time, since a finished rollout of the same name would do nothing.
func (d *draft) file(now time.Time) *spec.File {
	name := now.Format("rollout-20060102-150405")
	file := &spec.File{Version: spec.FormatVersion, Name: name, To: d.target.Version, Image: d.target.Image}
	for _, index := range d.usedStages() {
		chosen := d.stages[index]
		stage := spec.Stage{Name: d.stageName(index), Approval: chosen.approval, Soak: config.Duration(soakChoices[chosen.soak])}
		if chosen.parallel > 0 {
			stage.Parallel = parallelChoices[chosen.parallel]
		}
		for i, mark := range d.marks {
			if d.stageOf[i] == index {
				d.addMark(&stage, mark, index)
			}
		}
		file.Stages = append(file.Stages, stage)
	}
	return file
}

// addMark leaves out of a cluster those of its pools that were marked for another stage.
func (d *draft) addMark(stage *spec.Stage, mark page.Mark, index int) {
	if mark.Pool != "" {
		stage.Pools = append(stage.Pools, spec.Literal(mark.Ref()))
		return
	}
	stage.Clusters = append(stage.Clusters, spec.Literal(mark.Ref()))
	for i, other := range d.marks {
		if other.Cluster == mark.Cluster && other.Pool != "" && d.stageOf[i] != index {
			stage.Exclude = append(stage.Exclude, spec.Literal(other.Ref()))
		}
	}
}

// targetsFor lists the minor versions that some marked member has yet to reach, and the newest image if one is out.
func targetsFor(ctx *page.Context) (targets []model.Target) {
	var versions []model.Version
	hasNewerImage := false
	for _, row := range ctx.Snapshot.Rows {
		if !ctx.IsMarked(row) {
			continue
		}
		hasNewerImage = hasNewerImage || row.NewerImage != ""
		ahead := 0
		if slices.Contains(ctx.Marks, page.Mark{Cluster: words.ClusterRef(row)}) {
			ahead = minorsOnOffer(ctx.Snapshot.ClusterOf(row))
		}
		for step := 1; row.Version.Valid() && step <= row.Version.MinorsBehind(row.Cluster.Version)+ahead; step++ {
			versions = append(versions, row.Version.PlusMinors(step))
		}
	}
	slices.SortFunc(versions, func(a, b model.Version) int { return cmp.Or(a.Compare(b), cmp.Compare(a, b)) })
	for _, version := range slices.Compact(versions) {
		targets = append(targets, model.Target{Version: version})
	}
	if hasNewerImage {
		targets = append(targets, model.Target{Image: model.LatestImage})
	}
	return targets
}

// minorsOnOffer is how far the cloud says that a control plane can go. Until it has answered, the plan judges one step.
func minorsOnOffer(cluster *fleet.Cluster) int {
	if !cluster.Lifecycle.NextKnown {
		return 1
	}
	return cluster.Version.MinorsBehind(cluster.Lifecycle.Newest)
}
