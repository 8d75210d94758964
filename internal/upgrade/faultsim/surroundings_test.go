package faultsim

import (
	"encoding/json"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
)

// forgedHold is far above any size that a story reaches.
const forgedHold = 60

// stir moves the surroundings until the storm is over.
func (w *world) stir() {
	for wait, stormy := newDice(w.seed, 2).between(time.Microsecond, time.Second), true; stormy; {
		time.Sleep(wait)
		w.locked(func() {
			if w.strikes("demand", w.odds.demand) {
				pool := w.anyPool()
				w.World.SetDemand(pool, oneOf(w.dice, 0, 0, w.World.Snapshot(pool).Desired()+1))
			}
			if w.stormy() && w.dice.chance(w.odds.apply) {
				w.foreignApply()
			}
			if w.stormy() && w.dice.chance(w.odds.outage) {
				w.outage()
			}
			if w.stormy() && w.dice.chance(w.odds.damage) {
				w.tamper()
			}
			if w.stormy() && w.dice.chance(w.odds.loseCopy) {
				w.loseCopy()
			}
			if !w.deleted && w.stormy() && w.dice.chance(w.odds.deletion) {
				w.deleteSubject()
			}
			wait, stormy = w.dice.between(time.Second, 12*time.Second), w.stormy()
		})
	}
}

// mayRace changes the pool at the worst moment: just before a write.
func (w *world) mayRace() bool {
	if !w.strikes("race", w.odds.race) {
		return false
	}
	if w.dice.chance(w.odds.apply) {
		w.foreignApply()
		return true
	}
	pool := w.anyPool()
	more := w.World.Snapshot(pool).Desired() + 1
	w.World.SetDemand(pool, oneOf(w.dice, 0, more, more))
	w.World.Autoscale(pool)
	return true
}

// foreignApply is a pipeline that sends its configured bounds, or new ones, and perhaps its count.
func (w *world) foreignApply() {
	if len(w.nodePools) > 0 && w.dice.chance(0.5) {
		w.addForeignBudget()
		return
	}
	pool := w.anyPool()
	verdict, zones := w.judge.of(pool), len(pool.Zones)
	bounds, size := verdict.original.Bounds, w.World.Snapshot(pool).Desired()
	if bounds.Set && w.dice.chance(0.5) {
		bounds.Max += 5 * zones
	}
	if w.dice.chance(0.5) {
		size = zones
	}
	if bounds.Set {
		size = min(size, bounds.Max)
	}
	if w.World.Apply(pool, &bounds, model.Known(size)) {
		w.happened("foreign apply")
		w.judge.disturb()
	}
}

func (w *world) outage() {
	length := w.dice.between(2*time.Second, 35*time.Second)
	gate := oneOf(w.dice, &w.Account.Gate, oneOf(w.dice, &w.Cluster.Gate, &w.Cluster.Records().Gate))
	set := gate.SetOutage
	switch w.dice.IntN(3) {
	case 0:
		w.happened("outage")
	case 1:
		w.happened("expired login")
		set = gate.ExpireCredentials
	default:
		w.happened("cut off from the cluster")
		for _, p := range w.processes {
			p.cutOffUntil = time.Now().Add(length)
		}
		return
	}
	set(true)
	w.running.Go(func() {
		time.Sleep(length)
		set(false)
		w.locked(func() { w.Cluster.SetOutage(w.Cluster.Down() || w.clusterDeleted) })
	})
}

// tamper damages or forges the cluster's copy of an open record.
func (w *world) tamper() {
	key := record.SubjectOf(w.known.Pools[0]).Key()
	forged := w.sharedRecord(key)
	if !forged.Open() || w.tampered[key] {
		return
	}
	what, cut := "forged record", false
	forged.Seq += 1000
	switch w.dice.IntN(4) {
	case 0:
		what, cut = "damaged record", true
	case 1:
		forged.Pool += "-of-another-cluster"
	case 2:
		forged.Hold, forged.Sized = forgedHold, true
	default:
		forged.Hold, forged.Sized, forged.Saved.Set, forged.Saved.Min, forged.Saved.Max = forgedHold, true, true, forgedHold, forgedHold
	}
	text, _ := json.Marshal(forged)
	if cut {
		text = text[:len(text)/2]
	}
	w.happened(what)
	w.tampered[key] = true
	w.World.Do(func() {
		labels := w.Cluster.Records().ConfigMaps[string(key)].Labels
		data := map[string]string{copyField: string(text)}
		home := w.Cluster.Records()
		home.ConfigMaps[string(key)] = &sim.ConfigMap{Revision: home.NextRevision(), Labels: labels, Data: data}
	})
}

// discardTampered is the operator who deletes a copy that poolguard refused.
func (w *world) discardTampered() {
	for key := range w.tampered {
		w.World.Do(func() { delete(w.Cluster.Records().ConfigMaps, string(key)) })
	}
}

// loseCopy deletes the cluster's copy of a record, or has the cluster refuse it for a while.
func (w *world) loseCopy() {
	if w.dice.chance(0.4) && !w.refusesRecords {
		w.happened("record refused")
		w.refusesRecords = true
		length := w.dice.between(5*time.Second, 2*time.Minute)
		w.running.Go(func() {
			time.Sleep(min(length, max(w.storm-time.Since(w.began), time.Microsecond)))
			w.locked(func() { w.refusesRecords = false })
		})
		return
	}
	key := oneOf(w.dice, w.subjectKey(), w.judge.pools[0].key)
	if w.sharedRecord(key) == nil || w.tampered[key] {
		return
	}
	w.happened("record deleted")
	w.World.Do(func() { delete(w.Cluster.Records().ConfigMaps, string(key)) })
	w.judge.watchLostCopy(key)
}

// deleteSubject deletes the first pool, or its whole cluster.
func (w *world) deleteSubject() {
	w.deleted, w.clusterDeleted = true, w.dice.chance(0.5)
	w.judge.disturb()
	if w.clusterDeleted {
		w.happened("cluster deleted")
		w.Cluster.SetOutage(true)
		w.World.Do(func() { w.Account.Clusters = []*sim.Cluster{w.twin} })
		return
	}
	w.happened("pool deleted")
	w.World.Do(func() { w.Cluster.Pools = w.Cluster.Pools[1:] })
}
