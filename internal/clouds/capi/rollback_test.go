package capi_test

import (
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim/capisim"
)

func TestKubeadmTakesOnlyAPatchBack(t *testing.T) {
	cloudtest.Run(t, "capi", cloudtest.Spec{UpToDate: true}, func(b *cloudtest.Bench) {
		b.World.Do(func() { b.Cluster.Notes[capisim.BootstrapNote] = "KubeadmConfigTemplate" })
		pool := b.Read()
		_, refusal := b.Client.Capabilities(pool).Rollback.Between(b.From, b.To)
		b.WantWords(refusal, "kubeadm")
		for version, isRefused := range map[model.Version]bool{b.From: true, b.To.Minor() + ".0": false} {
			_, checks := b.Client.PreflightRollback(b.T.Context(), pool, model.Target{Version: version, Rollback: true})
			cloudtest.Equal(b, "the return to "+string(version)+" is refused", checks[0].Final, isRefused)
		}
	})
}
