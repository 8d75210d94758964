package ibm_test

import (
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest/conformance"
)

func TestConformanceVPC(t *testing.T) { conformance.Run(t, "ibm-vpc") }

func TestConformanceClassic(t *testing.T) { conformance.Run(t, "ibm-classic") }
