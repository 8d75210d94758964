package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

func sample(t testing.TB, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "v1", name))
	must(t, err)
	return text
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func upgradeRecord() record.Record {
	return record.Record{
		Version: record.FormatVersion, Run: "RUN1", Drivers: []string{"a"}, Seq: 1, Kind: record.KindUpgrade, Phase: model.PhaseWatch,
		Subject: record.Subject{
			Type: model.SubjectPool, Cloud: "ionos", Cluster: model.Cluster{ID: "cluster"}, Pool: "pool", Ref: "ionos/prod/workers",
		},
		Target: model.Target{Version: "1.24.9"}, Saved: model.Bounds{Set: true, Min: 3, Max: 7}, Hold: 5,
	}
}

func encoded(t testing.TB, value any) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	must(t, err)
	return text
}

func asWindowsSavesIt(text []byte) []byte {
	return append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
}

// wantWhole fails if the text has a field that the value has lost or changed.
func wantWhole(t *testing.T, text []byte, value any) {
	t.Helper()
	var written, kept map[string]any
	must(t, errors.Join(json.Unmarshal(text, &written), json.Unmarshal(encoded(t, value), &kept)))
	delete(written, "version")
	for field, want := range written {
		if !holds(kept[field], want) {
			t.Errorf("%s: got %v, want %v", field, kept[field], want)
		}
	}
}

func TestVersionOneRecordsOpenWhole(t *testing.T) {
	var journal []byte
	for line := range bytes.Lines(sample(t, "journal.jsonl")) {
		journal = append(journal, line...)
		last, err := LastIn(journal)
		must(t, err)
		wantWhole(t, line, last)
	}
	last, _ := LastIn(journal)
	if last.Phase != model.PhaseFailed || last.Saved != (model.Bounds{Set: true, Min: 2, Max: 12, PerZone: true}) || !last.Replacing.Sent {
		t.Errorf("the journal ends with %+v", last)
	}

	for _, name := range []string{"cluster-record.json", "record-with-runs.json"} {
		text := sample(t, name)
		decoded, err := record.Decode(text)
		must(t, err)
		wantWhole(t, text, decoded)
	}
}

// A key that changed would hide every open record from the next release.
func TestKeysAreStable(t *testing.T) {
	pool, err := LastIn(sample(t, "journal.jsonl"))
	must(t, err)
	if got := pool.Key(); got != "poolguard-056eff6de166d3b65b26" {
		t.Errorf("got %s", got)
	}
}

func TestALineTornAtAnyByteLosesNothingEarlier(t *testing.T) {
	disk, first, second := NewDisk(t.TempDir()), upgradeRecord(), upgradeRecord()
	second.Seq = 2
	must(t, disk.Append(first))
	path, line := disk.journalPath(first.Key()), encoded(t, second)
	whole, err := os.ReadFile(path)
	must(t, err)
	wantSeq := func(seq int) {
		t.Helper()
		if last, err := disk.Last(first.Key()); err != nil || last.Seq != seq {
			t.Fatalf("got %+v, %v, want save %d", last, err, seq)
		}
	}
	for cut := range len(line) {
		must(t, os.WriteFile(path, append(bytes.Clone(whole), line[:cut]...), 0o600))
		wantSeq(1)
	}
	must(t, disk.Append(second))
	wantSeq(2)
}

func TestAJournalOfOnlyATornLineHasNoRecord(t *testing.T) {
	for _, text := range []string{"", "\n", `{"version":1,"ru`} {
		if last, err := LastIn([]byte(text)); last != nil || err != nil {
			t.Errorf("%q: got %v, %v", text, last, err)
		}
	}
}

func TestAJournalSavedOnWindowsOpens(t *testing.T) {
	journal := sample(t, "journal.jsonl")
	firstLine, _, _ := bytes.Cut(journal, []byte("\n"))
	for _, text := range [][]byte{journal, append(bytes.Clone(firstLine), '\n')} {
		want, _ := LastIn(text)
		got, err := lastOnDisk(t, asWindowsSavesIt(text))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
	}
}

func TestANewerFormatIsRefusedAndNotSkipped(t *testing.T) {
	disk, old := NewDisk(t.TempDir()), upgradeRecord()
	must(t, disk.Append(old))
	must(t, appendLine(disk.journalPath(old.Key()), []byte(`{"version":3,"hold":{"zones":[1,2]}}`)))
	_, err := disk.Last(old.Key())
	if !errors.Is(err, record.ErrNewerFormat) || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("got %v", err)
	}
	if records, damaged := disk.Journals(); len(records) != 0 || damaged[old.Key()] == nil {
		t.Errorf("got %v and %v", records, damaged)
	}
}

func TestARecordThatNoRunCouldHaveWrittenIsRefused(t *testing.T) {
	for name, spoil := range map[string]func(*record.Record){
		"no run":            func(r *record.Record) { r.Run = "" },
		"unknown phase":     func(r *record.Record) { r.Phase = "paused" },
		"a freeze's phase":  func(r *record.Record) { r.Phase = model.PhaseFrozen },
		"failed in nothing": func(r *record.Record) { r.Phase = model.PhaseFailed },
		"no pool":           func(r *record.Record) { r.Pool = "" },
		"no target":         func(r *record.Record) { r.Target = model.Target{} },
		"a path as image":   func(r *record.Record) { r.Target.Image = "../other" },
		"negative hold":     func(r *record.Record) { r.Hold = -1 },
		"endless hold":      func(r *record.Record) { r.Hold = model.MostNodes + 1 },
		"bounds reversed":   func(r *record.Record) { r.Saved.Min = 8 },
		"too many done":     func(r *record.Record) { r.PoolsDone = 1 },
	} {
		spoilt := upgradeRecord()
		spoil(&spoilt)
		if _, err := record.Decode(encoded(t, spoilt)); err == nil {
			t.Errorf("%s: it was accepted", name)
		}
	}
}

func FuzzJournal(f *testing.F) {
	journal := sample(f, "journal.jsonl")
	for line := range bytes.Lines(journal) {
		f.Add(line)
	}
	f.Add(asWindowsSavesIt(journal[:len(journal)/4]))
	f.Add([]byte(`{"version":3}`))
	next := upgradeRecord()
	nextLine := encoded(f, next)
	f.Fuzz(func(t *testing.T, text []byte) {
		if after, err := LastIn(bytes.Join([][]byte{text, nextLine}, []byte("\n"))); err != nil || !after.Same(&next) {
			t.Fatalf("a record appended to it reads as %+v, %v", after, err)
		}
		last, err := LastIn(text)
		if err != nil || last == nil {
			return
		}
		written := encoded(t, last)
		again, err := LastIn(bytes.Join([][]byte{written, nextLine[:len(nextLine)/2]}, []byte("\n")))
		if err != nil || !bytes.Equal(encoded(t, again), written) {
			t.Fatalf("%s does not survive being saved again: %v", written, err)
		}
	})
}

// lastOnDisk reads a journal with this text from a state folder.
func lastOnDisk(t *testing.T, text []byte) (*record.Record, error) {
	disk := NewDisk(t.TempDir())
	must(t, os.MkdirAll(filepath.Dir(disk.journalPath("key")), 0o700))
	must(t, os.WriteFile(disk.journalPath("key"), text, 0o600))
	return disk.Last("key")
}

func TestAJournalOfZerosIsDamagedAndNotEmpty(t *testing.T) {
	open, closed := upgradeRecord(), upgradeRecord()
	closed.Phase = model.PhaseClosed
	zeros := make([]byte, 4096)
	for name, text := range map[string][]byte{
		"only zeros":            zeros,
		"zeros after an end":    slices.Concat(encoded(t, closed), []byte("\n"), zeros),
		"zeros within a record": slices.Concat(encoded(t, open)[:40], zeros),
		"other text":            []byte("not a journal\n"),
	} {
		if got, err := lastOnDisk(t, text); !errors.Is(err, ErrJournalDamaged) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
	got, err := lastOnDisk(t, slices.Concat(encoded(t, open), []byte("\n"), zeros))
	if err != nil || got.Saved != open.Saved {
		t.Errorf("zeros after an open record: got %v, %v", got, err)
	}
}

func TestALongJournalIsCutDownToItsNewestRecord(t *testing.T) {
	disk, saved := NewDisk(t.TempDir()), upgradeRecord()
	for saved.Seq = range 200 {
		must(t, disk.Append(saved))
	}
	info, err := os.Stat(disk.journalPath(saved.Key()))
	must(t, err)
	last, err := disk.Last(saved.Key())
	if err != nil || last.Seq != 199 || info.Size() > largestJournal+2048 {
		t.Errorf("got %v, %v from %d bytes", last, err, info.Size())
	}
}

// holds reports whether a decoded JSON value has all that another has. A migration may add fields.
func holds(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for field, value := range want {
			if !holds(object[field], value) {
				return false
			}
		}
		return true
	case []any:
		list, _ := got.([]any)
		return slices.EqualFunc(list, want, holds)
	}
	return got == want
}
