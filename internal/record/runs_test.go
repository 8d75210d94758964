package record

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func loggedRun(n, writes int, reason string) *Record {
	r := &Record{Kind: KindUpgrade, Run: fmt.Sprint("RUN", n), Drivers: []string{"a"}, Started: time.Unix(int64(n), 0), Outcome: Upgraded}
	r.Log.Sessions = []Session{{Driver: "a", Operator: "first", Reason: reason}}
	for i := range writes {
		r.Log.SetWrite(Entry{ID: fmt.Sprint(i), Request: strings.Repeat("x", 1000)}.Logged())
	}
	return r
}

func TestARecordKeepsTenRunsWithinItsSize(t *testing.T) {
	var last *Record
	for n := range 13 {
		next := loggedRun(n, 90, strings.Repeat("é", MaxReason))
		next.SetPast(RunsOf(last))
		last = next
	}
	runs := RunsOf(last)
	if len(runs) != RunsKept || runs[0].ID != "RUN3" || sizeOf(last) > maxPastBytes+maxWriteBytes+2048 {
		t.Fatalf("got %d runs from %s, in %d bytes", len(runs), runs[0].ID, sizeOf(last))
	}
	for _, run := range runs {
		if writes := run.Writes; len(writes)+run.WritesOmitted != 90 || writes[0].ID != "0" || writes[len(writes)-1].ID != "89" {
			t.Errorf("%s has %d writes, and omits %d", run.ID, len(writes), run.WritesOmitted)
		}
	}
}
