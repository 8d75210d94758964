// Package timeline puts what the cluster, the cloud and our own records remember of a pool into one order. It is pure.
package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

const (
	// DefaultSpan covers a night.
	DefaultSpan = 12 * time.Hour
	// eventLife is how long an API server keeps events by default.
	eventLife = time.Hour
)

// Timeline is the output of `timeline -o json`.
type Timeline struct {
	Pool    string    `json:"pool"`
	Since   time.Time `json:"since"`
	Until   time.Time `json:"until"`
	Entries []Entry   `json:"entries"`
	// Sizes has a point for Since, and one for each change.
	Sizes   []Size   `json:"sizes"`
	Sources []Source `json:"sources"`
}

// Origin is who tells of an entry.
type Origin string

// The origins.
const (
	FromNodes      Origin = "node"
	FromAutoscaler Origin = "autoscaler"
	FromKarpenter  Origin = "karpenter"
	FromCloud      Origin = "cloud"
	FromPoolguard  Origin = "poolguard"
)

// Entry is one thing that happened.
type Entry struct {
	At      time.Time `json:"at"`
	Origin  Origin    `json:"origin"`
	Message string    `json:"message"`
	Warning bool      `json:"warning"`
	// Count is how often it happened in a row. At is the last time.
	Count int `json:"count"`
}

// Text is the message with its count.
func (e Entry) Text() string {
	if e.Count > 1 {
		return fmt.Sprintf("%s (%d times)", e.Message, e.Count)
	}
	return e.Message
}

// Source says how far back one source reaches.
type Source struct {
	Name string `json:"name"`
	// Reach is zero where the source has no limit, or does not tell it.
	Reach time.Time `json:"reach,omitzero"`
	Note  string    `json:"note,omitempty"`
	// Error is why it was not checked.
	Error string `json:"error,omitempty"`
}

// Text says what the source covers.
func (s Source) Text(now time.Time) string {
	switch {
	case s.Error != "":
		return "not checked: " + s.Error
	case s.Reach.IsZero():
		return s.Note
	}
	return strings.TrimSuffix("the last "+model.Age(now.Sub(s.Reach))+"; "+s.Note, "; ")
}

// Input is all that was read.
type Input struct {
	Since, Now time.Time
	Row        *model.Row
	// Neighbours are the cluster's pools, Row among them.
	Neighbours []*model.Row
	// Events are those of Nodes, of the autoscaler's ConfigMap, and of Karpenter's objects.
	Events    []model.Event
	EventsErr error
	Logs      []model.ActivityLog
	Runs      []Entry
	RunsErr   error
}

// Partial reports whether some source could not be read.
func (t Timeline) Partial() bool {
	return slices.ContainsFunc(t.Sources, func(source Source) bool { return source.Error != "" })
}

// Of builds the timeline.
func Of(in Input) Timeline {
	nodes := nodesOf(in)
	entries := slices.Concat(in.Runs, nodes.entries(), eventEntries(in, nodes))
	for _, log := range in.Logs {
		for _, activity := range log.Activities {
			entries = append(entries, Entry{At: activity.At, Origin: FromCloud, Message: activity.Message, Warning: activity.Failed})
		}
	}
	entries = slices.DeleteFunc(entries, func(entry Entry) bool { return entry.At.Before(in.Since) })
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.At.Compare(b.At) })
	return Timeline{
		Pool: in.Row.Ref, Since: in.Since, Until: in.Now, Entries: folded(entries), Sizes: sizesOf(in, nodes), Sources: sourcesOf(in),
	}
}

// folded makes one entry of those that repeat, as a failing launch does every minute.
func folded(entries []Entry) []Entry {
	kept := []Entry{}
	for _, entry := range entries {
		entry.Count = max(entry.Count, 1)
		last := len(kept) - 1
		if last >= 0 && kept[last].Origin == entry.Origin && kept[last].Message == entry.Message {
			kept[last].At, kept[last].Count = entry.At, kept[last].Count+entry.Count
			continue
		}
		kept = append(kept, entry)
	}
	return kept
}

// eventReach is the default life of an event, unless an older one proves a longer.
func eventReach(in Input) time.Time {
	reach := in.Now.Add(-eventLife)
	for _, event := range in.Events {
		if event.At.Before(reach) && !event.At.IsZero() {
			reach = event.At
		}
	}
	return reach
}

func sourcesOf(in Input) []Source {
	nodes := Source{Name: "Nodes", Note: "only those that still exist"}
	if in.Row.Nodes == nil {
		nodes.Error = cmp.Or(in.Row.ClusterError, "the cluster has not answered")
	}
	sources := []Source{
		nodes, {Name: "Kubernetes events", Note: "a cluster keeps them for an hour by default", Error: textOf(in.EventsErr)},
	}
	if in.EventsErr == nil {
		sources[1].Reach = eventReach(in)
	}
	for _, log := range in.Logs {
		source := Source{Name: log.Name, Reach: log.Reach, Error: textOf(log.Err)}
		if log.Reach.IsZero() {
			source.Note = "as many as the cloud still lists"
		}
		sources = append(sources, source)
	}
	if len(in.Logs) == 0 {
		sources = append(sources, Source{Name: "the cloud", Note: whyNoLog(in.Row)})
	}
	if in.Row.Manager != "" && in.Row.Karpenter == nil {
		return sources // poolguard cannot have changed it
	}
	return append(sources, Source{Name: "poolguard's runs", Note: "the newest, which the pool's record keeps", Error: textOf(in.RunsErr)})
}

func whyNoLog(row *model.Row) string {
	if row.Manager == "" {
		return "not shown, since its Kubernetes service lists no past changes; look in its audit log"
	}
	return "not shown, since this pool is known only from its cluster"
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
