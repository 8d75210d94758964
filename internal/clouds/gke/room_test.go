package gke_test

import (
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
)

func TestANodeNeedsAWholeBlockOfThePodRange(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Set("networkConfig", `{"podIpv4CidrBlock":"10.8.0.0/21","podIpv4RangeUtilization":1}`)
		b.WantCheck(b.Check(model.CheckSurgeAddresses, model.Target{Version: b.To}), model.CheckFailed, "0 blocks of /24 free")
		b.Set("networkConfig", `{"podIpv4CidrBlock":"10.8.0.0/21","podIpv4RangeUtilization":0.875}`)
		b.Set("upgradeSettings", `{"maxSurge":3,"strategy":"SURGE"}`)
		b.WantCheck(b.Check(model.CheckSurgeAddresses, model.Target{Version: b.To}), model.CheckWarning, "may need 3")
		cloudtest.Equal(b, "the roll", b.Client.Capabilities(b.Read()).Roll.String(), "3 nodes at a time, with 3 surge nodes")
	})
}
