package conformance

import (
	"crypto/sha256"
	"maps"
	"slices"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
)

// hearing shows the witnesses every exchange of a suite, and keeps each disagreement once.
type hearing struct {
	witnesses     []Witness
	heard         map[[sha256.Size]byte]bool
	disagreements map[string]bool
}

func newHearing(witnesses []Witness) *hearing {
	return &hearing{witnesses: witnesses, heard: map[[sha256.Size]byte]bool{}, disagreements: map[string]bool{}}
}

func (h *hearing) hear(exchange *cloudtest.Exchange) {
	request := exchange.Request
	if exchange.Call == "" {
		h.disagreements[request.Method+" "+request.URL.Path+" is not a call that the simulator, and so the policies, know"] = true
	}
	// Polls repeat most exchanges many times.
	digest := sha256.Sum256(slices.Concat([]byte(request.Method+request.URL.String()), exchange.Payload, exchange.Reply))
	if h.heard[digest] {
		return
	}
	h.heard[digest] = true
	for _, witness := range h.witnesses {
		for _, err := range witness(*exchange) {
			h.disagreements[exchange.Call+": "+err.Error()] = true
		}
	}
}

func (h *hearing) report(t *testing.T) {
	for _, disagreement := range slices.Sorted(maps.Keys(h.disagreements)) {
		t.Error(disagreement)
	}
}
