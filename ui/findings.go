package ui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// findingsListing shows what the next apply of each known directory would do.
func findingsListing(s *scene) listing {
	l := listing{columns: []string{"POOL", "RULE", "SIZE", "WHERE"}}
	for _, problem := range s.snapshot.TerraformProblems {
		l.entries = append(l.entries, entry{
			id: problem, mark: markOf(model.SeverityError), title: "A directory could not be read",
			cells:   []span{{"?", dim}, {"unreadable", bad}, {}, {problem, plain}},
			explain: func(page *sheet) { page.wrap(span{problem, plain}) },
		})
	}
	unchecked, pools := 0, map[model.PoolID]*model.Row{}
	for _, row := range s.snapshot.Rows {
		if !row.Declared() {
			unchecked++
		} else if len(row.Findings) > 0 {
			pools[row.ID] = row
		}
	}
	for _, finding := range s.snapshot.Findings {
		mark, rule := markOf(finding.Severity), span{string(finding.Rule), toneOf(finding.Severity)}
		if finding.Silenced != "" {
			mark, rule = blank(1), span{rule.text + " (silenced)", dim}
		}
		l.entries = append(l.entries, entry{
			id: finding.File + finding.Address + string(finding.Rule), mark: mark, title: finding.Address, pool: pools[finding.PoolID],
			cells:   []span{{cmp.Or(finding.Pool, "no live pool"), plain}, rule, {sizeChange(finding), strong}, {finding.Short(), dim}},
			explain: func(page *sheet) { addFinding(page, finding) },
		})
	}
	l.empty = fmt.Sprintf("No findings. Terraform not checked for %d of %s, which no known directory declares.", unchecked, model.Plural(len(s.snapshot.Rows), "pool"))
	if !s.snapshot.TerraformKnown {
		l.empty = "Terraform not checked: no directory is known. Start poolguard with --terraform DIR, or list some under `terraform` in the configuration."
	}
	return l
}

func sizeChange(finding model.Finding) string {
	if !finding.From.IsKnown() || !finding.To.IsKnown() || finding.From == finding.To {
		return ""
	}
	return finding.From.String() + " → " + finding.To.String()
}

func addFinding(page *sheet, finding model.Finding) {
	page.add(markOf(finding.Severity), spanf(toneOf(finding.Severity), " %s %s", finding.Severity, finding.Rule), span{"  " + sizeChange(finding), strong})
	page.wrap(span{finding.Message, plain}, blank(2))
	if finding.Silenced != "" {
		page.wrap(span{"Silenced by a comment: " + finding.Silenced, dim}, blank(2))
	}
	page.add(blank(2), span{page.tail(fmt.Sprint(finding.Place), page.width-4), dim})
	if finding.SourceLine != "" {
		page.add(spanf(dim, "  %4d  ", finding.Line), span{strings.TrimSpace(finding.SourceLine), strong})
	}
	if finding.Fix != "" {
		page.wrap(span{finding.Fix, good}, span{"   Fix  ", dim})
	}
}
