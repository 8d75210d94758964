package runreport

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// TimeLayout gives a time with its zone, since a report is read in other places than it was written.
const TimeLayout = "2006-01-02 15:04:05 -07:00"

// Section is a heading with its facts.
type Section struct {
	Title string
	Facts []Fact
}

// Fact is a name with one line or more.
type Fact struct {
	Name  string
	Lines []string
}

func (s *Section) add(name string, lines ...string) {
	if len(lines) > 0 && lines[0] != "" {
		s.Facts = append(s.Facts, Fact{name, lines})
	}
}

// wording puts a report into words. All that came from a record goes through quote, since anyone with access could have written it.
type wording struct{ quote func(string) string }

var plainWords = regexp.MustCompile(`^[a-z][a-z -]*$`)

// word is for values that are our own in any honest record.
func (w wording) word(text string) string {
	if plainWords.MatchString(text) {
		return text
	}
	return w.quote(text)
}

// after returns the prefix and the quoted text, or nothing if there is no text.
func (w wording) after(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + w.quote(text)
}

func (w wording) all(texts []string) (quoted []string) {
	for _, text := range texts {
		quoted = append(quoted, w.quote(text))
	}
	return quoted
}

func when(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Local().Format(TimeLayout)
}

func (w wording) sections(r *Report) (sections []Section) {
	if len(r.Problems) > 0 {
		sections = append(sections, Section{"This report may be incomplete", []Fact{{"Why", w.all(r.Problems)}}})
	}
	if r.Rollout != nil {
		sections = append(sections, w.rollout(r.Rollout))
	}
	if len(r.Runs) == 0 {
		sections = append(sections, Section{Title: "No run of " + r.Of + " " + w.quote(r.Name) + " was found"})
	}
	for _, run := range r.Runs {
		sections = append(sections, w.run(run))
	}
	if len(r.Earlier) == 0 {
		return sections
	}
	var lines []string
	for _, run := range r.Earlier {
		by := ", by " + strings.Join(w.all(run.Operators), " and ")
		lines = append(lines, when(run.Started)+"  "+w.title(run)+by+w.after(": ", run.Reason))
	}
	return append(sections, Section{"Earlier runs", []Fact{{"Runs", lines}}})
}

func (w wording) rollout(r *Rollout) Section {
	section := Section{Title: fmt.Sprintf("Rollout %s to %s: %s", w.quote(r.Name), w.quote(r.Target.String()), r.State)}
	section.add("Reason", cmp.Or(w.after("", r.Reason), "none was given"))
	section.add("Started", when(r.Started)+w.after(", by ", r.Operator))
	for _, stage := range r.Stages {
		lines := []string{w.quote(stage.Name) + ": " + string(stage.State) + w.after("; ", stage.Reason)}
		for _, member := range stage.Members {
			lines = append(lines, w.quote(member.Ref)+": "+string(member.State)+w.after("; ", member.Reason))
		}
		section.add("Stage", lines...)
	}
	var decisions []string
	for _, d := range r.Decisions {
		what := w.word(string(d.Kind)) + w.after(" stage ", d.Stage) + w.after(" ", d.Ref) + w.after(": ", d.Message)
		decisions = append(decisions, when(d.At)+"  "+w.quote(d.Operator)+": "+what)
	}
	section.add("Decisions", decisions...)
	section.add("Warnings", w.all(r.Warnings)...)
	return section
}

func (w wording) title(run Run) string {
	what := map[record.Kind]string{
		record.KindUpgrade: "Upgrade of", record.KindFreeze: "Freeze of", record.KindScale: "Scale of",
		record.KindCluster: "Upgrade of cluster", record.KindDrain: "Drain in", record.KindReplace: "Replacement in",
		record.KindCordon: "Change of nodes in", record.KindMigrate: "Migration of",
	}[run.Kind]
	if run.Target.Rollback {
		what = strings.Replace(what, "Upgrade", "Rollback", 1)
	}
	return cmp.Or(what, "Run on") + " " + w.quote(run.Ref) + w.after(" to ", run.Target.String()) + ": " + w.word(run.Outcome)
}

func (w wording) run(run Run) Section {
	section := Section{Title: w.title(run)}
	noReason := "none was given"
	if run.Incomplete {
		noReason = "none is on record"
	}
	section.add("Reason", cmp.Or(w.after("", run.Reason), noReason))
	section.add("Failure", w.after("", run.Failure))
	section.add("Started", when(run.Started))
	if run.Outcome != string(model.PhaseFrozen) {
		section.add("Ended", when(run.Ended))
	}
	if !run.RollbackUntil.IsZero() {
		section.add("Undo until", when(run.RollbackUntil))
	}
	section.add("Operators", w.commands(run)...)
	var accepted []string
	for _, id := range run.Accepted {
		accepted = append(accepted, w.word(string(id)))
	}
	section.add("Accepted", cmp.Or(strings.Join(accepted, ", "), "no failed check"))
	section.add("Before", w.sizes(run.Before))
	section.add("Lowest", lowest(run))
	if run.Outcome != "unfinished" {
		section.add("After", w.sizes(run.After)+w.after("; ", run.Behind))
	}
	section.add("Writes", w.writes(run)...)
	section.add("Terraform", w.terraform(run)...)
	notes := w.all(run.Notes)
	if run.Incomplete {
		notes = append(notes, "An older poolguard drove a part of this run, so operators and writes may be missing.")
	}
	section.add("Notes", notes...)
	section.add("Run", w.quote(run.ID))
	return section
}

func (w wording) commands(run Run) (lines []string) {
	for _, command := range run.Commands {
		if command.At.IsZero() {
			lines = append(lines, w.quote(command.Operator)+", with an older poolguard")
			continue
		}
		line := w.quote(command.Operator) + ": " + w.word(command.Action) + " at " + when(command.At)
		line += w.after(", in rollout ", command.Rollout)
		if command.Reason != run.Reason {
			line += w.after("; reason: ", command.Reason)
		}
		lines = append(lines, line)
	}
	return lines
}

func (w wording) sizes(sizes model.Sizes) string {
	var parts []string
	if desired, known := sizes.Desired.Get(); known {
		parts = append(parts, model.Plural(desired, "node"))
	}
	if sizes.Min.IsKnown() {
		parts = append(parts, "bounds "+sizes.BoundsText())
	}
	if sizes.Disruption != "" {
		parts = append(parts, sizes.BoundsText(), w.quote(sizes.Disruption))
	}
	if !sizes.IsZero() {
		parts = append(parts, w.quote(sizes.Target.String()))
	}
	return cmp.Or(strings.Join(parts, ", "), "not on record")
}

func lowest(run Run) string {
	if !run.LowestDesired.IsKnown() && !run.LowestLive.IsKnown() {
		return ""
	}
	text := fmt.Sprintf("%s desired, %s live", run.LowestDesired, run.LowestLive)
	if run.Before.Disruption != "" {
		text = run.LowestLive.String() + " live"
	}
	if run.Hold.IsKnown() {
		text += ", against a frozen size of " + run.Hold.String()
	}
	if run.Resumed {
		text += "; nobody watched a part of the run"
	}
	return text
}

func (w wording) writes(run Run) (lines []string) {
	for _, write := range run.Writes {
		answer := w.word(string(write.Answer))
		if write.Answer == record.AnswerUnknown {
			answer = "no answer is on record"
		}
		answer += w.after(": ", write.Error)
		what := w.word(write.Step) + w.after(": ", write.Change)
		lines = append(lines, fmt.Sprintf("%s  %s: %s (%s)", when(write.At), w.quote(write.Operator), what, answer))
	}
	if run.WritesOmitted > 0 {
		lines = append(lines, fmt.Sprintf("%d more are only in the history of the machine that made them", run.WritesOmitted))
	}
	if len(lines) == 0 {
		return []string{"none is on record"}
	}
	return lines
}

func (w wording) terraform(run Run) []string {
	switch {
	case len(run.Terraform) > 0:
		return w.all(run.Terraform)
	case run.TerraformChecked:
		return []string{"nothing to change"}
	case run.Kind == record.KindCluster, run.Outcome == string(model.PhaseFrozen):
		return nil
	}
	return []string{"not checked"}
}
