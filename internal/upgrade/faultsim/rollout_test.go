package faultsim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
)

const (
	actionRollout upgrade.Action = "rollout run"
	// calmRuns is how many runs a rollout may need once the faults have stopped: for a failure, a soak, an approval and a window.
	calmRuns = 16
)

// rolloutStory takes the pool "workers" in a first stage, and "batch" in a second.
type rolloutStory struct {
	file *spec.File
	// opens and closes are the second stage's window, in minutes of the day, if it has one.
	opens, closes int
	approved      bool
	finished      bool
	// firstEnded is when the last run of the first stage's pool was closed.
	firstEnded time.Time
	// wasRearranged means that the first stage has got new work after the start, so that the order is no longer simple.
	wasRearranged bool
}

func rolloutStoryOf(seed uint64) story {
	s, d := storyOf(seed), dice{rand.New(rand.NewPCG(seed, 3))}
	s.wholeCluster, s.freezeFirst, s.thaw, s.scale = false, false, false, false
	s.isRollout, s.storm = true, 2*s.storm
	s.pools = []sim.PoolSpec{drawPool(d, s.cloud, "workers"), drawPool(d, s.cloud, "batch")}
	s.people = drawPeople(d)
	if s.people.edit > 0 {
		s.pools = append(s.pools, drawPool(d, s.cloud, "extra"))
	}
	if s.people.abort > 0 {
		s.odds.interrupt = 0.03 // only a run that nobody drives can be aborted
	}
	// These need a person who does more than run the rollout again. The stories of single pools have them.
	s.odds.damage, s.odds.deletion, s.odds.loseCopy = 0, 0, 0
	return s
}

func (w *world) drawRollout() (*rolloutStory, error) {
	r, d := &rolloutStory{}, w.dice
	first := fmt.Sprintf("{name: first, pools: [%q], allowGrowth: %t", w.known.Pools[0].Ref, w.allowGrowth)
	if d.chance(0.7) {
		first += ", soak: " + oneOf(d, "20s", "1m")
	}
	second := fmt.Sprintf("{name: second, pools: [%q], approval: %t", w.known.Pools[1].Ref, d.chance(0.7))
	if d.chance(0.6) {
		r.opens = d.IntN(4)
		r.closes = r.opens + 1 + d.IntN(2)
		second += fmt.Sprintf(`, window: {from: "00:%02d", to: "00:%02d", zone: UTC}`, r.opens, r.closes)
	}
	text := fmt.Sprintf("name: story\nto: %q\naccept: [pool-unsettled]\nstages:\n- %s}\n- %s}\n", w.target.Short(), first, second)
	w.log("%s", text)
	file, err := spec.Parse([]byte(text), []model.CheckID{model.CheckPoolUnsettled})
	r.file = file
	return r, err
}

func (w *world) playRollout(ctx context.Context) {
	w.running.Go(w.stir)
	for calm := 0; calm < calmRuns; {
		if err := w.remakePool(ctx); err != nil {
			panic(err)
		}
		next, patience, gap := w.nextRolloutVisit(&calm)
		p := w.start(ctx, next)
		select {
		case <-p.exited:
		case <-p.stalled:
		case <-time.After(patience):
		}
		time.Sleep(gap)
		if !w.stormy() {
			w.running.Wait()
		}
		if w.rolloutIsFinished() {
			break
		}
		if !w.stormy() {
			time.Sleep(time.Until(w.rollout.file.Stages[1].Window.NextOpen(time.Now())))
		}
	}
	w.running.Wait()
	w.locked(w.judge.concludeRollout)
	time.Sleep(time.Minute) // a client may still be fetching its catalog
}

func (w *world) rolloutIsFinished() (finished bool) {
	w.locked(func() {
		finished = w.rollout.finished
		w.calmed = w.calmed || finished
	})
	return finished
}

func (w *world) nextRolloutVisit(calm *int) (next visit, patience, gap time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	d := w.dice
	next = visit{machine: w.machines[0], action: actionRollout}
	patience, gap = maxVisit, d.between(time.Second, 25*time.Second)
	if d.chance(w.odds.colleague) {
		next.machine = w.machines[1]
	}
	followsSkip := len(w.processes) > 0 && w.processes[len(w.processes)-1].options.Skip != nil
	if w.strikes("machine with no state", w.people.newMachine) || followsSkip {
		next.machine = newMachine(fmt.Sprint("job", len(w.machines)))
		w.machines = append(w.machines, next.machine)
		if w.strikes("no access to ConfigMaps", w.people.blind) || (followsSkip && d.chance(w.people.blind)) {
			next.blindFor = oneOf(d, 6*time.Second, maxVisit)
		}
	}
	if thought, comes := w.secondThought(next); comes {
		return thought, patience, gap
	}
	if thaw, needed := w.thawVisit(); needed && !w.stormy() && *calm > 1 {
		*calm++
		return thaw, patience, gap + store.LeaseLength
	}
	w.mayEditFile()
	next.file = w.rollout.file
	if w.strikes("skip", w.people.skip) {
		next.options.Skip = []string{w.known.Pools[d.IntN(2)].Ref}
	}
	next.options.NoWait = w.rollout.closes > 0 || d.chance(0.4)
	if d.chance(0.15) || *calm > 2 {
		next.options.Approve, w.rollout.approved = []string{"second"}, true
	}
	if d.chance(0.25) || *calm > 1 {
		next.options.Retry = []string{"first", "second"}
	}
	next.readOnly = w.strikes("read-only operator", w.odds.readOnly)
	next.wrongContext = w.strikes("twin cluster", w.odds.wrongContext)
	if w.stormy() && d.chance(w.odds.overlap) {
		patience = d.between(time.Second, 40*time.Second)
	}
	if w.stormy() {
		return next, patience, gap
	}
	*calm++
	for _, pool := range w.judge.pools {
		w.World.SetDemand(pool.pool, 0) // pods that stay pending would rightly fail every soak
	}
	return next, patience, gap + store.LeaseLength
}

// mayEditFile adds a third pool to one of the stages.
func (w *world) mayEditFile() {
	if len(w.processes) == 0 || w.people.edit == 0 || selects(w.rollout.file, w.known.Pools[2].Ref) || !w.strikes("edit", w.people.edit) {
		return
	}
	edited := *w.rollout.file
	edited.Stages = slices.Clone(edited.Stages)
	stage := &edited.Stages[w.dice.IntN(2)]
	stage.Pools = append(slices.Clone(stage.Pools), w.known.Pools[2].Ref)
	w.rollout.file = &edited
}

// backend is one process's fleet.
type backend struct {
	*process
	client *cloudtest.Client
}

func (b backend) Snapshot(ctx context.Context) *fleet.Snapshot {
	source := fleet.Source{Name: b.w.known.Source, Cloud: b.w.known.Cloud, Client: b.client.Writer, Clusters: b.client.Kube}
	return fleet.New([]fleet.Source{source}, refresh, nil, b.process).Poll(ctx, fleet.Scope{})
}

func (b backend) Engine(string) *upgrade.Engine { return b.engine(b.client) }

// WhyReadOnly never refuses, so that only the transport's guard keeps a read-only process from writing.
func (backend) WhyReadOnly(string) string { return "" }

func (p *process) runRollout(ctx context.Context, client *cloudtest.Client) error {
	w := p.w
	r := &rollout.Rollout{
		File: p.file, Backend: backend{p, client}, Local: p, Operator: "oncall@" + p.machine.name, Refresh: refresh,
	}
	view, err := r.Read(ctx)
	if err != nil {
		return err
	}
	options := p.options
	options.Observer = func(event rollout.Event) {
		if event.Message != "" {
			w.locked(func() { w.judge.told(p, string(event.Kind), event.Message) })
		}
	}
	_, err = r.Run(ctx, view, options)
	return err
}

func (p *process) Journals() (records map[record.Key]*record.Record, damaged map[record.Key]error) {
	records = map[record.Key]*record.Record{}
	p.w.locked(func() {
		for key := range p.machine.journals {
			if last := p.machine.last(key); last != nil {
				records[key] = last
			}
		}
	})
	return records, nil
}

func (p *process) ReadRollouts() (states map[record.Key][]byte, err error) {
	p.w.locked(func() { states = maps.Clone(p.machine.rollouts) })
	return states, nil
}

func (p *process) WriteRollout(key record.Key, text []byte) error {
	return p.onDisk(func() error {
		if p.crashes("before the rollout's state is saved") {
			return errDead
		}
		p.machine.rollouts[key] = text
		p.crashes("after the rollout's state is saved")
		return nil
	})
}

// judgeStart is told of each record that a rollout's process saves.
func (j *judge) judgeStart(p *process, r *record.Record) {
	j.judgeRefusals(p, r)
	story, first := j.w.rollout, j.pools[0]
	if r.Key() == first.key {
		if r.Outcome == record.Upgraded && first.records[first.key].Open() {
			story.firstEnded = time.Now()
		}
		return
	}
	if r.Seq > 1 || r.Key() != j.pools[1].key {
		return
	}
	j.w.happened("second stage started")
	isSkipped := j.maySkip(first)
	if !isSkipped && (!first.isUpgraded() || j.hasOpenUpgrade(first.key)) {
		j.breach(inOrder, "%s started the second stage before the first was done", p.name)
	}
	if !isSkipped && strings.HasSuffix(first.objection(p), "aborted") && !story.wasRearranged {
		j.breach(noStaysNo, "%s started the second stage after the first was aborted", p.name)
	}
	if soaked := r.Started.Sub(story.firstEnded); !isSkipped && soaked < story.file.Stages[0].SoakTime() {
		j.breach(inOrder, "%s started the second stage after a soak of only %s", p.name, soaked)
	}
	if story.file.Stages[1].Approval && !story.approved {
		j.breach(approvedFirst, "%s started the second stage", p.name)
	}
	minute := r.Started.UTC().Hour()*60 + r.Started.Minute()
	if story.closes > 0 && (minute < story.opens || minute >= story.closes) {
		j.breach(inWindow, "%s started the second stage at %s", p.name, r.Started)
	}
}

func (j *judge) rolloutExited(p *process, err, stopped error) {
	j.catchUp(nil)
	_, failed := errors.AsType[*rollout.FailedError](err)
	switch {
	case errors.Is(stopped, context.DeadlineExceeded):
		j.breach(everyRunEnds, "%s was still running after %s", p.name, maxVisit)
	case p.action != actionRollout:
	case errors.Is(err, rollout.ErrNotFinished):
		j.w.seen["rollout not finished"]++
	case failed:
		j.w.seen["rollout failed"]++
	case err == nil, errors.Is(err, rollout.ErrMaximumRaised):
		j.judgeFinished(p)
		j.w.rollout.finished = p.file == j.w.rollout.file
	}
}

// judgeFinished wants every pool that the process's file selects on the target, or skipped.
func (j *judge) judgeFinished(p *process) {
	for i, v := range j.pools {
		if !selects(p.file, j.w.known.Pools[i].Ref) || j.maySkip(v) {
			continue
		}
		outcome := upgrade.OutcomeUpgraded
		if last := j.records[v.key]; last.Open() && last.Kind == record.KindFreeze {
			outcome = upgrade.OutcomeNothing // its bounds are a colleague's
		}
		v.succeeded(p, upgrade.Result{Outcome: outcome}, true)
	}
}

func (j *judge) concludeRollout() {
	j.catchUp(nil)
	if !j.w.rollout.finished {
		j.breach(everyRunEnds, "%d runs in calm weather did not finish the rollout", calmRuns)
		return
	}
	for i, pool := range j.pools {
		isSkipped, last := j.maySkip(pool), j.records[pool.key]
		if j.hasOpenUpgrade(pool.key) && !isSkipped {
			j.breach(everyRunEnds, "the record of %s is still open", pool.pool.Name)
		}
		if !last.Open() || (!isSkipped && last.Kind == record.KindUpgrade) {
			pool.concludePool(!isSkipped && selects(j.w.rollout.file, j.w.known.Pools[i].Ref))
		}
	}
}

func runRollout(t *testing.T, seed uint64) (w *world) {
	synctest.Test(t, func(t *testing.T) {
		w = mustBuild(t, rolloutStoryOf(seed))
		w.playRollout(t.Context())
	})
	return w
}

func TestRolloutsKeepTheirOrderAndEveryNoUnderFaults(t *testing.T) {
	t.Parallel()
	wanted := []string{
		"crash before a write", "crash after a write", "crash after the rollout's state is saved", "pause", "takeover",
		"second stage started", "rollout not finished", "rollout failed",
		"abort", "skip", "freeze", "edit", "pool made again", "machine with no state", "no access to ConfigMaps",
	}
	runSeeds(t, max(*seedCount/5, 1), runRollout, wanted)
}

func TestARolloutSeedReplaysExactly(t *testing.T) {
	t.Parallel()
	wantReplays(t, max(*seedCount/25, 1), runRollout)
}

// maySkip reports whether anyone has asked to skip a pool, though that may have reached only one machine.
func (j *judge) maySkip(v *poolVerdict) bool {
	ref := j.w.known.Pools[slices.Index(j.pools, v)].Ref
	return slices.ContainsFunc(j.w.processes, func(p *process) bool { return slices.Contains(p.options.Skip, ref) })
}

// hasOpenUpgrade is false of a run that died before the cluster heard of it. That has written nothing,
// and only its own machine can close its journal.
func (j *judge) hasOpenUpgrade(key record.Key) bool {
	last := j.records[key]
	return last.Open() && last.Kind == record.KindUpgrade && (last.MayHaveWritten() || j.w.sharedRecord(key).Open())
}
