package runreport

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

func TestNoStoredTextComesAlive(t *testing.T) {
	const text = "EVIL @all [x](http://x) <b>\n# `two` \x1b[2J"
	run := record.Run{
		ID: text, Kind: text, Outcome: text, Failure: text, Target: model.Target{Image: text},
		Accepted: []model.CheckID{text}, Notes: []string{text},
		Log: record.Log{
			Sessions: []record.Session{{Operator: text, At: time.Now(), Action: text, Reason: text, Rollout: text}},
			Writes:   []record.LoggedWrite{{Operator: text, Step: text, Change: text, Answer: text, Error: text}},
			After:    model.Sizes{Target: model.Target{Version: text}}, Terraform: []string{text},
		},
	}
	report := OfPool(Subject{Ref: text, Runs: []record.Run{run, run}}, nil, 1)
	markdown := report.Markdown()
	outsideCode := regexp.MustCompile("`` .*? ``").ReplaceAllString(markdown, "")
	if !strings.Contains(markdown, "EVIL @all") || strings.ContainsAny(outsideCode, "@[<`") || strings.Contains(outsideCode, "EVIL") {
		t.Errorf("got\n%s", markdown)
	}
	if plain := report.Text(); strings.Contains(plain, "\x1b") || strings.Contains(plain, "\n#") {
		t.Errorf("got %q", plain)
	}
}
