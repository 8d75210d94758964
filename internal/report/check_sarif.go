package report

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/poolguard/poolguard/internal/model"
)

var sarifLevels = map[model.Severity]string{model.SeverityError: "error", model.SeverityWarning: "warning", model.SeverityInfo: "note"}

// WriteSARIF prints a SARIF 2.1.0 log.
func (c Checked) WriteSARIF(to io.Writer) error {
	run := sarif.NewRunWithInformationURI("poolguard", "https://github.com/poolguard/poolguard")
	ruleIDs := slices.Sorted(maps.Keys(c.Summaries))
	for _, rule := range ruleIDs {
		run.AddRule(string(rule)).WithDescription(c.Summaries[rule])
	}
	occurrences := map[string]int{}
	for _, a := range c.annotations() {
		// Code scanning disregards suppressions, and would open an alert for each.
		if f := a.findings[0]; f.Silenced != "" || f.Baselined {
			continue
		}
		rule := a.findings[0].Rule
		// With no line in it, the fingerprint survives edits above the finding.
		sum := sha256.Sum256([]byte(string(rule) + "\n" + a.File + "\n" + a.firstAddress()))
		hash := hex.EncodeToString(sum[:16])
		occurrences[hash]++
		fingerprints := map[string]string{"poolguard/v1": fmt.Sprintf("%s:%d", hash, occurrences[hash])}
		run.Results = append(run.Results, c.sarifResult(a).WithRuleIndex(slices.Index(ruleIDs, rule)).WithPartialFingerprints(fingerprints))
	}
	invocation := sarif.NewInvocation().WithExecutionSuccessful(len(c.Problems) == 0)
	for _, problem := range c.Problems {
		message := sarif.NewTextMessage(problem.Error())
		invocation.AddToolExecutionNotification(sarif.NewNotification().WithLevel("error").WithMessage(message))
	}
	for _, note := range c.Notes {
		invocation.AddToolExecutionNotification(sarif.NewNotification().WithLevel("note").WithMessage(sarif.NewTextMessage(note)))
	}
	run.AddInvocation(invocation)
	log := sarif.NewReport()
	log.AddRun(run)
	if err := log.PrettyWrite(to); err != nil {
		return err
	}
	_, err := io.WriteString(to, "\n")
	return err
}

func (c Checked) sarifResult(a *annotation) *sarif.Result {
	f, line := a.findings[0], max(a.Line, 1)
	physical := sarif.NewPhysicalLocation().WithArtifactLocation(sarifArtifact(a.File)).WithRegion(sarif.NewSimpleRegion(line, line))
	logical := sarif.NewLogicalLocation().WithFullyQualifiedName(f.Address).WithKind("resource")
	result := sarif.NewRuleResult(string(f.Rule)).WithLevel(sarifLevels[f.Severity]).
		WithMessage(sarif.NewTextMessage(model.PrintableLines(c.message(a)))).
		AddLocation(sarif.NewLocationWithPhysicalLocation(physical).AddLogicalLocation(logical))
	if f.Edit != nil && len(c.Replacements[*f.Edit]) > 0 {
		result.Fixes = append(result.Fixes, c.sarifFix(*f.Edit))
	}
	return result
}

func (c Checked) sarifFix(edit model.Edit) *sarif.Fix {
	change := &sarif.ArtifactChange{ArtifactLocation: sarifArtifact(c.path(edit.File))}
	for _, r := range c.Replacements[edit] {
		region := sarif.NewSimpleRegion(r.StartLine, r.EndLine).WithStartColumn(r.StartColumn).WithEndColumn(r.EndColumn)
		inserted := &sarif.ArtifactContent{Text: &r.Text}
		change.Replacements = append(change.Replacements, &sarif.Replacement{DeletedRegion: region, InsertedContent: inserted})
	}
	description := sarif.NewTextMessage("Add " + edit.Add + " to ignore_changes")
	return &sarif.Fix{Description: description, ArtifactChanges: []*sarif.ArtifactChange{change}}
}

func sarifArtifact(path string) *sarif.ArtifactLocation {
	uri := url.URL{Path: path}
	if filepath.IsAbs(path) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return sarif.NewSimpleArtifactLocation(uri.String())
}
