package upgrade_test

import (
	"context"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

func (r *rig) wantNoEvent(words string) {
	r.T.Helper()
	for _, event := range r.events {
		if strings.Contains(event.Message, words) {
			r.T.Errorf("an event says %q", event.Message)
		}
	}
}

func TestAnAbortDoesNotSayThatItFreezes(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		ctx, cancel := context.WithCancel(r.ctx())
		defer cancel()
		_, err := r.runUpgrade(ctx, func(event progress.Event) {
			if event.Kind == progress.EventWrite {
				cancel()
			}
		})
		r.wantError(err, "interrupted")
		r.do(r.planAction(upgrade.ActionAbort))
		r.wantEvent(progress.EventPhase, "aborting", "2..10")
		r.wantNoEvent("freezing")
	})
}

func TestHeadroomAndSpareNodesDoNotReadAsAShrink(t *testing.T) {
	run(t, "gke", cloudtest.Spec{}, func(r *rig) {
		result := r.do(r.planUpgrade(upgrade.Request{Headroom: 2}), nil)
		want(r, "lowest size", result.LowestDesired, model.Known(6))
		r.wantLine(result.Facts()[1].Lines, "6 desired", "a hold of 8, of which 2 came as headroom")
		r.wantEvent(progress.EventNotice, "back at the hold of 8")
		r.wantNoEvent("the size went from")
	})
}

func TestAPlanOnAHalfRolledPoolCountsItsOldNodes(t *testing.T) {
	runOn(t, []string{"gke"}, func(r *rig) {
		r.World.FailRoll(r.Pool, 1)
		_, err := r.try(r.planUpgrade(upgrade.Request{}))
		r.wantError(err, "failed")
		for _, action := range []upgrade.Action{upgrade.ActionResume, upgrade.ActionAbort} {
			r.wantLine(r.plan(r.planAction(action)).Notes, "is set to "+r.To.Short(), "still on "+r.From.Short())
		}
	})
}
