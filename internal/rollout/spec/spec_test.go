package spec

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

var checks = []model.CheckID{model.CheckDrainBlocked}

func TestTheReleasedSampleOpensInAnyOrdinaryForm(t *testing.T) {
	text, err := os.ReadFile("testdata/v1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	plain, err := Parse(text, checks)
	if err != nil || plain.To != "1.30" || plain.Stages[0].SoakTime() != 2*time.Hour || plain.Stages[1].Window.Zone != "Europe/Berlin" {
		t.Fatalf("got %+v, %v", plain, err)
	}
	windows, err := Parse([]byte("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")), checks)
	if err != nil || !reflect.DeepEqual(windows, plain) {
		t.Errorf("with a BOM and CRLF: %+v, %v", windows, err)
	}
	written, _ := plain.Text()
	again, err := Parse(written, checks)
	if rewritten, _ := again.Text(); err != nil || string(rewritten) != string(written) {
		t.Errorf("after saving: %v\n%s", err, written)
	}
}

func TestAMistakeNamesItsLine(t *testing.T) {
	const head = "name: x\nto: 1.34\nstages:\n- name: a\n  pools: [a/b/c]\n"
	wanted := map[string]string{
		"":                                         "line 1: the rollout needs a `name`",
		"name: x\nto: next\n":                      `line 2: "next" is not a Kubernetes version`,
		"name: x\nto: 1.3\nimage: latest\n":        "line 3: give either",
		"version: 2\n":                             "line 1: this poolguard reads up to version 1",
		head + "  approvl: true\n":                 `line 6: unknown key "approvl"; did you mean`,
		head + "  soak: 2\n":                       `line 6: "2" is not a length of time`,
		head + "  parallel: -1\n":                  "line 6: `parallel` must be",
		head + "  where: is:broken\n":              "line 6: is: takes one of",
		head + "  where: 'label: prod'\n":          "line 6: label: has no value",
		head + "  where: !db\n":                    "line 6: YAML drops a word that begins with !",
		head + "  where: ! db\n":                   "line 6: YAML drops this !",
		head + "  where: '! db'\n":                 "line 6: ! has no value",
		head + "  where: '!lable:env=prod'\n":      `line 6: there is no key "lable"; did you mean label?`,
		head + "  where: is:froz\n":                "line 6: is: takes one of",
		head + "  clusters:\n  # - a/b\n":          "line 6: `clusters` is empty",
		head + "  clusters: []\n":                  "line 6: `clusters` is empty",
		head + "  approval: # true\n":              "line 6: `approval` is empty",
		head + "  window: {days: [], zone: UTC}\n": "line 6: `days` is empty",
		head + "  headroom: 1.9\n":                 "line 6: expected a whole number",
		head + "  clusters: [prod]\n":              `line 6: "prod" must have the form SOURCE/CLUSTER`,
		head + "  exclude: ['a/[b']\n":             `line 6: "a/[b" is not a glob`,
		head + "- {name: a, where: x}\n":           "line 6: two stages are named a",
		head + "- {name: b}\n":                     "line 6: stage b selects nothing",
		head + "accept: [drain-bloked]\n":          `line 6: there is no check "drain-bloked"`,
		head + "  window: {days: [Tues]}\n":        `line 6: "Tues" is not a day`,
		head + "  window: {from: 9 o'clock}\n":     "line 6: the window needs `from`",
		head + "  window:\n    from: 09:00\n    to: 16:00\n    zone: Berlin\n": "line 9: the window needs a `zone`",
	}
	for text, want := range wanted {
		if _, err := Parse([]byte(text), checks); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestAWindowGoesByTheClockOnTheWall(t *testing.T) {
	// Berlin's clocks skip 02:00 to 03:00 on Sunday 29 March 2026, and repeat that hour on Sunday 25 October.
	cases := []struct{ window, now, opens string }{
		{"days: [Tue], from: 09:00, to: 16:00", "2026-01-06T08:00:00Z", "2026-01-06T08:00:00Z"},
		{"days: [Tue], from: 09:00, to: 16:00", "2026-01-06T15:00:00Z", "2026-01-13T08:00:00Z"},
		{"days: [Fri], from: 22:00, to: 04:00", "2026-01-10T02:59:30Z", "2026-01-10T02:59:30Z"},
		{"days: [Fri], from: 22:00, to: 04:00", "2026-01-09T01:00:00Z", "2026-01-09T21:00:00Z"},
		{"days: [Sat], from: 22:00, to: 04:00", "2026-03-29T02:00:00Z", "2026-04-04T20:00:00Z"},
		{"days: [Sun], from: 02:30, to: 03:30", "2026-03-28T12:00:00Z", "2026-03-29T01:00:00Z"},
		{"days: [Sun], from: 02:00, to: 02:30", "2026-03-28T12:00:00Z", "2026-04-05T00:00:00Z"},
		{"days: [Sun], from: 02:00, to: 02:30", "2026-10-25T00:30:00Z", "2026-10-25T01:00:00Z"},
		{"from: 00:00, to: 24:00", "2026-10-25T22:59:59Z", "2026-10-25T22:59:59Z"},
	}
	for _, c := range cases {
		text := "{name: x, to: 1.34, stages: [{name: a, where: b, window: {zone: Europe/Berlin, " + c.window + "}}]}"
		file, err := Parse([]byte(text), checks)
		if err != nil {
			t.Fatal(err)
		}
		now, _ := time.Parse(time.RFC3339, c.now)
		if got := file.Stages[0].Window.NextOpen(now).UTC().Format(time.RFC3339); got != c.opens {
			t.Errorf("%s at %s: it opens at %s, want %s", c.window, c.now, got, c.opens)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("{name: x, to: 1.34, stages: [{name: a, where: b, window: {zone: UTC, from: 01:00, to: 02:00}}]}")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse([]byte(text), checks)
		if err != nil {
			return
		}
		for _, stage := range file.Stages {
			if !stage.Window.IsOpen(stage.Window.NextOpen(time.Unix(0, 0))) {
				t.Error("the window is closed when it opens")
			}
		}
	})
}
