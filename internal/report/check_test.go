package report

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/poolguard/poolguard/internal/model"
)

var awkwardCheck = Checked{
	Findings: []model.Finding{{
		Rule: "count-resets", Severity: model.SeverityError, Address: "t.a[\"\x1b[2J\"]", Place: model.Place{File: "a b,c:d.tf", Line: 3},
		From: model.Known(5), To: model.Known(3), Message: "100%\r\n::error::forged", Silenced: "",
	}, {
		Rule: "count-resets", Severity: model.SeverityWarning, Address: "t.b", Place: model.Place{File: "plan.json"},
		Message: "m", Silenced: "on purpose",
	}},
	Problems:  []error{errors.New("unreadable")},
	Summaries: map[model.Rule]string{"count-resets": "summary"},
}

func printedCheck(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	if strings.ContainsAny(out.String(), "\x1b\r") {
		t.Errorf("control characters in %q", &out)
	}
	return out.String()
}

func TestCheckTextKeepsFileTextOnItsLine(t *testing.T) {
	got := printedCheck(t, awkwardCheck.WriteText)
	if strings.Contains(got, "\n::error") || !strings.Contains(got, "5 → 3, removes 2 nodes") {
		t.Error(got)
	}
}

func TestCheckGitHubEscapes(t *testing.T) {
	got, _, _ := strings.Cut(printedCheck(t, awkwardCheck.WriteGitHub), "\n")
	const command = "::error file=a b%2Cc%3Ad.tf,line=3,title=poolguard count-resets::"
	want := command + "t.a[\"\ufffd[2J\"]: 5 → 3, removes 2 nodes: 100%25%0A::error::forged"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestCheckSARIFIsValid(t *testing.T) {
	log, err := sarif.FromString(printedCheck(t, awkwardCheck.WriteSARIF))
	if err != nil {
		t.Fatal(err)
	}
	if err := log.Validate(); err != nil {
		t.Error(err)
	}
	results := log.Runs[0].Results
	uri := *results[0].Locations[0].PhysicalLocation.ArtifactLocation.URI
	if uri != "./a%20b,c:d.tf" || results[0].Level != "error" || len(results) != 1 {
		t.Errorf("uri %s, results %+v", uri, results)
	}
}

func TestCheckSARIFLeavesOutWhatIsSilencedOrInTheBaseline(t *testing.T) {
	checked := Checked{Findings: []model.Finding{{Rule: "count-resets", Silenced: "meant"}, {Rule: "count-resets", Baselined: true}}}
	if got := printedCheck(t, checked.WriteSARIF); !strings.Contains(got, `"results": []`) {
		t.Error(got)
	}
}
