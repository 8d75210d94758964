package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// Consequence puts a finding's sizes in words: "5 → 3, removes 2 nodes". It is
// empty where they are unknown.
func Consequence(f model.Finding) string {
	from, hasFrom := f.From.Get()
	to, hasTo := f.To.Get()
	sizes := fmt.Sprintf("%d → %d", from, to)
	switch {
	case !hasFrom || !hasTo:
		return ""
	case to < from:
		return sizes + ", removes " + model.Plural(from-to, "node")
	case to > from:
		return sizes + ", adds " + model.Plural(to-from, "node")
	}
	return sizes + ", the same size"
}

// WriteText prints each finding, the pools that have none, and a summary.
func (c Checked) WriteText(to io.Writer) error {
	w := bufio.NewWriter(to)
	flagged := map[[2]string]bool{}
	for _, f := range c.Findings {
		flagged[[2]string{f.Root, f.Address}] = true
		writeFinding(w, f)
	}
	withoutFindings := 0
	for _, e := range c.Examined {
		if !flagged[[2]string{e.Root, e.Address}] {
			withoutFindings++
			writeLine(w, "no finding: %s at %s%s", e.Address, e.Place, c.matchOf(e))
		}
	}
	if withoutFindings > 0 {
		writeLine(w, "")
	}
	for _, note := range c.Notes {
		writeLine(w, "note: %s", note)
	}
	writeLine(w, "%s", c.summary())
	return w.Flush()
}

func writeLine(w *bufio.Writer, format string, args ...any) {
	// A bufio.Writer keeps its first error for Flush.
	_, _ = w.WriteString(model.Printable(fmt.Sprintf(format, args...)) + "\n")
}

func (c Checked) matchOf(e model.Examined) string {
	switch {
	case e.Assumed:
		return " (" + e.Pool + ", assumed from its name)"
	case e.Pool != "":
		return " (" + e.Pool + ")"
	case c.Live:
		return " (no live pool matches)"
	}
	return ""
}

func writeFinding(w *bufio.Writer, f model.Finding) {
	if f.Silenced != "" {
		writeLine(w, "silenced %s: %s at %s (%s)", f.Rule, f.Address, f.Place, f.Silenced)
		if consequence := Consequence(f); consequence != "" {
			writeLine(w, "  %s", consequence)
		}
		writeLine(w, "")
		return
	}
	writeLine(w, "%s %s: %s", f.Severity, f.Rule, f.Address)
	writeLine(w, "  %s", strings.TrimSpace(fmt.Sprint(f.Place, "  ", f.SourceLine)))
	if effect := joinWords(": ", f.Pool, Consequence(f)); effect != "" {
		writeLine(w, "  %s", effect)
	}
	writeLine(w, "  %s", f.Message)
	if f.Fix != "" {
		writeLine(w, "  fix:")
		for line := range strings.SplitSeq(f.Fix, "\n") {
			writeLine(w, "    %s", line)
		}
	}
	writeLine(w, "")
}

func joinWords(separator string, words ...string) string {
	var given []string
	for _, word := range words {
		if word != "" {
			given = append(given, word)
		}
	}
	return strings.Join(given, separator)
}

func (c Checked) summary() string {
	counts := map[model.Severity]int{}
	silenced, fixable := 0, 0
	for _, f := range c.Findings {
		if f.Silenced != "" {
			silenced++
			continue
		}
		counts[f.Severity]++
		if f.Edit != nil {
			fixable++
		}
	}
	ifAny := func(n int, text string) string {
		if n == 0 {
			return ""
		}
		return text
	}
	tally := joinWords(", ",
		model.Plural(counts[model.SeverityError], "error"), model.Plural(counts[model.SeverityWarning], "warning"),
		ifAny(counts[model.SeverityInfo], fmt.Sprintf("%d info", counts[model.SeverityInfo])),
		ifAny(silenced, fmt.Sprintf("%d silenced", silenced)),
		ifAny(len(c.Problems), model.Plural(len(c.Problems), "input")+" not read"),
	)
	return fmt.Sprintf("%s in %s: %s.%s", model.Plural(len(c.Examined), "pool"), model.Plural(len(c.Roots), "root module"), tally,
		ifAny(fixable, fmt.Sprintf(" --fix can fix %d.", fixable)))
}
