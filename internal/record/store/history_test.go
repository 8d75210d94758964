package store

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/poolguard/poolguard/internal/record"
)

func diskWithHistory(t *testing.T, text []byte) *Disk {
	t.Helper()
	disk := NewDisk(t.TempDir())
	must(t, os.WriteFile(disk.historyPath(), text, 0o600))
	return disk
}

func TestAVersionOneHistoryOpensWhole(t *testing.T) {
	text := sample(t, "history.jsonl")
	lines := slices.Collect(bytes.Lines(text))
	for _, saved := range [][]byte{text, asWindowsSavesIt(text)} {
		entries, err := diskWithHistory(t, saved).History()
		if err != nil || len(entries) != 3 {
			t.Fatalf("got %d entries, %v, want 3", len(entries), err)
		}
		for i, entry := range entries {
			wantWhole(t, lines[2*i+1], entry) // a write's second line has its answer
		}
	}
}

func TestAWriteWhoseAnswerWasTornStaysInTheHistory(t *testing.T) {
	text := sample(t, "history.jsonl")
	disk := diskWithHistory(t, text[:len(text)-20])
	must(t, disk.Log(record.Entry{ID: "next", Answer: record.AnswerRefused}))
	entries, err := disk.History()
	if err != nil || len(entries) != 4 || entries[2].Answer != record.AnswerUnknown || entries[3].Answer != record.AnswerRefused {
		t.Errorf("got %+v, %v", entries, err)
	}
}

func TestANewerHistoryIsRefused(t *testing.T) {
	if _, err := diskWithHistory(t, []byte(`{"version":2,"before":[]}`)).History(); !errors.Is(err, record.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}
