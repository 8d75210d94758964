package report

import (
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
	for _, f := range c.Findings {
		location := sarifLocation(f.Place).AddLogicalLocation(sarif.NewLogicalLocation().WithFullyQualifiedName(f.Address).WithKind("resource"))
		result := sarif.NewRuleResult(string(f.Rule)).WithRuleIndex(slices.Index(ruleIDs, f.Rule)).WithLevel(sarifLevels[f.Severity]).
			WithMessage(sarif.NewTextMessage(model.PrintableLines(fullMessage(f)))).AddLocation(location)
		if f.Silenced != "" {
			result.AddSuppression(sarif.NewSuppression().WithKind("inSource").WithJustification(f.Silenced))
		}
		run.Results = append(run.Results, result)
	}
	invocation := sarif.NewInvocation().WithExecutionSuccessful(len(c.Problems) == 0)
	for _, problem := range c.Problems {
		invocation.AddToolExecutionNotification(sarif.NewNotification().WithLevel("error").WithMessage(sarif.NewTextMessage(problem.Error())))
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

func sarifLocation(at model.Place) *sarif.Location {
	uri := url.URL{Path: filepath.ToSlash(at.File)}
	if filepath.IsAbs(at.File) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	line := max(at.Line, 1)
	return sarif.NewLocationWithPhysicalLocation(sarif.NewPhysicalLocation().
		WithArtifactLocation(sarif.NewSimpleArtifactLocation(uri.String())).WithRegion(sarif.NewSimpleRegion(line, line)))
}
