package sim

import (
	"slices"
	"time"
)

// SizeChange is one change of a pool's number of machines.
type SizeChange struct {
	At       time.Time
	By       Actor
	From, To int
	// Failure is why no machine came, if so.
	Failure string
}

// Remember gives the pool a past. SizeChanges are added oldest first, and the last must end at the present size.
func (p *Pool) Remember(ago time.Duration, resize SizeChange) {
	resize.At = p.Cluster.Now().Add(-ago)
	p.past = append(p.past, resize)
}

// SizeChanges returns the pool's past and what the ledger has added since, oldest first.
func (p *Pool) SizeChanges() []SizeChange {
	resizes := append([]SizeChange{}, p.past...)
	for _, entry := range p.Cluster.World.ledger {
		if entry.Pool == p && entry.Before.Desired() != entry.After.Desired() {
			resizes = append(resizes, SizeChange{At: entry.At, By: entry.By, From: entry.Before.Desired(), To: entry.After.Desired()})
		}
	}
	return resizes
}

// NodeProblem is a bad condition of a node, as the kubelet or node-problem-detector reports it.
type NodeProblem struct {
	Condition, Reason, Message string
	Since                      time.Time
}

// RequestedSizes returns the SizeChanges since a time that someone asked the cloud's API for.
func (p *Pool) RequestedSizes(since time.Time) []SizeChange {
	return slices.DeleteFunc(p.SizeChanges(), func(resize SizeChange) bool {
		return (resize.By != Client && resize.By != Foreign) || resize.At.Before(since)
	})
}
