package capi

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/kube/kubeobject"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// scanInterval is the autoscaler's default.
const scanInterval = 10 * time.Second

// Capabilities implements clouds.PoolWriter.
func (c *client) Capabilities(pool model.Pool) clouds.Capabilities {
	hasTopology := pool.TopologyName != ""
	return clouds.Capabilities{
		SetDesired: true, Settle: scanInterval, WriteDuringRoll: true, Cancel: true, MachineTemplates: !hasTopology,
		SizeIsSeparate: hasTopology, // the bounds are in the Cluster, and the size is not
		Roll:           rollOf(pool),
		Rollback:       rollbackOf(pool),
		RollNote:       "Cluster API replaces the Machines by the MachineDeployment's strategy. By default a drain has no time limit.",
		RemovalNote:    "The Machine is marked with cluster.x-k8s.io/delete-machine, and the replicas fall by one.",
		NoRollAdvice: "`clusterctl describe cluster` says what Cluster API waits for. The roll may still begin later, " +
			"so resume rather than abort.",
	}
}

func rollOf(pool model.Pool) model.Roll {
	size := pool.CurrentSize()
	surge := pool.MaxSurge.Of(size, 1)
	return model.Roll{Surge: surge, AtOnce: max(surge+pool.MaxUnavailable.Of(size, 0), 1), DrainEnd: model.DrainWaits}
}

// BoundsFor implements clouds.PoolWriter.
func (c *client) BoundsFor(_ model.Pool, minimum, maximum int) model.Bounds {
	return model.Bounds{Set: true, Min: minimum, Max: maximum}
}

// Describe implements clouds.PoolWriter.
func (c *client) Describe(pool model.Pool, write model.Write) (string, error) {
	return cloudkit.Planner(c.plan).Describe(pool, write)
}

// Send implements clouds.PoolWriter.
func (c *client) Send(ctx context.Context, pool model.Pool, write model.Write) error {
	return cloudkit.Planner(c.plan).Send(ctx, pool, write, false)
}

// change is a patch to the MachineDeployment, to its entry in the Cluster's topology, or to both.
type change struct {
	toTopology bool
	// toBoth is for a pool that awaits its topology: the autoscaler obeys the MachineDeployment now, and the entry later.
	toBoth   bool
	words    []string
	bounds   *model.Bounds
	replicas model.Count
	// deleteFirst is the id of the Machine that a scale-down is to take.
	deleteFirst string
	// The others are left alone if they are zero.
	version, template       string
	pause, unpause, release bool
}

func (c *client) plan(pool model.Pool, write model.Write) (cloudkit.Request, error) {
	wanted, err := changeFor(pool, write)
	if err != nil {
		return cloudkit.Request{}, err
	}
	call := "PATCH " + machineDeployments + "/" + pool.Name
	if wanted.toTopology {
		call = fmt.Sprintf("PATCH %s/%s, topology entry %s", clusters, pool.Cluster.Name, pool.TopologyName)
	}
	if wanted.toBoth {
		call += ", and " + machineDeployments + "/" + pool.Name
	}
	send := func(ctx context.Context) error { return c.explain("change "+pool.Name, c.send(ctx, pool, wanted)) }
	return cloudkit.Request{Line: call + ": " + cmp.Or(strings.Join(wanted.words, ", "), "no change"), Send: send}, nil
}

func changeFor(pool model.Pool, write model.Write) (change, error) {
	switch write.Kind {
	case model.WriteSize:
		return resize(pool, write)
	case model.WriteRoll:
		return roll(pool, write.Target)
	case model.WriteRemove:
		wanted, err := resize(pool, model.Write{Bounds: boundsOf(pool), Desired: write.Desired})
		wanted.deleteFirst = write.Machine
		wanted.words = append(wanted.words, "after marking the Machine of "+write.Node+" with "+deleteAnnotation)
		return wanted, err
	case model.WriteCancel:
		return change{pause: true, words: []string{"paused true"}}, nil
	case model.WriteControlPlane:
		return change{}, cloudkit.Unsupported("poolguard does not upgrade the control planes of Cluster API")
	}
	return change{}, cloudkit.Unsupported("Cluster API replaces its Machines itself")
}

func resize(pool model.Pool, write model.Write) (wanted change, err error) {
	if err := cloudkit.CheckSize(write.Bounds, write.Desired); err != nil {
		return change{}, err
	}
	if write.Bounds == (model.Bounds{Set: true}) {
		return change{}, cloudkit.Rejected("the autoscaler takes no maximum of 0: use 1 or more")
	}
	movesBounds := !pool.HasBounds(write.Bounds) || !write.Desired.IsKnown()
	wanted.toTopology = pool.TopologyName != "" && (movesBounds || !write.Bounds.Set)
	wanted.toBoth = wanted.toTopology && pool.AwaitsTopology
	if movesBounds {
		wanted.bounds, wanted.words = &write.Bounds, []string{"autoscaler annotations " + write.Bounds.String()}
	}
	switch {
	case wanted.toTopology && write.Bounds.Set: // an entry may not have both
	case wanted.toTopology:
		wanted.replicas = cmp.Or(write.Desired, pool.Desired)
	default:
		wanted.replicas = write.Desired
	}
	if wanted.replicas.IsKnown() {
		wanted.words = append(wanted.words, "replicas "+wanted.replicas.String())
	}
	return wanted, nil
}

func roll(pool model.Pool, target model.Target) (wanted change, err error) {
	switch {
	case target.Image != "" || target.TemplateVersion != "":
		return change{}, cloudkit.Unsupported("the image is part of the machine template: name a new one with --machine-template")
	case target.MachineTemplate != "" && pool.TopologyName != "":
		return change{}, cloudkit.Unsupported("its ClusterClass makes its machine template: change the class, or a variable of the Cluster")
	case target.Version != "" && len(target.Version.Parts()) < 3:
		return change{}, cloudkit.Rejected("Cluster API needs a whole version such as 1.33.4, not %q", target.Version)
	case pool.TopologyName != "" && (!pool.Paused || pool.Version != target.Version):
		return change{toTopology: true, release: true, words: []string{"remove the annotation " + deferAnnotation}}, nil
	}
	if target.Version != "" && pool.TopologyName == "" {
		wanted.version = "v" + string(target.Version)
		wanted.words = append(wanted.words, "version "+wanted.version)
	}
	if target.MachineTemplate != "" {
		wanted.template = target.MachineTemplate
		wanted.words = append(wanted.words, "machine template "+wanted.template)
	}
	if pool.Paused {
		wanted.unpause = true
		wanted.words = append(wanted.words, "paused false")
	}
	return wanted, nil
}

// send reads the objects once more for their resourceVersions, so that the patch fails if the autoscaler moves first.
func (c *client) send(ctx context.Context, pool model.Pool, wanted change) error {
	read, err := c.read(ctx, pool)
	if err != nil {
		return err
	}
	now := read.pool
	isSame := now.Sizes() == pool.Sizes() && now.Paused == pool.Paused && now.TopologyName == pool.TopologyName &&
		now.AwaitsTopology == pool.AwaitsTopology
	if !wanted.pause && (!isSame || now.State == model.StateBusy) {
		return cloudkit.Changed(pool)
	}
	if wanted.deleteFirst != "" {
		if err := read.markForDeletion(ctx, wanted.deleteFirst); err != nil {
			return err
		}
	}
	if !wanted.toTopology {
		return read.patchDeployment(ctx, wanted)
	}
	entry, index := read.owner.entry(pool.TopologyName)
	if index < 0 {
		return cloudkit.Changed(pool)
	}
	if wanted.release && !entry.has(deferAnnotation) {
		// It is no proof of success: the read may have been incomplete.
		return transport.Errorf(transport.Busy, "its upgrade is not deferred, and Cluster API has not begun it")
	}
	if read.isUnreconciled() {
		return cloudkit.Rejected("Cluster API is paused for it, so a change to the topology would not take effect")
	}
	if wanted.release && read.trailsTopology() {
		wanted = wanted.keeping(now)
	}
	return read.patchTopology(ctx, wanted, read.entryPatch(entry, index, wanted))
}

// keeping makes a release give the entry the pool's present size or bounds, so that the topology undoes no freeze.
func (c change) keeping(pool model.Pool) change {
	bounds, _ := pool.Bounds()
	c.bounds = &bounds
	if !bounds.Set {
		c.replicas = pool.Desired
	}
	return c
}

func (r reading) patchDeployment(ctx context.Context, wanted change) error {
	return r.api.Patch(ctx, r.resource(machineDeployments).In(r.pool.Cluster.Project), r.group.Name, deploymentPatch(r.group, wanted))
}

// patchTopology orders two patches so that a process may die between them. A pool shows the MachineDeployment's bounds,
// so that one is frozen first, and thawed last.
func (r reading) patchTopology(ctx context.Context, wanted change, edits kubeobject.Patch) error {
	patchCluster := func(patch kubeobject.Patch) error {
		return r.api.Patch(ctx, r.resource(clusters).In(r.pool.Cluster.Project), r.owner.Name, patch)
	}
	raisesMinimum := wanted.bounds != nil && wanted.bounds.Set && r.pool.Min.Or(0) < wanted.bounds.Min
	if wanted.toBoth && raisesMinimum {
		if err := r.patchDeployment(ctx, wanted); err != nil {
			return err
		}
		return patchCluster(edits) // without a resourceVersion, since nothing would repeat it after a conflict
	}
	err := patchCluster(append(kubeobject.PatchOf(r.owner.Object), edits...))
	if err != nil || !wanted.toBoth {
		return err
	}
	return r.patchDeployment(ctx, wanted)
}

func deploymentPatch(group machineGroup, wanted change) kubeobject.Patch {
	patch := kubeobject.PatchOf(group.Object)
	if wanted.bounds != nil {
		setBounds(&patch, "/metadata/annotations", group.Annotations, *wanted.bounds)
	}
	if replicas, isSet := wanted.replicas.Get(); isSet {
		patch.Set("/spec/replicas", replicas)
	}
	if wanted.version != "" {
		patch.Set("/spec/template/spec/version", wanted.version)
	}
	if wanted.template != "" {
		patch.Set("/spec/template/spec/infrastructureRef/name", wanted.template)
	}
	if wanted.pause {
		patch.Set("/spec/paused", true)
	}
	if wanted.unpause {
		patch.Remove("/spec/paused")
	}
	return patch
}

func (r reading) entryPatch(entry topologyEntry, index int, wanted change) kubeobject.Patch {
	patch, at := kubeobject.Patch{}, fmt.Sprint("/spec/topology/workers/machineDeployments/", index)
	patch.Test(at+"/name", entry.Name)
	annotations := at + "/metadata/annotations"
	if wanted.release {
		patch.Remove(kubeobject.KeyPath(annotations, deferAnnotation))
	}
	if wanted.bounds != nil {
		if entry.Metadata == nil && wanted.bounds.Set {
			patch.Create(at + "/metadata")
		}
		r.setEntryBounds(&patch, annotations, entry, *wanted.bounds)
		if wanted.bounds.Set && entry.Replicas != nil {
			patch.Remove(at + "/replicas")
		}
	}
	if replicas, isSet := wanted.replicas.Get(); isSet {
		patch.Set(at+"/replicas", replicas)
	}
	return patch
}

// setEntryBounds hands bounds that came from the class back to it, so that later changes of the class still reach the pool.
func (r reading) setEntryBounds(patch *kubeobject.Patch, path string, entry topologyEntry, bounds model.Bounds) {
	mark := kubeobject.KeyPath(path, classBoundsAnnotation)
	if bounds.Set && entry.annotations()[classBoundsAnnotation] == bounds.String() {
		setBounds(patch, path, entry.annotations(), model.Bounds{})
		patch.Remove(mark)
		return
	}
	setBounds(patch, path, entry.annotations(), bounds)
	now, _ := r.pool.Bounds()
	isFromClass := !entry.has(minSizeAnnotation) && !entry.has(maxSizeAnnotation) && !r.trailsTopology() &&
		r.group.IsOwnedBy(topologyManager, kubeobject.Field{"metadata", "annotations", maxSizeAnnotation})
	if bounds.Set && now.Set && isFromClass {
		patch.Set(mark, now.String())
	}
}

func setBounds(patch *kubeobject.Patch, path string, annotations map[string]string, bounds model.Bounds) {
	minimum, maximum := kubeobject.KeyPath(path, minSizeAnnotation), kubeobject.KeyPath(path, maxSizeAnnotation)
	if !bounds.Set {
		if annotations[maxSizeAnnotation] == "" {
			return
		}
		patch.Remove(maximum)
		if annotations[minSizeAnnotation] != "" {
			patch.Remove(minimum)
		}
		return
	}
	if annotations == nil {
		patch.Create(path)
	}
	patch.Set(minimum, strconv.Itoa(bounds.Min))
	patch.Set(maximum, strconv.Itoa(bounds.Max))
}
