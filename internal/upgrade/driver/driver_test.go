package driver_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/upgrade/driver"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// drainFirstNode is an operation that the product does not have: it empties one node of a frozen pool, and then thaws that.
type drainFirstNode struct{ operation.Freeze }

func (drainFirstNode) Step(s *machine.Step) machine.Action {
	return s.Hold(model.PhaseFrozen+"-and-draining", func() machine.Action {
		if action, isDraining := s.Drain(s.Nodes[0]); isDraining {
			return action
		}
		return s.Enter(model.PhaseRestore)
	})
}

func TestANewOperationRunsThroughTheDriver(t *testing.T) {
	for _, cloud := range cloudtest.All {
		t.Run(cloud, func(t *testing.T) {
			cloudtest.Run(t, cloud, cloudtest.Spec{}, func(b *cloudtest.Bench) {
				before := b.Truth().Bounds
				source := subject.Source{Cloud: b.Client.Writer, Clusters: b.Client.Kube, Local: store.NewDisk(b.T.TempDir())}
				from, err := source.Open(b.Known()).ReadState(b.T.Context())
				b.Must(err)
				claim, ctx, err := from.Claim(b.T.Context(), "oncall")
				b.Must(err)
				defer claim.Release(ctx)
				d := driver.New(driver.Config{
					From: from, Claim: claim, Operation: drainFirstNode{}, Refresh: time.Second, Timeline: &progress.Timeline{},
				})
				d.Begin(record.Record{
					Kind: record.KindFreeze, Subject: record.SubjectOf(from.Pool), Phase: model.PhaseFreeze, Saved: from.Bounds,
					Seen: from.Bounds,
				})
				b.Must(d.Drive(ctx))

				pods, err := from.Client.PodsToDrain(ctx, from.Nodes[0].Name)
				b.Must(err)
				cloudtest.Equal(b, "pods left", len(pods), 0)
				cloudtest.Equal(b, "cordoned nodes", b.Truth().Cordoned, 1)
				cloudtest.Equal(b, "bounds", b.Truth().Bounds, before)
				isEviction := func(write record.LoggedWrite) bool { return strings.HasPrefix(write.Step, "evict pod") }
				cloudtest.Equal(b, "the log has an eviction", slices.ContainsFunc(d.Record().Log.Writes, isEviction), true)
				cloudtest.Equal(b, "outcome", d.Record().Outcome, record.Thawed)
			})
		})
	}
}
