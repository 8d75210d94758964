// Package state is what is stored of a rollout: its members, and a log of what people and soaks decided.
// How far each pool has come is not stored, since the fleet shows it. The package does no I/O.
package state

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// FormatVersion is the version of the states that we write.
const FormatVersion = 2

// State is one rollout. Values are never changed once shared.
type State struct {
	Version int          `json:"version"`
	Name    string       `json:"name"`
	Target  model.Target `json:"target"`
	// Round counts how often the rollout was begun again after its end.
	Round    int       `json:"round,omitempty"`
	Started  time.Time `json:"started"`
	Operator string    `json:"operator"`
	Reason   string    `json:"reason,omitempty"`
	Stages   []Stage   `json:"stages"`
	// Events only ever grow, so two copies merge without a conflict.
	Events []Event `json:"events,omitempty"`
}

// Stage holds the members of the file's stage of the same name.
type Stage struct {
	Name     string    `json:"name"`
	Clusters []Cluster `json:"clusters"`
}

// Cluster is a stage's part of one cluster.
type Cluster struct {
	Ref      string        `json:"ref"`
	Source   string        `json:"source"`
	Cloud    model.Cloud   `json:"cloud"`
	Identity model.Cluster `json:"cluster"`
	// ControlPlane means that the control plane is upgraded too.
	ControlPlane bool   `json:"controlPlane,omitempty"`
	Pools        []Pool `json:"pools"`
}

// Pool is one member.
type Pool struct {
	ID   model.PoolID `json:"id"`
	Name string       `json:"name"`
	// Image is the one that it had at the start.
	Image string `json:"image,omitempty"`
}

// KeyOf names a rollout's file and ConfigMaps. The same name with another target is another rollout.
func KeyOf(name string, target model.Target) record.Key {
	sum := sha256.Sum256([]byte(name + "\x00" + string(target.Version) + "\x00" + target.Image))
	return record.Key("poolguard-rollout-" + hex.EncodeToString(sum[:10]))
}

// Subject names the control plane for the engine.
func (c Cluster) Subject() model.Pool {
	return model.Pool{Source: c.Source, Cloud: c.Cloud, Cluster: c.Identity, Ref: c.Ref}
}

// SubjectOf names one of the cluster's pools for the engine.
func (c Cluster) SubjectOf(pool Pool) model.Pool {
	subject := c.Subject()
	subject.ID, subject.Name, subject.Ref = pool.ID, pool.Name, c.Ref+"/"+pool.Name
	return subject
}

// Clusters lists each member cluster once, in the order of the stages.
func (s *State) Clusters() []Cluster {
	var clusters []Cluster
	seen := map[string]bool{}
	for _, stage := range s.Stages {
		for _, cluster := range stage.Clusters {
			if !seen[cluster.Ref] {
				clusters = append(clusters, cluster)
			}
			seen[cluster.Ref] = true
		}
	}
	return clusters
}

// HasMember reports whether ref is that of a member pool, or of its cluster.
func (s *State) HasMember(ref string) bool {
	return slices.ContainsFunc(s.Stages, func(stage Stage) bool { return stage.hasMember(ref) })
}

func (s Stage) hasMember(ref string) bool {
	return slices.ContainsFunc(s.Clusters, func(c Cluster) bool {
		return c.Ref == ref || slices.ContainsFunc(c.Pools, func(p Pool) bool { return c.Ref+"/"+p.Name == ref })
	})
}

// Decode refuses text that no rollout could have written.
func Decode(text []byte) (*State, error) {
	var header struct{ Version int }
	if err := json.Unmarshal(text, &header); err != nil {
		return nil, errors.New("it is not valid JSON")
	}
	if header.Version > FormatVersion {
		return nil, fmt.Errorf("it has format version %d: %w", header.Version, record.ErrNewerFormat)
	}
	var s State
	if err := json.Unmarshal(text, &s); err != nil || s.Version < 1 || len(s.Stages) == 0 {
		return nil, errors.New("it does not have the form of a rollout's state")
	}
	s.Version = FormatVersion // version 2 only added fields and kinds of event
	if slices.ContainsFunc(s.withJoined().Clusters(), func(c Cluster) bool { return len(c.Pools) == 0 }) {
		return nil, errors.New("it has a cluster without pools")
	}
	if slices.ContainsFunc(s.Events, func(e Event) bool { return !record.ValidTarget(e.Got) }) {
		return nil, errors.New("it holds something that is not a version or an image")
	}
	return &s, nil
}

// ForCluster is the copy that a cluster keeps. It lacks the baselines of the others, which are large and name their workloads.
func (s *State) ForCluster(ref string) *State {
	return s.without(func(e Event) bool { return e.Kind == Baseline && e.Ref != ref })
}

// TrustedFrom drops what a copy from that cluster cannot vouch for, so that access to staging approves nothing in production.
func (s *State) TrustedFrom(ref string) *State {
	return s.ForCluster(ref).without(func(e Event) bool {
		holdsCluster := func(stage Stage) bool { return stage.Name == e.Stage && stage.hasMember(ref) }
		opensStage := e.Kind == Approved || e.Kind == Resumed
		return (opensStage && !slices.ContainsFunc(s.Stages, holdsCluster)) || (e.Kind == Unskipped && !Covers(ref, e.Ref))
	})
}

func (s *State) without(drop func(Event) bool) *State {
	smaller := *s
	smaller.Events = slices.DeleteFunc(slices.Clone(s.Events), drop)
	return &smaller
}

// Merge returns the members of whichever began first, with the events of both. Of an earlier round only the skips last.
// Either may be nil.
func Merge(a, b *State) *State {
	if a == nil || (b != nil && cmp.Or(a.Round-b.Round, b.Started.Compare(a.Started)) < 0) {
		a, b = b, a
	}
	if b == nil {
		return a
	}
	if b.Round < a.Round {
		b = b.without(func(e Event) bool { return e.Kind != Skipped && e.Kind != Unskipped })
	}
	merged := *a
	merged.Events = slices.Concat(a.Events, b.Events)
	slices.SortFunc(merged.Events, byOrder)
	merged.Events = slices.CompactFunc(merged.Events, func(x, y Event) bool { return x.ID == y.ID })
	return merged.withJoined()
}

// withJoined adds the members that joined after the start. One that has the name of an earlier one takes its place.
func (s *State) withJoined() *State {
	next := *s
	next.Stages = slices.Clone(s.Stages)
	for _, event := range s.All(Joined) {
		i := slices.IndexFunc(next.Stages, func(stage Stage) bool { return stage.Name == event.Stage })
		if i >= 0 && event.Member != nil {
			next.Stages[i] = next.Stages[i].With(*event.Member)
		}
	}
	return &next
}

// With returns the stage with a cluster's pools, and its control plane if that is set, among its members.
func (s Stage) With(joining Cluster) Stage {
	s.Clusters = slices.Clone(s.Clusters)
	i := slices.IndexFunc(s.Clusters, func(c Cluster) bool { return c.Ref == joining.Ref })
	if i < 0 {
		s.Clusters = append(s.Clusters, joining)
		return s
	}
	kept := slices.DeleteFunc(slices.Clone(s.Clusters[i].Pools), func(old Pool) bool {
		return slices.ContainsFunc(joining.Pools, func(pool Pool) bool { return pool.Name == old.Name })
	})
	joining.Pools = slices.SortedFunc(slices.Values(slices.Concat(kept, joining.Pools)), ByName)
	joining.ControlPlane = joining.ControlPlane || s.Clusters[i].ControlPlane
	s.Clusters[i] = joining
	return s
}

// ByName is the order in which a cluster's pools are upgraded.
func ByName(a, b Pool) int { return strings.Compare(a.Name, b.Name) }

// IsFinished reports whether every stage has passed.
func (s *State) IsFinished() bool {
	return !slices.ContainsFunc(s.Stages, func(stage Stage) bool { return !s.HasPassed(stage.Name) })
}
