package run

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// placePrefix matches the "main.tf:14: " before a line of Terraform.
var placePrefix = regexp.MustCompile(`(?m)^(\S+:\d+): `)

// AddReport adds the report of a run that has ended.
func AddReport(doc *layout.Document, run app.Run) {
	if run.Error != "" {
		doc.Item(styles.MarkError, styles.Bad(words.AdviceFor(run.Plan.Ref, run.Error)))
	} else {
		doc.Item(styles.MarkDone, styles.Strong(run.Result.Summary))
	}
	doc.Gap()
	result := *run.Result
	result.Next = slices.DeleteFunc(slices.Clone(result.Next), func(command string) bool { return words.HasKey(run.Plan.Ref, command) })
	addFacts(doc, result)
	for _, pool := range run.Result.Pools {
		doc.Heading(pool.Summary, "")
		addFacts(doc, pool)
	}
}

func addFacts(doc *layout.Document, result upgrade.Result) {
	for _, fact := range result.Facts() {
		// A line to paste gets a line of its own, below its place.
		doc.Field(fact.Name, styles.Plain(placePrefix.ReplaceAllString(strings.Join(fact.Lines, "\n"), "$1\n  ")))
	}
}

// AddEvents fills at most so many lines with the latest events. Only those that warn are shown in full,
// and with requests set, the writes.
func AddEvents(doc *layout.Document, events []progress.Event, maxLines int, requests bool) {
	if maxLines <= 0 || len(events) == 0 {
		return
	}
	var logs []*layout.Document
	for _, event := range slices.Backward(events) {
		log := doc.Sibling()
		stamp := styles.Dim(event.At.Local().Format(time.TimeOnly) + "  ")
		switch event.Kind {
		case progress.EventNotice, progress.EventPaused, progress.EventStalled, progress.EventPending:
			log.Wrap(styles.Warn(event.Message), stamp)
		case progress.EventWrite:
			message, _, _ := strings.Cut(event.Message, ": ")
			if requests {
				message = event.Message
			}
			log.Wrap(styles.Plain(message), stamp)
		default:
			log.Line(stamp, styles.Dim(event.Message))
		}
		maxLines -= log.Len()
		if maxLines < 0 {
			break
		}
		logs = append(logs, log)
	}
	doc.Gap()
	for _, log := range slices.Backward(logs) {
		doc.Append(log)
	}
}

func leavesTerraformBehind(result upgrade.Result) bool {
	return len(result.Terraform) > 0 || slices.ContainsFunc(result.Pools, leavesTerraformBehind)
}
