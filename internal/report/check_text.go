package report

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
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

// WriteText prints a summary, each finding, and the coverage.
func (c Checked) WriteText(to io.Writer) error {
	w := bufio.NewWriter(to)
	writeLine(w, "%s", c.summary())
	writeLine(w, "")
	c.writeFindings(w)
	if c.Verbose {
		c.writeUnflagged(w)
	}
	c.writeMinor(w)
	for _, note := range c.Notes {
		writeLine(w, "note: %s", note)
	}
	writeLine(w, "%s", c.CoverageLine())
	return w.Flush()
}

// writeUnflagged lists the pools that have no finding.
func (c Checked) writeUnflagged(w *bufio.Writer) {
	flagged := map[[3]string]bool{}
	for _, f := range c.Findings {
		flagged[[3]string{f.Root, f.Environment, f.Address}] = true
	}
	withoutFindings := 0
	for _, e := range c.Examined {
		if !flagged[[3]string{e.Root, e.Environment, e.Address}] {
			withoutFindings++
			writeLine(w, "no finding: %s%s at %s%s", e.Address, c.origin(e.Root, e.Environment, e.File), e.Place, c.matchOf(e))
		}
	}
	if withoutFindings > 0 {
		writeLine(w, "")
	}
}

// origin names the root module where the file does not, and the environment.
func (c Checked) origin(root, environment, file string) string {
	if len(c.Roots) > 1 && filepath.Dir(file) != root {
		return " in " + root + environmentSuffix(environment)
	}
	return environmentSuffix(environment)
}

func environmentSuffix(environment string) string {
	if environment == "" {
		return ""
	}
	return " (environment " + environment + ")"
}

// writeMinor gives one line to all the missing modules that suggest no pool.
func (c Checked) writeMinor(w *bufio.Writer) {
	count := 0
	for _, f := range c.Findings {
		if f.Minor {
			count++
		}
	}
	if count > 0 {
		writeLine(w, "note: not installed, and nothing suggests a pool in them: %s; -o json lists them", model.Plural(count, "module"))
	}
}

// CoverageLine says what was judged, and what is known to be left out.
func (c Checked) CoverageLine() string {
	const refsShown = 3
	cover := c.Coverage
	seen := model.Plural(cover.Pools, "pool") + " judged"
	if cover.Pools == 0 {
		seen = "no pool was seen"
	}
	if c.Live && cover.Pools > 0 {
		seen += fmt.Sprintf(", %d matched to a live pool", cover.Matched)
	}
	undeclared := model.Plural(len(cover.Undeclared), "live pool") + " declared nowhere: " + model.ListSome(cover.Undeclared, refsShown)
	parts := joinWords("; ", seen,
		ifAny(cover.NotChecked, model.Plural(cover.NotChecked, "pool")+" not checked"),
		ifAny(cover.UnreadModules, model.Plural(cover.UnreadModules, "module")+" that may hold pools not read"),
		ifAny(len(cover.Undeclared), undeclared),
	)
	return model.Printable("Coverage: " + parts + ".")
}

func ifAny(n int, text string) string {
	if n == 0 {
		return ""
	}
	return text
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
	silenced, baselined, fixable := 0, 0, 0
	for _, f := range c.Findings {
		switch {
		case f.Minor:
			continue
		case f.Silenced != "":
			silenced++
			continue
		case f.Baselined:
			baselined++
		default:
			counts[f.Severity]++
		}
		if f.Edit != nil {
			fixable++
		}
	}
	tally := joinWords(", ",
		model.Plural(counts[model.SeverityError], "error"), model.Plural(counts[model.SeverityWarning], "warning"),
		ifAny(counts[model.SeverityInfo], fmt.Sprintf("%d info", counts[model.SeverityInfo])),
		ifAny(silenced, fmt.Sprintf("%d silenced", silenced)),
		ifAny(baselined, fmt.Sprintf("%d in the baseline", baselined)),
		ifAny(len(c.Problems), model.Plural(len(c.Problems), "input")+" not read"),
	)
	return fmt.Sprintf("%s in %s: %s.%s", model.Plural(len(c.Examined), "pool"), model.Plural(len(c.Roots), "root module"), tally,
		ifAny(fixable, fmt.Sprintf(" --fix can fix %d.", fixable)))
}
