package gke_test

import (
	"slices"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim/gkesim"
)

func TestTheRollbackFailsItsCheckIfGKEWouldUpgradeAgain(t *testing.T) {
	for reason, want := range map[string]model.CheckStatus{
		"": model.CheckFailed, "MAINTENANCE_WINDOW": model.CheckFailed,
		"MAINTENANCE_EXCLUSION_NO_UPGRADES": model.CheckPassed, "MAINTENANCE_EXCLUSION_NO_MINOR_UPGRADES": model.CheckPassed,
	} {
		cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
			b.Set("management", `{"autoUpgrade":true}`)
			b.World.Do(func() { b.Cluster.Notes[gkesim.PausedReasonNote] = reason })
			_, checks := b.Client.PreflightRollback(b.T.Context(), b.Read(), model.Target{Version: b.From, Rollback: true})
			cloudtest.Equal(b, "with the reason "+reason, checks[1].Status, want)
		})
	}
}

func TestGKEIgnoresTheWrongWayBack(t *testing.T) {
	for _, isHalfDone := range []bool{false, true} {
		cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
			if isHalfDone {
				b.World.FailRoll(b.Pool, 2)
			}
			b.Apply(cloudtest.Roll(b.To))
			back := model.Write{Kind: model.WriteRoll, Target: model.Target{Version: b.From, Rollback: true}, HalfDone: !isHalfDone}
			b.Apply(back)
			cloudtest.Equal(b, "new nodes are left", slices.Contains(b.Truth().Versions, b.To), true)
			back.HalfDone = isHalfDone
			b.Apply(back)
			cloudtest.Equal(b, "new nodes are left", slices.Contains(b.Truth().Versions, b.To), false)
		})
	}
}
