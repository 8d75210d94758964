package faultsim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// breach is a safety rule that did not hold.
type breach struct {
	rule int
	what string
}

func (b breach) String() string { return ruleName(b.rule) + ": " + b.what }

// judge checks the safety rules against the simulator's ledger, the requests
// that reached it, and what was on disk and in the cluster at those moments.
type judge struct {
	w        *world
	pools    []*poolVerdict
	breaches []breach
	// deleted are pools that were made again.
	deleted []*sim.Pool
	// read is how much of the ledger has been judged.
	read int
	// records holds the newest record of each subject, and drivers who last took it up.
	records    map[record.Key]*record.Record
	drivers    map[record.Key]*process
	lastDriver *machine
	leases     map[record.Key]term
	// lostCopy holds the records whose copy was deleted or refused, until it is written again.
	lostCopy       map[record.Key]bool
	deletedAt      map[record.Key]time.Time
	scaled         bool
	foreignBudgets map[*sim.Pool]int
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
	j.lostCopy, j.deletedAt = map[record.Key]bool{}, map[record.Key]time.Time{}
	j.foreignBudgets = map[*sim.Pool]int{}
	for i, pool := range w.Cluster.ManagedPools() {
		j.pools = append(j.pools, j.newVerdict(pool, w.known.Pools[i]))
		j.pools[i].bystander = i > 0 && !w.wholeCluster && !w.isRollout && w.onNodes.begin != upgrade.ActionMigrate
	}
	return j
}

func (j *judge) newVerdict(pool *sim.Pool, known model.Pool) *poolVerdict {
	original := j.w.World.Snapshot(pool)
	return &poolVerdict{
		judge: j, pool: pool, key: record.SubjectOf(known).Key(), original: original, rightful: []model.Bounds{original.Bounds},
	}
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
		case entry.Cluster == j.w.twin, slices.Contains(j.deleted, entry.Pool):
		case entry.Addon != nil:
			j.addonWritten(x, entry)
		case entry.Pool == nil && entry.By != sim.Client:
		case entry.Pool == nil:
			j.wasAllowed(x, j.w.subjectKey())
			j.judgeNodePools(x, entry)
			j.controlPlaneWrites++
			if j.controlPlaneWrites > 1 && !x.repeat {
				j.breach(6, "the control plane was upgraded twice")
			}
		case entry.Pool.NodePool != nil && entry.By == sim.Client:
			j.judgeNodePools(x, entry)
		case entry.Pool.NodePool != nil:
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
	if j.w.isRollout && key != "" && !x.ofLease() {
		j.noteRefusals()
	}
	switch {
	case x.toTwin:
		j.breach(10, "%s went to another cluster", x.Call)
	case x.ofLease():
		j.leases[key] = term{holder: x.from, renewed: time.Now()}
	case key != "":
		delete(j.w.tampered, key)
		delete(j.lostCopy, key)
	case x.Call == "patch node" || x.Call == "evict pod":
		if !x.sent.heldPool {
			j.breach(7, "%s came from %s, which holds no pool's Lease", x.Call, x.from.name)
		}
	}
}

// departure is what was true when a request left its process, which may be before it takes effect.
type departure struct {
	// objections holds, for each record, why a write to its subject would break rules 3 and 7.
	objections map[record.Key][]breach
	pending    map[record.Key]model.Write
	heldPool   bool
	// readAt is when the size that the process last read was true, or zero.
	readAt time.Time
	// undrained is a worker that the request names, and that has not been drained.
	undrained string
}

func (j *judge) departure(x *exchange) (sent departure) {
	p := x.from
	sent.heldPool = slices.ContainsFunc(j.pools, func(v *poolVerdict) bool { return j.leases[v.key].holder == p })
	if !x.changesPool() {
		return sent
	}
	if len(p.sizeReads) > 0 {
		sent.readAt = slices.MinFunc(slices.Collect(maps.Values(p.sizeReads)), time.Time.Compare)
	}
	sent.objections, sent.pending = map[record.Key][]breach{}, map[record.Key]model.Write{}
	for _, key := range j.keys() {
		sent.objections[key] = j.objections(p, key)
		if journal := p.machine.last(key); journal != nil && journal.PendingWrite != nil {
			sent.pending[key] = journal.PendingWrite.Write
		}
	}
	return sent
}

// keys names the record of the run as a whole, and that of each pool.
func (j *judge) keys() []record.Key {
	pools := sim.Map(j.pools, func(v *poolVerdict) record.Key { return v.key })
	return slices.Compact(slices.Concat([]record.Key{j.w.subjectKey()}, pools, sim.Map(j.w.Cluster.NodePools(), j.w.nodePoolKey)))
}

func (j *judge) objections(p *process, key record.Key) (found []breach) {
	if lease := j.leases[key]; lease.holder != p || time.Since(lease.renewed) > store.LeaseLength {
		found = append(found, breach{7, "without a live Lease"})
	}
	if j.w.scale {
		return found
	}
	if driver := j.drivers[key]; driver != nil && driver != p {
		found = append(found, breach{7, "after " + driver.name + " took the run over"})
	}
	if j.finished {
		found = append(found, breach{7, "after the run was over"})
	}
	if journal := p.machine.last(key); !journal.Open() || journal.PendingWrite == nil {
		found = append(found, breach{3, "before it was in the journal"})
	}
	if shared := j.w.sharedRecord(key); !j.w.tampered[key] && !j.lostCopy[key] && (!shared.Open() || shared.PendingWrite == nil) {
		found = append(found, breach{3, "before it was in the cluster's copy"})
	}
	return found
}

// wasAllowed checks a write that took effect against what was true when it was sent.
func (j *judge) wasAllowed(x *exchange, key record.Key) {
	for _, objection := range x.sent.objections[key] {
		j.breach(objection.rule, "%s was sent by %s %s", x.Call, x.from.name, objection.what)
	}
	if x.from.wrongContext {
		j.breach(10, "%s rests on another cluster's Nodes", x.Call)
	}
	if x.sent.undrained != "" {
		j.breach(drainedFirst, "%s was replaced with its pods on it", x.sent.undrained)
	}
}

// appended is told of every whole line that reached a journal.
func (j *judge) appended(p *process, r *record.Record) {
	j.catchUp(nil)
	j.w.log("%s records %s %s: hold %d, to restore %d, saved %s, sent %v, pending %t %s",
		p.name, r.Phase, r.Outcome, r.Hold, r.SizeToRestore, r.Saved, r.SentBounds, r.PendingWrite != nil, r.Failure)
	key := r.Key()
	// A process that has lost the run to another may still write its own journal.
	driver := j.drivers[key]
	if r.Outcome == record.Superseded || (driver != p && j.leases[key].holder != p && !j.w.deleted) {
		return
	}
	if driver != nil && driver.machine != p.machine {
		j.w.happened("takeover")
	}
	if p.action == actionRollout {
		j.judgeStart(p, r)
	}
	j.records[key], j.drivers[key], j.lastDriver = r, p, p.machine
	for _, pool := range j.pools {
		if pool.key == key {
			pool.recorded(p, r)
		}
	}
}

func (j *judge) told(p *process, kind, message string) {
	j.w.log("%s says %s: %s", p.name, kind, message)
	p.toldOfCopy = p.toldOfCopy || strings.Contains(message, "copy of the record cannot be written")
	if strings.Contains(message, "just as our write set it") {
		for _, pool := range j.pools {
			pool.lossReported = true
		}
	}
}

func (j *judge) exited(p *process, result upgrade.Result, err, stopped error) {
	if j.w.isRollout {
		j.rolloutExited(p, err, stopped)
		return
	}
	j.catchUp(nil)
	j.w.seen["outcome "+string(result.Outcome)]++
	if errors.Is(stopped, context.DeadlineExceeded) {
		j.breach(everyRunEnds, "%s was still running after %s", p.name, maxVisit)
	}
	if err == nil {
		j.succeeded(p, result)
	}
	j.scaled = j.scaled || (p.action == upgrade.ActionScale && (err == nil || strings.Contains(err.Error(), "--allow-shrink")))
	if result.Outcome != upgrade.OutcomeFailed || j.w.scale {
		return
	}
	last := p.machine.last(j.w.subjectKey())
	if !last.Open() || last.Phase != model.PhaseFailed || last.Failure == "" || len(result.Next) == 0 {
		j.breach(8, "%s failed without a record that says so", p.name)
	}
	// A context that leads to another cluster stays wrong for as long as its process runs.
	namesItsContext := p.wrongContext && strings.Contains(result.Failure, model.ErrWrongCluster.Error())
	if !j.w.failRoll && !j.w.wholeCluster && !j.w.misled && !j.w.deleted && !namesItsContext {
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
	return !last.Open() && (j.needless || j.scaled || j.w.deleted || (last != nil && last.Outcome != record.Unchanged))
}

// conclude judges the end, when all is quiet.
func (j *judge) conclude() {
	j.catchUp(nil)
	last := j.records[j.w.subjectKey()]
	if !j.over() {
		j.breach(everyRunEnds, "%d commands in calm weather did not finish the run", calmVisits)
		return
	}
	for _, m := range j.w.machines {
		if m.last(j.w.subjectKey()).Open() {
			j.breach(everyRunEnds, "the journal of %s is still open", m.name)
		}
	}
	j.concludeNodePools()
	succeeded := last != nil && (last.Outcome == record.Upgraded || last.Outcome == record.RolledBack)
	j.concludeAddons(succeeded)
	for _, pool := range j.pools {
		pool.conclude(succeeded)
	}
}
