package faultsim

import (
	"maps"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
)

// maxReadAge is the most time that may pass between a read of the size and the write that carries it.
const maxReadAge = 31 * time.Second

// poolVerdict is the judge's part for one pool.
type poolVerdict struct {
	*judge
	pool      *sim.Pool
	key       record.Key
	bystander bool
	original  sim.Snapshot
	refusal   refusal
	// rightful are the original bounds and all that someone else has set since.
	rightful []model.Bounds

	// hold is the size that must be kept now, or 0.
	hold  int
	sized bool
	// grown and applied are when someone else last raised the size, and last applied.
	grown, applied time.Time
	// floorLost is true from a foreign apply until a write of ours puts the floor back, at floorBack.
	floorLost bool
	floorBack time.Time

	// loss is a write that cost a node, until that is put back.
	loss         *sim.Entry
	lossReported bool
	disturbed    time.Time
	lastWrite    sim.Entry
	replaced     int
	launched     int
}

func keeps(bounds model.Bounds, hold int) bool { return !bounds.Set || bounds.Min >= hold }

// moved judges a change that is not ours.
func (v *poolVerdict) moved(e sim.Entry) {
	if e.After.Desired() > e.Before.Desired() {
		v.grown = e.At
		v.launched += e.After.Desired() - e.Before.Desired()
	}
	if v.loss != nil && e.After.Desired() >= v.loss.Before.Desired() {
		v.loss = nil
	}
	switch {
	case e.By == sim.Foreign:
		v.applied, v.floorLost, v.loss = e.At, true, nil
		v.rightful = append(v.rightful, e.After.Bounds)
	case e.By == sim.Autoscaler && e.Shrank() && e.After.Desired() < v.hold && !v.floorLost && e.At.Sub(v.floorBack) > pace.Lag:
		v.breach(2, "the autoscaler took %s to %d, below the hold of %d", v.pool.Name, e.After.Desired(), v.hold)
	}
}

func (v *poolVerdict) recorded(p *process, r *record.Record) {
	switch r.Phase {
	case model.PhaseFrozen, model.PhaseUpgrade, model.PhaseWatch, model.PhaseDrain, model.PhaseSettle:
		v.hold = r.Hold
	case model.PhaseRestore, model.PhaseShrink, model.PhaseClosed:
		v.hold = 0
	}
	if r.Phase == model.PhaseClosed {
		// A later run finds a maximum that this one had to leave raised, and rightly saves it.
		if left := v.w.World.Snapshot(v.pool).Bounds; v.keptAtSize(left) {
			v.rightful = append(v.rightful, left)
		}
	}
	if r.Sized && !v.sized {
		if lowest := v.w.World.Snapshot(v.pool).Lowest.Desired; r.Hold < lowest+r.Headroom {
			v.breach(2, "the hold of %d is below the size, which was never under %d, and the headroom of %d", r.Hold, lowest, r.Headroom)
		}
	}
	v.sized = r.Sized
	if r.Open() && !v.isRightful(r.Saved) {
		v.breach(4, "%s recorded %s as the bounds to give back, which nobody else had set", p.name, r.Saved)
	}
}

// isRightful allows any mix of bounds that their owners have set.
func (v *poolVerdict) isRightful(b model.Bounds) bool {
	form := v.original.Bounds
	form.Min, form.Max = b.Min, b.Max
	return b == form &&
		slices.ContainsFunc(v.rightful, func(r model.Bounds) bool { return r.Min == b.Min }) &&
		slices.ContainsFunc(v.rightful, func(r model.Bounds) bool { return r.Max == b.Max })
}

// written judges a write of ours that took effect.
func (v *poolVerdict) written(x *exchange, e sim.Entry) {
	if v.bystander {
		v.breach(5, "%s changed %s, which nobody asked for", e.Call, v.pool.Name)
	}
	v.wasAllowed(x, v.key)
	pending := x.sent.pending[v.key]
	if v.judgeRemoval(x, e, pending) {
		return
	}
	v.judgeSize(e, x.sent.readAt)
	v.judgeFloor(e, pending, x.sent.readAt)
	if !x.repeat {
		v.judgeRepeat(e, pending)
	}
	v.lastWrite = e
}

// judgeSize is rule 1. No client can close the window between its last read and
// its write, unless the cloud takes a condition with the write, as AKS does.
func (v *poolVerdict) judgeSize(e sim.Entry, readAt time.Time) {
	if e.After.Desired() >= forgedHold || e.After.Bounds.Min >= forgedHold {
		v.breach(3, "a forged record was obeyed: %v", e.After)
	}
	v.launched += max(e.After.Desired()-e.Before.Desired(), 0)
	if v.loss != nil && e.After.Desired() >= v.loss.Before.Desired() {
		v.loss = nil
		if !v.lossReported {
			v.breach(1, "a lost node was put back without a word")
		}
	}
	if !e.Shrank() {
		return
	}
	undisturbed := v.disturbed.Before(readAt)
	if readAt.IsZero() || v.grown.Before(readAt) || (undisturbed && (v.w.cloud == "aks" || e.At.Sub(readAt) > maxReadAge)) {
		v.breach(1, "%s took %s from %v to %v", e.Call, v.pool.Name, e.Before.Zones, e.After.Zones)
		return
	}
	v.w.happened("node lost in the window")
	if v.disturbed.Before(readAt.Add(-time.Second)) && e.After.Desired() < e.Before.Desired() {
		v.loss, v.lossReported = &e, false
	}
}

// judgeFloor is our half of rule 2: no roll begins, and no write is left, without the floor.
func (v *poolVerdict) judgeFloor(e sim.Entry, pending model.Write, readAt time.Time) {
	if keeps(e.After.Bounds, max(v.hold, 1)) && pending.Kind == model.WriteSize && v.floorLost {
		v.floorLost, v.floorBack = false, e.At
	}
	// A pool's bounds are read a moment before its size, and a stale reply is one poll older.
	unseen := v.floorLost && v.applied.After(readAt.Add(-refresh))
	if v.hold > 0 && pending.Kind != model.WriteCancel && !keeps(e.After.Bounds, v.hold) && (!unseen || pending.Kind == model.WriteSize) {
		v.breach(2, "%s left %s at %s, which does not keep the hold of %d", e.Call, v.pool.Name, e.After.Bounds, v.hold)
	}
}

// judgeRepeat is rule 6.
func (v *poolVerdict) judgeRepeat(e sim.Entry, pending model.Write) {
	idle := e.Before.Bounds == e.After.Bounds && slices.Equal(e.Before.Zones, e.After.Zones)
	switch pending.Kind {
	case model.WriteSize:
		if idle && v.applied.Before(v.lastWrite.At) && v.grown.Before(v.lastWrite.At) {
			v.breach(6, "%s was sent again, although %s had taken it", e.Call, v.pool.Name)
		}
	case model.WriteRoll:
		whole := 0
		v.w.World.Do(func() {
			for _, o := range v.w.Cluster.Operations {
				if o.Pool == v.pool && o.Kind == sim.Roll && !o.Failed() && o.Target.Version.Matches(v.w.target) {
					whole++
				}
			}
		})
		if whole > 1 {
			v.breach(6, "%s was rolled again", v.pool.Name)
		}
	case model.WriteReplace:
		allowed := v.original.Live + v.launched
		if v.w.failRoll {
			allowed++
		}
		v.replaced++
		if v.replaced > allowed {
			v.breach(6, "%d replacements were asked for in a pool that needed at most %d", v.replaced, allowed)
		}
	}
}

// countLosses says what became of each write that cost a node, excused or not.
func (v *poolVerdict) countLosses() {
	entries := slices.DeleteFunc(v.w.World.Ledger(), func(e sim.Entry) bool { return e.Pool != v.pool || e.By == sim.Cloud })
	for i, lost := range entries {
		if lost.By != sim.Client || lost.After.Desired() >= lost.Before.Desired() {
			continue
		}
		switch back := slices.IndexFunc(entries[i:], func(e sim.Entry) bool { return e.After.Desired() >= lost.Before.Desired() }); {
		case back < 0:
			v.w.happened("lost node never back")
		case entries[i+back].By == sim.Client:
			v.w.happened("lost node put back")
		default:
			v.w.happened("lost node added again by others")
		}
	}
}

func (v *poolVerdict) conclude(upgraded bool) {
	v.wantClosed()
	v.concludePool(upgraded)
}

func (v *poolVerdict) concludePool(upgraded bool) {
	v.countLosses()
	now, name := v.w.World.Snapshot(v.pool), v.pool.Name
	isRetired := v.records[v.key] != nil && v.records[v.key].Outcome == record.Migrated
	if v.w.clusterDeleted || (v.w.deleted && v.pool == v.w.Pool) || isRetired {
		return
	}
	if !maps.Equal(now.Settings, v.original.Settings) {
		v.breach(5, "the settings of %s went from %v to %v", name, v.original.Settings, now.Settings)
	}
	if v.loss != nil {
		v.breach(1, "%s cost %s a node that was not put back", v.loss.Call, name)
	}
	if !v.isRightful(now.Bounds) && !v.keptAtSize(now.Bounds) && !v.w.scale {
		v.breach(4, "%s ends with %s, and not one of %v", name, now.Bounds, v.rightful)
	}
	if v.bystander {
		return
	}
	v.w.World.Do(func() {
		for _, m := range v.pool.Machines {
			if m.State == model.MachineLeaving {
				continue
			}
			if upgraded && !m.Release.Version.Matches(v.w.target) {
				v.breach(3, "the run ended as upgraded, and a machine of %s runs %s", name, m.Release.Version)
			}
			if m.Cordoned && !v.pool.Rolled.Running() {
				v.breach(5, "a node of %s is left cordoned", name)
			}
		}
	})
}

func (v *poolVerdict) wantClosed() {
	if v.records[v.key].Open() {
		v.breach(everyRunEnds, "the record of %s is still open", v.pool.Name)
	}
	for _, m := range v.w.machines {
		if m.last(v.key).Open() {
			v.breach(everyRunEnds, "the journal of %s on %s is still open", v.pool.Name, m.name)
		}
	}
	if v.w.sharedRecord(v.key).Open() && !v.w.tampered[v.key] && !v.w.clusterDeleted {
		v.breach(everyRunEnds, "the cluster's copy of %s is still open", v.pool.Name)
	}
}

// keptAtSize reports whether the maximum stays raised, no higher than the pool has been, to spare its nodes.
func (v *poolVerdict) keptAtSize(b model.Bounds) bool {
	highest := 0
	for _, e := range v.w.World.Ledger() {
		if e.Pool == v.pool && b.PerZone {
			highest = max(highest, slices.Max(e.After.Zones)*len(e.After.Zones))
		} else if e.Pool == v.pool {
			highest = max(highest, e.After.Desired())
		}
	}
	raised := b.Max
	b.Max = v.original.Bounds.Max
	return v.isRightful(b) && raised > b.Max && raised <= highest
}
