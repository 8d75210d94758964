package model

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	// machinePatience is how long a machine may take to join or to leave, where its controller tells when it began.
	machinePatience = 10 * time.Minute
	// rollPatience is how long a roll or a shrink may show no change at all.
	rollPatience = 30 * time.Minute
)

// Stall is something that keeps a pool's nodes from coming or going.
type Stall struct {
	// What is a clause such as "machine web-4 has had no Node", and Cause the reason for it.
	What, Cause string
	// Since is zero if nobody tells when it began.
	Since time.Time
	// Joining means that it is about a new machine, and Scheduled that the pool's owner has asked for it, with a budget.
	Joining, Scheduled bool
}

// Describe says what is stalled, for how long, and why.
func (s Stall) Describe(now time.Time) string {
	if s.Since.IsZero() {
		return s.What + ": " + s.Cause
	}
	return fmt.Sprintf("%s for %s: %s", s.What, Age(now.Sub(s.Since)), s.Cause)
}

// NoReplacement is the stall of a whole roll.
func NoReplacement(cause string, since time.Time) Stall {
	return Stall{What: "no node has been replaced", Cause: cause, Since: since}
}

// Stall words a blocker as a stall.
func (b Blocker) Stall() Stall {
	return Stall{What: "node " + b.Node + " has been held up", Cause: b.String(), Since: b.Since}
}

// Stalls returns what holds the pool up, the most telling first. blockers are those of its drains.
// stillSince is since when the caller has seen a roll or a shrink without any change, or zero.
func (p Pool) Stalls(blockers []Blocker, stillSince, now time.Time) (stalls []Stall) {
	for _, blocker := range blockers {
		stalls = append(stalls, blocker.Stall())
	}
	for _, machine := range p.Machines {
		if stall, isStuck := p.stuckMachine(machine, stillSince, now); isStuck && !hasBlocker(blockers, machine) {
			stalls = append(stalls, stall)
		}
	}
	if p.Holdup.Cause != "" {
		stalls = append(stalls, p.Holdup)
	}
	if spent := p.SpentBudget(); spent != "" && p.Karpenter.Rolling() {
		stalls = append(stalls, NoReplacement(spent, time.Time{}))
	}
	if len(stalls) == 0 && p.outlasts(stillSince, now) {
		return []Stall{{What: "no node has come or gone", Cause: p.causeOr(""), Since: stillSince}}
	}
	return stalls
}

func hasBlocker(blockers []Blocker, machine Machine) bool {
	return slices.ContainsFunc(blockers, func(blocker Blocker) bool { return blocker.Node == machine.Name })
}

func (p Pool) outlasts(stillSince, now time.Time) bool {
	return !stillSince.IsZero() && now.Sub(stillSince) > rollPatience && !p.SoaksDuringRoll
}

func (p Pool) causeOr(own string) string {
	return cmp.Or(own, p.GrowthBlocked, "poolguard cannot tell why")
}

func (p Pool) stuckMachine(machine Machine, stillSince, now time.Time) (Stall, bool) {
	since, isLate := machine.Since, now.Sub(machine.Since) > machinePatience
	if since.IsZero() {
		since, isLate = stillSince, p.outlasts(stillSince, now)
	}
	if !isLate {
		return Stall{}, false
	}
	name := "machine " + cmp.Or(machine.Name, machine.ID)
	switch machine.State {
	case MachineStarting:
		return Stall{What: name + " has not joined", Cause: p.causeOr(machine.Cause), Since: since, Joining: true}, true
	case MachineLeaving:
		return Stall{What: name + " has been leaving", Cause: p.causeOr(machine.Cause), Since: since}, true
	}
	return Stall{}, false
}

// Draining returns those of the pool's nodes that a roll or a shrink is trying to empty. rolling means that one
// of its rolls is running. Karpenter marks no node before it can go, so in its roll every drifted node counts.
func (p Pool) Draining(nodes []Node, rolling bool) (draining []Node) {
	leaving := p.withMachines(func(m Machine) bool { return m.State == MachineLeaving || (m.Stale && rolling && p.Karpenter != nil) })
	for _, node := range nodes {
		machine, isLeaving := leaving.MachineOf(node)
		if node.DrainingSince.IsZero() {
			node.DrainingSince = machine.Since
		}
		if isLeaving || node.Leaving || (node.Cordoned && rolling && p.Karpenter == nil) {
			draining = append(draining, node)
		}
	}
	return draining
}

// withMachines returns a pool of only some machines, in which MachineOf has less to search.
func (p Pool) withMachines(wanted func(Machine) bool) Pool {
	some := Pool{Cluster: p.Cluster}
	for _, machine := range p.Machines {
		if wanted(machine) {
			some.Machines = append(some.Machines, machine)
		}
	}
	return some
}
