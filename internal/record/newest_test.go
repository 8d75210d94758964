package record

import (
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/model"
)

func save(run string, seq int, drivers string, changes ...func(*Record)) *Record {
	r := Record{Phase: model.PhaseWatch, Saved: model.Bounds{Set: true, Min: 3, Max: 7}}
	r.Run, r.Seq, r.Drivers = run, seq, strings.Split(drivers, "")
	for _, change := range changes {
		change(&r)
	}
	return &r
}

func closed(r *Record)     { r.Phase = model.PhaseClosed }
func afterOne(r *Record)   { r.Earlier = []string{"ONE"} }
func reachedOut(r *Record) { r.Shared = true }
func froze(r *Record)      { r.SentBounds = []model.Bounds{{Set: true, Min: 5, Max: 5}} }
func savedPin(r *Record)   { r.Saved = model.Bounds{Set: true, Min: 5, Max: 5} }

func TestNewestPicksTheRecordThatWasActedOn(t *testing.T) {
	for _, c := range []struct {
		name            string
		journal, shared *Record
		journalWins     bool
	}{
		{"no copy", save("ONE", 1, "a"), nil, true},
		{"no journal", nil, save("ONE", 1, "a"), false},
		{"the same save", save("ONE", 3, "a"), save("ONE", 3, "a"), true},
		{"the cluster lacks the last save", save("ONE", 4, "a", closed), save("ONE", 3, "a"), true},
		{"resumed here, unseen by the cluster", save("ONE", 4, "ab"), save("ONE", 3, "a"), true},
		{"taken over, with fewer saves", save("ONE", 9, "a"), save("ONE", 4, "ab"), false},
		{"both went on from one save", save("ONE", 9, "ab"), save("ONE", 4, "ac"), false},
		{"resumed here twice, and once there", save("ONE", 9, "abd"), save("ONE", 4, "ac"), false},
		{"a later run in the cluster", save("ONE", 9, "a"), save("TWO", 1, "b", afterOne), false},
		{"a later run here", save("TWO", 1, "b", afterOne), save("ONE", 9, "a", closed), true},
		{"ours died before the cluster heard of it", save("ONE", 2, "a", reachedOut, froze), save("TWO", 9, "b", closed), false},
		{"ours began while the cluster was away", save("TWO", 2, "a", froze), save("ONE", 9, "b", closed), true},
	} {
		got, err := Newest(c.journal, c.shared)
		if err != nil || (got == c.journal) != c.journalWins {
			t.Errorf("%s: got %+v, %v", c.name, got, err)
		}
	}
}

func TestARunThatSavedOurFreezeIsNotFollowed(t *testing.T) {
	_, err := Newest(save("ONE", 5, "a", reachedOut, froze), save("TWO", 5, "b", savedPin))
	if err == nil || !strings.Contains(err.Error(), "two unfinished runs") || !strings.Contains(err.Error(), "3..7") {
		t.Errorf("got %v", err)
	}
}
