package lists

import (
	"cmp"
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/detail"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// NewFindings lists what the next apply of each known directory would do.
func NewFindings(ctx *page.Context) *Page {
	return newPage(ctx, "What the next apply would do", findings, "POOL", "RULE", "SIZE", "WHERE")
}

func findings(ctx *page.Context) content {
	snapshot := ctx.Snapshot
	var entries []entry
	for _, problem := range snapshot.TerraformProblems {
		entries = append(entries, entry{
			id: problem, mark: styles.MarkError, title: "A directory could not be read",
			cells:   layout.Texts(styles.Dim("?"), styles.Bad("unreadable"), styles.Plain(""), styles.Plain(problem)),
			explain: func(doc *layout.Document) { doc.Wrap(styles.Plain(problem)) },
		})
	}
	unchecked, rows := 0, map[model.PoolID]*model.Row{}
	for _, row := range snapshot.Rows {
		if !row.Declared() {
			unchecked++
		} else if len(row.Findings) > 0 {
			rows[row.ID] = row
		}
	}
	for _, finding := range snapshot.Findings {
		entries = append(entries, findingEntry(finding, rows[finding.PoolID]))
	}
	if !snapshot.TerraformKnown {
		return content{entries, "Terraform not checked: no directory is known. " +
			"Start poolguard with --terraform DIR, or list some under `terraform` in the configuration."}
	}
	return content{entries, fmt.Sprintf("No findings. Terraform not checked for %d of %s, which no known directory declares.",
		unchecked, model.Plural(len(snapshot.Rows), "pool"))}
}

func findingEntry(finding model.Finding, row *model.Row) entry {
	mark := styles.RiskMark(finding.Severity)
	rule := mark.Tone.Text(string(finding.Rule))
	if finding.Silenced != "" {
		mark, rule = styles.MarkNone, styles.Dim(rule.Value+" (silenced)")
	}
	pool := styles.Plain(cmp.Or(finding.Pool, "no live pool"))
	snippets := append(detail.FindingSnippets(finding), page.Snippet{Kind: "address", Text: finding.Address})
	return entry{
		id: finding.File + finding.Address + string(finding.Rule), mark: mark, title: finding.Address,
		cells: layout.Texts(pool, rule, styles.Strong(detail.SizeChange(finding)), styles.Dim(finding.Short())),

		explain: func(doc *layout.Document) { detail.AddFinding(doc, finding) },
		selection: page.Selection{
			Pool: row, Copy: append(snippets, page.Snippet{Kind: "ref", Text: finding.Pool}), Offer: keys.As(keys.Patch, "fix Terraform"),
		},
	}
}
