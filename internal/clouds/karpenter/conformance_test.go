package karpenter_test

import (
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest/conformance"
)

func TestConformance(t *testing.T) {
	for _, cloud := range []string{"eks", "aks"} {
		t.Run(cloud, func(t *testing.T) { conformance.RunKarpenter(t, cloud) })
	}
}
