package aks_test

import (
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim/akssim"
)

func TestTheRollbackFailsItsCheckInAnUpgradeChannel(t *testing.T) {
	for profile, want := range map[string]model.CheckStatus{
		`{"upgradeChannel":"none"}`: model.CheckPassed, `{"upgradeChannel":"stable"}`: model.CheckFailed,
		`{"nodeOSUpgradeChannel":"NodeImage"}`: model.CheckWarning,
	} {
		cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
			b.Apply(cloudtest.Roll(b.To))
			b.SetOnCluster("autoUpgradeProfile", profile)
			_, checks := b.Client.PreflightRollback(b.T.Context(), b.Read(), model.Target{Version: b.From, Rollback: true})
			cloudtest.Equal(b, "the way back", checks[0].Status, model.CheckPassed)
			cloudtest.Equal(b, profile, checks[1].Status, want)
		})
	}
}

func TestHalfARollGoesBackOnlyIfAKSListsTheEarlierVersion(t *testing.T) {
	cloudtest.BothWays(t, "aks", cloudtest.Spec{}, akssim.HalfARollHasNoWayBack, func(b *cloudtest.Bench, isUnlisted bool) {
		b.World.FailRoll(b.Pool, 2)
		b.Apply(cloudtest.Roll(b.To))
		_, checks := b.Client.PreflightRollback(b.T.Context(), b.Read(), model.Target{Version: b.From, Rollback: true})
		cloudtest.Equal(b, "refused", checks[0].Final, isUnlisted)
	})
}
