package faultsim

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// breach is a safety rule that did not hold.
type breach struct {
	rule int
	what string
}

func (b breach) String() string { return fmt.Sprintf("rule %d: %s", b.rule, b.what) }

// judge holds the safety rules against the simulator's ledger, the requests
// that reached it, and what was on disk and in the cluster at those moments.
type judge struct {
	w        *world
	pools    []*poolVerdict
	breaches []breach
	// read is how much of the ledger has been judged.
	read int
	// records holds the newest record of each subject, and drivers who last took it up.
	records    map[record.Key]*record.Record
	drivers    map[record.Key]*process
	lastDriver *machine
	leases     map[record.Key]term
	// needless means that the autoscaler replaced every node before any upgrade began.
	needless bool
	// finished means that the run is over and the cluster knows it.
	finished           bool
	controlPlaneWrites int
}

type term struct {
	holder  *process
	renewed time.Time
}

func newJudge(w *world) *judge {
	j := &judge{w: w, records: map[record.Key]*record.Record{}, drivers: map[record.Key]*process{}, leases: map[record.Key]term{}}
	for i, pool := range w.Cluster.Pools {
		original := w.World.Snapshot(pool)
		j.pools = append(j.pools, &poolVerdict{
			judge: j, pool: pool, key: record.SubjectOf(w.known.Pools[i]).Key(), bystander: i > 0 && !w.wholeCluster,
			original: original, rightful: []model.Bounds{original.Bounds},
		})
	}
	return j
}

func (j *judge) of(pool *sim.Pool) *poolVerdict {
	return j.pools[slices.IndexFunc(j.pools, func(v *poolVerdict) bool { return v.pool == pool })]
}

func (j *judge) breach(rule int, format string, args ...any) {
	found := breach{rule: rule, what: fmt.Sprintf(format, args...)}
	j.breaches = append(j.breaches, found)
	j.w.log("!! %s", found)
}

// catchUp judges what the ledger has gained. x is the request just served, if any.
func (j *judge) catchUp(x *exchange) {
	for _, entry := range j.w.World.Ledger()[j.read:] {
		j.read++
		j.w.log("== %s %s: %v to %v", entry.By, entry.Call, entry.Before, entry.After)
		switch {
		case entry.Pool == nil:
			j.mayWrite(x.from, j.w.subjectKey(), entry.Call)
			if j.controlPlaneWrites++; j.controlPlaneWrites > 1 {
				j.breach(6, "the control plane was upgraded twice")
			}
		case entry.By == sim.Client:
			j.of(entry.Pool).written(x, entry)
		default:
			j.of(entry.Pool).moved(entry)
		}
	}
}

// wrote is told of every write that reached an API.
func (j *judge) wrote(x *exchange, status int) {
	if x.from.readOnly {
		j.breach(9, "%s left a read-only process", x.Call)
	}
	j.catchUp(x)
	key := x.recordKey()
	if status < http.StatusOK || status >= http.StatusMultipleChoices {
		return
	}
	switch {
	case x.ofLease():
		j.leases[key] = term{holder: x.from, renewed: time.Now()}
	case key != "":
		delete(j.w.tampered, key)
	case x.Call == "patch node" || x.Call == "evict pod":
		if !slices.ContainsFunc(j.pools, func(v *poolVerdict) bool { return j.leases[v.key].holder == x.from }) {
			j.breach(7, "%s came from %s, which holds no pool's Lease", x.Call, x.from.name)
		}
	}
}

// mayWrite holds rules 3 and 7 against a write that took effect.
func (j *judge) mayWrite(p *process, key record.Key, call string) {
	if lease := j.leases[key]; lease.holder != p || time.Since(lease.renewed) > record.LeaseLength {
		j.breach(7, "%s came from %s without a live Lease", call, p.name)
	}
	if driver := j.drivers[key]; driver != nil && driver != p {
		j.breach(7, "%s came from %s after %s took the run over", call, p.name, driver.name)
	}
	if j.finished {
		j.breach(7, "%s came from %s after the run was over", call, p.name)
	}
	if journal := p.machine.last(key); !journal.Open() || journal.Intent == nil {
		j.breach(3, "%s was sent before its intent was on disk", call)
	}
	if shared := j.w.sharedRecord(key); !j.w.tampered[key] && (!shared.Open() || shared.Intent == nil) {
		j.breach(3, "%s was sent before the cluster had its intent", call)
	}
}

// appended is told of every whole line that reached a journal.
func (j *judge) appended(p *process, r *record.Record) {
	j.catchUp(nil)
	j.w.log("%s records %s %s: hold %d, owed %d, saved %s, ours %v, intent %t %s", p.name, r.Phase, r.Outcome, r.Hold, r.Owed, r.Saved, r.Ours, r.Intent != nil, r.Failure)
	key := r.Key()
	// A process that has lost the run to another may still write its own journal.
	driver := j.drivers[key]
	if r.Outcome == record.Superseded || (driver != p && j.leases[key].holder != p) {
		return
	}
	if driver != nil && driver.machine != p.machine {
		j.w.happened("takeover")
	}
	j.records[key], j.drivers[key], j.lastDriver = r, p, p.machine
	for _, pool := range j.pools {
		if pool.key == key {
			pool.recorded(p, r)
		}
	}
}

func (j *judge) told(p *process, event upgrade.Event) {
	j.w.log("%s says %s: %s", p.name, event.Kind, event.Message)
	if strings.Contains(event.Message, "putting the difference back") {
		for _, pool := range j.pools {
			pool.lossReported = true
		}
	}
}

func (j *judge) exited(p *process, result upgrade.Result, stopped error) {
	j.catchUp(nil)
	j.w.seen["outcome "+string(result.Outcome)]++
	if errors.Is(stopped, context.DeadlineExceeded) {
		j.breach(3, "%s was still running after %s", p.name, longestVisit)
	}
	if result.Outcome != upgrade.OutcomeFailed {
		return
	}
	if last := p.machine.last(j.w.subjectKey()); !last.Open() || last.Phase != model.PhaseFailed || last.Failure == "" || len(result.Next) == 0 {
		j.breach(8, "%s failed without a record that says so", p.name)
	}
	if !j.w.failRoll && !j.w.wholeCluster {
		j.breach(8, "a passing fault failed the run: %s", result.Failure)
	}
}

// disturb notes a fault that may hide a lost node from the look after a write.
func (j *judge) disturb() {
	for _, pool := range j.pools {
		pool.disturbed = time.Now()
		if pool.loss != nil && time.Since(pool.loss.At) < pace.Delete {
			pool.loss = nil
		}
	}
}

func (j *judge) onTarget() bool {
	return !slices.ContainsFunc(j.w.World.Snapshot(j.w.Pool).Versions, func(v model.Version) bool { return !v.Matches(j.w.target) })
}

func (j *judge) over() bool {
	last := j.records[j.w.subjectKey()]
	return !last.Open() && (j.needless || (last != nil && last.Outcome != record.Unchanged))
}

// conclude judges the end, when all is quiet.
func (j *judge) conclude() {
	j.catchUp(nil)
	last := j.records[j.w.subjectKey()]
	if !j.over() {
		j.breach(3, "%d commands in calm weather did not finish the run", calmVisits)
		return
	}
	for _, m := range j.w.machines {
		if m.last(j.w.subjectKey()).Open() {
			j.breach(3, "the journal of %s is still open", m.name)
		}
	}
	for _, pool := range j.pools {
		pool.conclude(last != nil && last.Outcome == record.Upgraded)
	}
}
