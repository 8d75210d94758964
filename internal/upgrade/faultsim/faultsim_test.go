package faultsim

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/sim"
)

var (
	firstSeed = flag.Uint64("first", 0, "the first seed to run")
	seedCount = flag.Uint64("seeds", defaultSeeds(), "how many seeds to run")
	timeLimit = flag.Duration("for", 0, "begin no further seed after this long")
	enough    = flag.Int("failures", 0, "begin no further seed after this many have failed")
	untilRule = flag.Int("until", 0, "begin no further seed once one has broken this rule")
	showTrace = flag.Bool("trace", false, "print each seed's trace")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(1000) // a seed is all short-lived garbage
	m.Run()
}

func mustBuild(t *testing.T, s story) *world {
	w, err := newWorld(t, s)
	if err != nil {
		t.Fatalf("seed %d: %v", s.seed, err)
	}
	return w
}

func run(t *testing.T, s story) (w *world) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w = mustBuild(t, s)
		w.play(t.Context())
	})
	return w
}

func (w *world) traceText() string {
	return w.String() + "\n" + strings.Join(sim.Map(w.trace, line.String), "\n")
}

// everyFault must each come up in a full run, or the stories have gone idle.
var everyFault = []string{
	"crash before a write", "crash after a write", "crash before an append", "crash within an append", "crash after an append",
	"interrupt", "pause", "outage", "expired login", "cut off from the cluster",
	"not applied", "applied twice", "applied late",
	"status 400", "status 401", "status 403", "status 404", "status 409", "status 412", "status 422", "status 429", "status 500",
	"{}", "empty list", "HTML", "missing field", "another object's reply", "repeated page token", "cut connection", "stale read",
	"demand", "race", "foreign apply", "twin cluster", "pool deleted", "cluster deleted",
	"damaged record", "forged record", "record deleted", "record refused",
	"abort", "takeover", "return with a stale journal", "read-only operator",
	"outcome upgraded", "outcome aborted", "outcome failed", "outcome thawed", "outcome scaled",
}

const failedSeeds = "seeds that failed"

func TestTheSafetyRulesHoldUnderFaults(t *testing.T) {
	t.Parallel()
	runSeeds(t, *seedCount, func(t *testing.T, seed uint64) *world { return run(t, storyOf(seed)) }, everyFault)
}

func TestSeedsThatOnceFailedStillPass(t *testing.T) {
	replaySeeds(t, storyOf, map[uint64]string{
		4448:  "the autoscaler removes a node that we have added again, before the write has settled",
		14404: "a thaw crashes before the cluster hears of it, and a colleague comes next",
		15822: "a MachineDeployment is paused after its last old Machine has gone, and then grows",
		17148: "a write of the Lease has no effect, and gets the reply to an earlier one",
	})
}

// replaySeeds wants each of some seeds to pass. They map to what happens in them.
func replaySeeds(t *testing.T, draw func(uint64) story, seeds map[uint64]string) {
	for seed, what := range seeds {
		w := run(t, draw(seed))
		if len(w.judge.breaches) > 0 {
			t.Errorf("%s: %v", what, w.judge.breaches)
		}
	}
}

// runSeeds plays so many seeds. In a full run, each of wanted must come up.
func runSeeds(t *testing.T, count uint64, play func(*testing.T, uint64) *world, wanted []string) {
	seen, start, ran := map[string]int{}, time.Now(), uint64(0)
	cutShort := func() bool {
		isFound := seen["seeds that broke "+ruleName(*untilRule)] > 0
		return isFound || (*timeLimit > 0 && time.Since(start) > *timeLimit) || (*enough > 0 && seen[failedSeeds] >= *enough)
	}
	for ; ran < count && !cutShort(); ran++ {
		seed := *firstSeed + ran
		w := play(t, seed)
		if *showTrace {
			fmt.Println(w.traceText())
		}
		rules := map[int]bool{}
		for _, breach := range w.judge.breaches {
			rules[breach.rule] = true
		}
		for rule := range rules {
			seen["seeds that broke "+ruleName(rule)]++
		}
		if len(rules) > 0 {
			seen[failedSeeds]++
			t.Errorf("%s, %s; replay it with -run %s -first %d -seeds 1 -trace", w.cloud, w.judge.breaches[0], t.Name(), seed)
		}
		for what, times := range w.seen {
			seen[what] += times
		}
	}
	t.Logf("%d seeds from %d", ran, *firstSeed)
	for _, what := range slices.Sorted(maps.Keys(seen)) {
		t.Logf("%9d %s", seen[what], what)
	}
	for _, fault := range wanted {
		if *seedCount >= 500 && !cutShort() && seen[failedSeeds] == 0 && seen[fault] == 0 {
			t.Errorf("no seed had: %s", fault)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	t.Parallel()
	wantReplays(t, *seedCount/10, func(t *testing.T, seed uint64) *world { return run(t, storyOf(seed)) })
}

func wantReplays(t *testing.T, count uint64, play func(*testing.T, uint64) *world) {
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		once, again := play(t, seed).trace, play(t, seed).trace
		for i := range max(len(once), len(again)) {
			if i >= len(once) || i >= len(again) {
				t.Fatalf("seed %d: one trace ends at line %d", seed, i)
			}
			if once[i].String() != again[i].String() {
				t.Fatalf("seed %d, line %d:\n%s\n%s", seed, i, once[i], again[i])
			}
		}
	}
}

// The seeds crash at random. This leaves no point out, under an autoscaler that wants the pool empty.
func TestAnUpgradeSurvivesACrashAtEveryPoint(t *testing.T) {
	for _, cloud := range cloudtest.All {
		t.Run(cloud, func(t *testing.T) {
			t.Parallel()
			crashAtEveryPoint(t, story{cloud: cloud, pools: smallPools("workers"), odds: odds{colleague: 0.5}, idle: true})
		})
	}
}

func TestAClusterRunSurvivesACrashAtEveryPoint(t *testing.T) {
	for ending, abort := range map[string]float64{"resumed": 0, "aborted": 1} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			crashAtEveryPoint(t, story{
				cloud: "ionos", pools: smallPools("workers", "batch"), wholeCluster: true, idle: true,
				storm: 5 * time.Minute, odds: odds{colleague: 1, abort: abort},
			})
		})
	}
}

func smallPools(names ...string) []sim.PoolSpec {
	return sim.Map(names, func(name string) sim.PoolSpec { return sim.PoolSpec{Name: name, Sizes: []int{2}, Min: 1, Max: 4} })
}

func crashAtEveryPoint(t *testing.T, s story) {
	points := run(t, s).processes[0].crashPoints
	if points < 30 {
		t.Fatalf("the run has only %d crash points", points)
	}
	for s.crashAt = 1; s.crashAt <= points; s.crashAt++ {
		s.seed++
		if w := run(t, s); len(w.judge.breaches) > 0 {
			t.Fatalf("crash point %d: %s\n%s", s.crashAt, w.judge.breaches[0], w.traceText())
		}
	}
	t.Logf("%d crash points", points)
}

// defaultSeeds keeps `go test ./...` short. CI sets the variable.
func defaultSeeds() uint64 {
	if os.Getenv("POOLGUARD_TEST_LONG") != "" {
		return 500
	}
	return 100
}
