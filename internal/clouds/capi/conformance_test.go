package capi_test

import (
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest/conformance"
)

func TestConformance(t *testing.T) { conformance.Run(t, "capi") }

func TestConformanceWithAClusterClass(t *testing.T) { conformance.Run(t, "capi-topology") }
