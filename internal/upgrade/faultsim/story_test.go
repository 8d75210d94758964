package faultsim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/sim"
)

const refresh = 5 * time.Second

var pace = sim.Pace{
	Boot: 2 * time.Second, Drain: time.Second, Delete: 2 * time.Second, Operation: 2 * time.Second, ControlPlane: 6 * time.Second,
	ScaleUp: 3 * time.Second, ScaleDown: 4 * time.Second, Lag: time.Second, DrainTimeout: 20 * time.Second,
}

// story is all that a seed decides beforehand.
type story struct {
	// abortsFailure makes the operators give up a run that has failed, where they would resume it.
	abortsFailure bool

	seed  uint64
	cloud string
	pools []sim.PoolSpec

	wholeCluster, freezeFirst, allowGrowth bool
	headroom                               int
	failRoll                               bool
	// thaw ends the freeze without an upgrade, and scale does nothing but scale.
	thaw, scale bool
	onNodes     nodeStory
	prelude     prelude
	hasAddons   bool
	isRollout   bool
	people      people
	// nodePools names the pools that are Karpenter's.
	nodePools []string
	// noProviderID means that no Node has one.
	noProviderID bool
	// idle means that the autoscaler wants the pool empty from the first write on.
	idle bool

	// storm is how long faults go on. After it the run must be brought to its end.
	storm time.Duration
	odds  odds
	// crashAt, if set, kills the first process at exactly that crash point.
	crashAt int
}

// odds are the chances of each fault. Most are zero in any one story, so that
// the rare ones are not drowned by the rest.
type odds struct {
	// At each crash point, request or write:
	crash, pause, refuse, loseReply, stale, race float64
	// That a read, a write to the pool, or any other write has an effect and a reply drawn at random:
	badRead, badPoolWrite, badWrite float64
	// At each move of the surroundings:
	demand, apply, outage, damage, loseCopy, deletion float64
	// At each visit of an operator:
	colleague, overlap, abort, interrupt, readOnly, wrongContext float64
}

// dice is a seeded source of decisions.
type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) chance(p float64) bool { return p > 0 && d.Float64() < p }

// between has the grain of a nanosecond, so that no two things fall on one instant.
func (d dice) between(low, high time.Duration) time.Duration {
	return low + time.Duration(d.Int64N(int64(high-low)))
}

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func storyOf(seed uint64) story {
	d := newDice(seed, 0)
	s := story{
		seed: seed, cloud: cloudtest.All[seed%uint64(len(cloudtest.All))], storm: d.between(30*time.Second, 150*time.Second),
		wholeCluster: d.chance(0.08), allowGrowth: d.chance(0.35), failRoll: d.chance(0.12),
	}
	s.wholeCluster = s.wholeCluster && slices.Contains(cloudtest.Clouds, s.cloud)
	s.freezeFirst = !s.wholeCluster && d.chance(0.15)
	s.thaw = s.freezeFirst && d.chance(0.4)
	s.scale = !s.wholeCluster && !s.freezeFirst && d.chance(0.08)
	s.noProviderID = d.chance(0.08)
	s.pools = []sim.PoolSpec{drawPool(d, s.cloud, "workers")}
	if s.wholeCluster || d.chance(0.1) {
		s.pools = append(s.pools, drawPool(d, s.cloud, "batch"))
	}
	if d.chance(0.2) && s.cloud != "ibm-vpc" && s.cloud != "ibm-classic" {
		s.headroom = 1 + d.IntN(2)
	}
	sometimes := func(share, p float64) float64 {
		if d.chance(share) {
			return p
		}
		return 0
	}
	s.odds = odds{
		crash: sometimes(0.6, 0.03), pause: sometimes(0.25, 0.02), refuse: sometimes(0.35, 0.08), loseReply: sometimes(0.4, 0.25),
		stale: sometimes(0.35, 0.25), race: sometimes(0.55, 0.35),
		demand: sometimes(0.8, 0.6), apply: sometimes(0.25, 0.3), outage: sometimes(0.25, 0.3), damage: sometimes(0.15, 0.3),
		colleague: sometimes(0.7, 0.6), overlap: sometimes(0.4, 0.7), abort: sometimes(0.3, 0.4),
		interrupt: sometimes(0.1, 0.02), readOnly: sometimes(0.05, 0.4), wrongContext: sometimes(0.06, 0.5),
		badRead: sometimes(0.4, oneOf(d, 0.01, 0.03, 0.08)), badPoolWrite: sometimes(0.5, 0.6), badWrite: sometimes(0.3, 0.15),
		loseCopy: sometimes(0.15, 0.4), deletion: sometimes(0.04, 0.2),
	}
	if s.scale {
		s.odds.apply, s.odds.overlap, s.odds.deletion = 0, 0, 0 // with no record, nothing tells whose bounds a pool has
	}
	return s
}

// drawPool keeps pools small, since a seed's cost is in the nodes that it lists.
func drawPool(d dice, cloud, name string) sim.PoolSpec {
	sizes := oneOf(d, []int{2}, []int{2}, []int{3}, []int{2, 1}, []int{2, 2})
	if cloud == "ionos" || cloud == "aks" || strings.HasPrefix(cloud, "capi") {
		sizes = sizes[:1]
	}
	zones := len(sizes)
	pool := sim.PoolSpec{Name: name, Sizes: sizes, Min: zones, Max: (sizes[0] + oneOf(d, 0, 1, 2, 2)) * zones}
	pool.TotalBounds = cloud == "gke" && d.chance(0.3)
	if cloud != "eks" && d.chance(0.07) {
		pool.Min, pool.Max = 0, 0
	}
	return pool
}

func (s story) String() string {
	text := s.cloud
	for _, pool := range s.pools {
		text += fmt.Sprintf(", %s %v in %d..%d", pool.Name, pool.Sizes, pool.Min, pool.Max)
	}
	text += fmt.Sprintf("; cluster %t, freeze first %t, thaw %t, scale %t", s.wholeCluster, s.freezeFirst, s.thaw, s.scale)
	text += fmt.Sprintf(", on nodes %v", s.onNodes)
	text += fmt.Sprintf(", rollback of an upgrade that is %q, add-ons %t", s.prelude, s.hasAddons)
	text += fmt.Sprintf(", growth %t, headroom %d", s.allowGrowth, s.headroom)
	text += fmt.Sprintf(", failing roll %t, no providerID %t", s.failRoll, s.noProviderID)
	return text + fmt.Sprintf("; storm %s, odds %+v", s.storm.Round(time.Second), s.odds)
}
