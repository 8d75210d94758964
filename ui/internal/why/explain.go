package why

import (
	"context"
	"regexp"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/health/scaling"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// The page is built for every frame, so its lists are cut off.
const (
	nodesShown  = 5
	causesShown = 30
)

// NewExplanation returns the page that says why a pool does not shrink or grow.
func NewExplanation(ctx *page.Context, row *model.Row) *Page {
	return &Page{ctx: ctx, title: "Why " + row.Ref, pool: page.KeyOf(&row.Pool), read: readExplanation}
}

func readExplanation(ctx context.Context, backend page.Backend, cluster *fleet.Cluster, row *model.Row) answer {
	explanations, err := backend.Explain(ctx, cluster, row)
	if err != nil {
		return failure(err.Error())
	}
	x := explanations[0]
	return answer{write: func(doc *layout.Document) { writeExplanation(doc, x) }, copy: commandsIn(x)}
}

// command matches the command in a remedy, without the words around it.
var command = regexp.MustCompile(`(?:^|: )((?:kubectl|poolguard) .*?)(?:  # .*)?$`)

func commandsIn(x scaling.Explanation) (snippets []page.Snippet) {
	var remedies []string
	for _, hold := range x.Growth {
		remedies = append(remedies, hold.Remedy)
	}
	for _, cause := range x.Causes {
		remedies = append(remedies, cause.Remedies(nodesShown)...)
	}
	for _, remedy := range remedies {
		if match := command.FindStringSubmatch(remedy); match != nil {
			snippets = append(snippets, page.Snippet{Kind: "command", Text: match[1]})
		}
	}
	return snippets
}

func writeExplanation(doc *layout.Document, x scaling.Explanation) {
	indent, fix := styles.Space(2), styles.Dim("fix: ")
	doc.Heading("Growing", "")
	if len(x.Growth) == 0 {
		doc.Line(styles.Dim("No pod is waiting for a node."))
	}
	for _, hold := range x.Growth {
		doc.Item(holdMark(hold), styles.Plain(hold.Message))
		doc.Wrap(styles.Accent(hold.Remedy), indent, fix)
	}
	doc.Heading("Shrinking", "")
	if len(x.Causes) == 0 || x.Summary != x.Causes[0].Title {
		doc.Wrap(styles.Plain(x.Summary))
	}
	for _, cause := range x.Causes[:min(len(x.Causes), causesShown)] {
		doc.Item(causeMark(cause), styles.Strong(cause.Title))
		for _, line := range cause.Lines(nodesShown) {
			doc.Wrap(styles.Plain(line), indent)
		}
		for _, remedy := range cause.Remedies(nodesShown) {
			doc.Wrap(styles.Accent(remedy), indent, fix)
		}
	}
	if more := len(x.Causes) - causesShown; more > 0 {
		doc.Line(styles.Dim("and " + model.Plural(more, "more cause") + "; `" + model.Program + " explain` lists all"))
	}
	doc.Gap()
	for _, omission := range x.NotChecked {
		doc.Field("Not checked", styles.Warn(omission))
	}
	doc.Field("Rules", styles.Dim(x.Rules))
	doc.Field("Assumed", styles.Dim(x.Assumptions()))
}

func holdMark(hold scaling.Hold) styles.Text {
	switch hold.Reason {
	case scaling.Growing:
		return styles.MarkRunning
	case scaling.NoFit, scaling.LowPriority, scaling.Waiting:
		return styles.MarkNone
	}
	return styles.MarkError
}

func causeMark(cause scaling.Cause) styles.Text {
	switch {
	case cause.Verdicts[0].Removable:
		return styles.MarkDone
	case cause.Gain.Or(0) > 0:
		return styles.MarkWarning
	}
	return styles.MarkNone
}
