package sim

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// PoolSpec describes a new pool.
type PoolSpec struct {
	Name string
	// Version defaults to the cluster's, and Image to that version's newest.
	Version            model.Version
	Image, MachineType string
	// Sizes holds the size of each zone; there are at most three.
	Sizes []int
	// Min and Max are totals. With a Max of zero the pool has a fixed size.
	Min, Max int
	// PodMilliCPU is what each of its application pods requests, or zero for a modest default.
	PodMilliCPU int
	// TotalBounds asks for the total form where a cloud has two.
	TotalBounds bool
	// Labels, if set, make these nodes that the cloud's API does not know.
	Labels map[string]string
}

// Zone is one zone's share of a pool.
type Zone struct {
	Name    string
	Desired int
	// Surge is the extra nodes that a roll has added on top.
	Surge int
}

// Pool is a set of like machines.
type Pool struct {
	Cluster           *Cluster
	ID, Name          string
	MachineType       string
	Labels            map[string]string
	Release           Release
	Bounds            model.Bounds
	Zones             []Zone
	Machines          []*Machine
	Operation, Rolled *Operation // the newest of any kind, and the newest roll
	// NodePool is set on a pool of Karpenter's.
	NodePool *NodePool
	// Revision rises with every change, for etags.
	Revision int
	// CopiedSize is a cloud's second record of the size, which can be out of date.
	CopiedSize int
	// StockOut is why no machine can be added, if so.
	StockOut string
	// Parked holds the machines that a scale-down has stopped. Their Nodes are still registered.
	Parked []*Machine
	// Stopped means that the pool keeps its size but runs no machine.
	Stopped bool
	// NoRefill means that a deleted machine is not replaced.
	NoRefill bool
	// FollowsControlPlane means that the pool has no version of its own: a new
	// machine gets the control plane's.
	FollowsControlPlane bool
	// DrainBlocked means that the pool's disruption budget allows no eviction.
	DrainBlocked bool
	// PodMilliCPU is that of the spec.
	PodMilliCPU int
	// PodsRefuseEviction means that its application pods are annotated as not safe to evict.
	PodsRefuseEviction bool
	// CrashingPods is how many pods of the pool's Deployment are not available.
	CrashingPods int
	// DemandOnceWritten, if known, becomes the demand at the first write.
	DemandOnceWritten model.Count

	// settings is shared between pools until one of them changes it.
	settings      map[string]string
	demand        model.Count
	seenBounds    model.Bounds
	scanDue       bool
	failRollAfter model.Count
	lowest        Lows
	past          []SizeChange
}

// Release is what a machine was built from.
type Release struct {
	Version         model.Version
	Image, Template string
}

// AddPool returns a new pool whose machines are all running.
func (c *Cluster) AddPool(spec PoolSpec) *Pool {
	traits := c.Account.Traits
	p := &Pool{
		Cluster: c, ID: UUID(c.World.random.Uint64()), Name: spec.Name, Labels: spec.Labels, PodMilliCPU: spec.PodMilliCPU,
		MachineType: cmp.Or(spec.MachineType, traits.MachineType),
		Release:     Release{Version: cmp.Or(spec.Version, c.Version), Image: spec.Image},
		settings:    traits.Settings,
	}
	if p.Release.Image == "" && traits.LatestImage != nil {
		p.Release.Image = traits.LatestImage(p.Release.Version)
	}
	if spec.Max > 0 {
		perZone := traits.PerZoneBounds && !spec.TotalBounds
		p.Bounds = model.Bounds{Set: true, Min: spec.Min, Max: spec.Max, PerZone: perZone, Policy: traits.Policy}
	}
	for zone, size := range spec.Sizes {
		p.Zones = append(p.Zones, Zone{Name: traits.Zones[zone], Desired: size})
		for range size {
			m := p.newMachine(zone)
			m.State, m.Registered, m.Ready, m.Revision = model.MachineRunning, true, true, 1
			m.Created = m.Created.Add(-time.Duration(400-min(len(p.Machines), 40)*7) * time.Hour)
		}
	}
	p.CopiedSize = p.Desired()
	p.lowest = Lows{Desired: p.Desired(), Live: p.Live()}
	c.Pools = append(c.Pools, p)
	if traits.Changed != nil && p.Labels == nil {
		traits.Changed(p, Creation)
	}
	p.seenBounds = p.Bounds
	return p
}

// Desired is the size without any surge.
func (p *Pool) Desired() (total int) {
	for _, zone := range p.Zones {
		total += zone.Desired
	}
	return total
}

// Surge is the number of extra nodes that a roll has added.
func (p *Pool) Surge() (total int) {
	for _, zone := range p.Zones {
		total += zone.Surge
	}
	return total
}

// Live counts the machines that run.
func (p *Pool) Live() int {
	return p.Count(func(m *Machine) bool { return m.State == model.MachineRunning })
}

// Count counts the machines for which wanted is true.
func (p *Pool) Count(wanted func(*Machine) bool) (n int) {
	for _, m := range p.Machines {
		if wanted(m) {
			n++
		}
	}
	return n
}

// Busy reports whether an operation runs on the pool or on its control plane.
func (p *Pool) Busy() bool { return p.Operation.Running() || p.Cluster.Upgrade().Running() }

// Settings returns the pool's other fields, ready to be merged into a reply.
func (p *Pool) Settings() Object {
	fields := make(Object, len(p.settings)+12)
	for name, value := range p.settings {
		fields[name] = json.RawMessage(value)
	}
	return fields
}

// Setting returns one of the pool's other fields as JSON, or "".
func (p *Pool) Setting(name string) string { return p.settings[name] }

// SetSetting replaces one of the pool's other fields. An empty value wipes it.
func (p *Pool) SetSetting(name, value string) {
	settings := map[string]string{}
	maps.Copy(settings, p.settings)
	settings[name] = canonical(value)
	if value == "" {
		delete(settings, name)
	}
	if canonical(p.settings[name]) != settings[name] {
		p.settings = settings
	}
}

// canonical makes JSON comparable as text.
func canonical(text string) string {
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	sorted, _ := json.Marshal(value)
	return string(sorted)
}

// SetDesired moves the total size, keeping the zones as even as it can.
func (p *Pool) SetDesired(total int) {
	for p.Desired() < total {
		p.Zones[p.smallestZone()].Desired++
	}
	for p.Desired() > total {
		p.Zones[p.largestZone()].Desired--
	}
}

// SetEveryZone gives all zones the same size.
func (p *Pool) SetEveryZone(size int) {
	for i := range p.Zones {
		p.Zones[i].Desired = size
	}
}

func (p *Pool) smallestZone() int { return slices.Index(p.Zones, slices.MinFunc(p.Zones, bySize)) }
func (p *Pool) largestZone() int  { return slices.Index(p.Zones, slices.MaxFunc(p.Zones, bySize)) }
func bySize(a, b Zone) int        { return a.Desired - b.Desired }
