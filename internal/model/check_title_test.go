package model

import "testing"

func TestACheckHasATitleEvenIfItsIDIsNotListed(t *testing.T) {
	for id, want := range map[CheckID]string{CheckClusterUnreachable: "Cluster reachable", "roll-strategy": "Roll strategy", "": ""} {
		if got := id.Title(); got != want {
			t.Errorf("%q: got %q, want %q", id, got, want)
		}
	}
}
