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

func TestAPodRangeThatOtherPoolsHaveFilledHasNoRoom(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Set("networkConfig", `{"podRange":"pods","podIpv4CidrBlock":"10.8.0.0/16","podIpv4RangeUtilization":0.1}`)
		b.WantCheck(b.Check(model.CheckSurgeAddresses, model.Target{Version: b.To}), model.CheckPassed)
		b.Rewrite("subnetworks.get", `"65536"`, `"255"`)
		b.WantCheck(b.Check(model.CheckSurgeAddresses, model.Target{Version: b.To}), model.CheckFailed, "pod range pods has 0 blocks")
	})
}

func TestANodeNeedsEveryQuotaThatItsMachineCountsAgainst(t *testing.T) {
	const (
		t4 = `{"machineType":"n1-standard-4","diskType":"pd-balanced",
			"accelerators":[{"acceleratorType":"nvidia-tesla-t4","acceleratorCount":"1"}]}`
		a100 = `{"machineType":"a2-highgpu-1g","accelerators":[{"acceleratorType":"nvidia-tesla-a100","acceleratorCount":"1"}]}`
	)
	for _, test := range []struct {
		config, network, usedUp string
		want                    model.CheckStatus
		words                   string
	}{
		{config: a100, want: model.CheckPassed},
		{config: a100, usedUp: "16", want: model.CheckFailed, words: "NVIDIA_A100_GPUS"},
		{config: t4, usedUp: "8", want: model.CheckFailed, words: "NVIDIA_T4_GPUS"},
		{config: t4, usedUp: "81920", want: model.CheckFailed, words: "SSD_TOTAL_GB"},
		{config: t4, usedUp: "575", want: model.CheckFailed, words: "IN_USE_ADDRESSES"},
		{config: t4, usedUp: "575", network: `"enablePrivateNodes":true`, want: model.CheckPassed},
		{config: `{"machineType":"n4-standard-4"}`, want: model.CheckNotChecked, words: "Quotas page"},
	} {
		cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
			b.Rewrite("nodePools.get", `{"imageType":"COS_CONTAINERD","machineType":"e2-standard-4"}`, test.config)
			b.Set("networkConfig", "{"+test.network+"}")
			if test.usedUp != "" {
				b.Rewrite("regions.get", `"limit":`+test.usedUp+",", `"limit":0,`)
			}
			b.WantCheck(b.Check(model.CheckSurgeQuota, model.Target{Version: b.To}), test.want, test.words)
		})
	}
}
