package report

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// findingsByLine gathers the findings of one rule and severity on one line, as in a module that many units call.
func (c Checked) findingsByLine() (groups [][]model.Finding) {
	type key struct {
		model.Place
		rule     model.Rule
		severity model.Severity
	}
	places := map[key]int{}
	for _, f := range c.Findings {
		k := key{f.Place, f.Rule, f.Severity}
		i, seen := places[k]
		switch {
		case f.Minor || f.Baselined:
		case f.Silenced != "" || c.Verbose:
			groups = append(groups, []model.Finding{f})
		case seen:
			groups[i] = append(groups[i], f)
		default:
			places[k] = len(groups)
			groups = append(groups, []model.Finding{f})
		}
	}
	return groups
}

func (c Checked) writeFindings(w *bufio.Writer) {
	text := findingWriter{Checked: c, w: w, fixes: map[string]model.Place{}}
	for _, group := range c.findingsByLine() {
		switch {
		case group[0].Silenced != "":
			text.writeSilenced(group[0])
		case len(group) == 1:
			text.writeOne(group[0])
		default:
			text.writeMany(group)
		}
		writeLine(w, "")
	}
}

type findingWriter struct {
	Checked
	w *bufio.Writer
	// fixes says under which place each fix was first given.
	fixes map[string]model.Place
}

func (t findingWriter) subjectOf(f model.Finding) string {
	return f.Address + t.origin(f.Root, f.Environment, f.File)
}

func (t findingWriter) write(indent, line string) {
	if line != "" {
		writeLine(t.w, "%s%s", indent, line)
	}
}

func (t findingWriter) writeSilenced(f model.Finding) {
	writeLine(t.w, "silenced %s: %s at %s (%s)", f.Rule, t.subjectOf(f), f.Place, f.Silenced)
	t.write("  ", Consequence(f))
}

func (t findingWriter) writeHead(f model.Finding, subject string) {
	writeLine(t.w, "%s %s: %s", f.Severity, f.Rule, subject)
	t.write("  ", strings.TrimSpace(fmt.Sprint(f.Place, "  ", f.SourceLine)))
}

func (t findingWriter) writeOne(f model.Finding) {
	t.writeHead(f, t.subjectOf(f))
	t.write("  ", t.effect(f))
	t.write("  ", t.explanation(f))
	t.writeFix("  ", f)
}

// writeMany gives once what all the findings of a line have in common.
func (t findingWriter) writeMany(group []model.Finding) {
	first := group[0]
	sameFix := !slices.ContainsFunc(group, func(f model.Finding) bool { return f.Fix != first.Fix })
	sameWords := !slices.ContainsFunc(group, func(f model.Finding) bool { return t.explanation(f) != t.explanation(first) })
	t.writeHead(first, model.Plural(len(group), "place"))
	for _, f := range group {
		t.write("  ", t.subjectOf(f))
		t.write("    ", t.effect(f))
		if !sameWords {
			t.write("    ", t.explanation(f))
		}
		if !sameFix {
			t.writeFix("    ", f)
		}
	}
	if sameWords {
		t.write("  ", t.explanation(first))
	}
	if sameFix {
		t.writeFix("  ", first)
	}
}

// effect takes in the cost of a shrink where the message is left out.
func (t findingWriter) effect(f model.Finding) string {
	effect := joinWords(": ", f.Pool, Consequence(f))
	if t.explanation(f) != "" {
		return effect
	}
	return joinWords("; ", effect, strings.Replace(f.Cost, fmt.Sprintf("%s → %s ", f.From, f.To), "that ", 1))
}

func (t findingWriter) explanation(f model.Finding) string {
	if f.OnlySizes() && !t.Verbose {
		return ""
	}
	return f.Message
}

func (t findingWriter) writeFix(indent string, f model.Finding) {
	first, given := t.fixes[f.Fix]
	switch {
	case f.Fix == "":
		return
	case given && first != f.Place && !t.Verbose:
		t.write(indent, "fix: as for "+first.String())
		return
	}
	t.fixes[f.Fix] = f.Place
	t.write(indent, "fix:")
	for line := range strings.SplitSeq(f.Fix, "\n") {
		writeLine(t.w, "%s  %s", indent, line)
	}
}
