package detail

import (
	"fmt"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// SizeChange is "5 → 3", or empty if a finding changes no known size.
func SizeChange(finding model.Finding) string {
	if !finding.From.IsKnown() || !finding.To.IsKnown() || finding.From == finding.To {
		return ""
	}
	return finding.From.String() + " → " + finding.To.String()
}

// AddFinding adds a finding in full, with its place and its fix.
func AddFinding(doc *layout.Document, finding model.Finding) {
	mark, indent := styles.RiskMark(finding.Severity), styles.Space(2)
	doc.Line(mark, mark.Tone.Text(fmt.Sprintf(" %s %s  ", finding.Severity, finding.Rule)), styles.Strong(SizeChange(finding)))
	doc.Wrap(styles.Plain(finding.Message), indent)
	if finding.Silenced != "" {
		doc.Wrap(styles.Dim("Silenced by a comment: "+finding.Silenced), indent)
	}
	doc.Line(indent, doc.Theme.Tail(styles.Dim(finding.String()), doc.Width-2))
	if finding.SourceLine != "" {
		doc.Line(styles.Dim(fmt.Sprintf("  %4d  ", finding.Line)), styles.Strong(strings.TrimSpace(finding.SourceLine)))
	}
	doc.Wrap(styles.Plain(finding.Fix), styles.Dim("   Fix  "))
}

// FindingSnippets is what can be copied of a finding.
func FindingSnippets(finding model.Finding) []page.Snippet {
	return []page.Snippet{{Kind: "fix", Text: finding.Fix}, {Kind: "file", Text: finding.String()}}
}
