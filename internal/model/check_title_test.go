package model

import "testing"

func TestACheckHasATitleEvenIfItsIDIsNotListed(t *testing.T) {
	for id, want := range map[CheckID]string{CheckClusterUnreachable: "Cluster reachable", "roll-strategy": "Roll strategy", "": ""} {
		if got := id.Title(); got != want {
			t.Errorf("%q: got %q, want %q", id, got, want)
		}
	}
}

func TestATitleSaysWhatTheCheckFound(t *testing.T) {
	for want, check := range map[string]Check{
		"Nodes can be drained":     Passed(CheckDrainBlocked, ""),
		"A drain would be blocked": Failed(CheckDrainBlocked, "", ""),
		"Pools may be changed too": Warning("pool-reconcile", "", ""),
		"Roll strategy":            Warning("roll-strategy", "", ""),
	} {
		if got := check.Title(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
