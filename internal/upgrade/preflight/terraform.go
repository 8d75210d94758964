package preflight

import (
	"fmt"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

func terraformDownscale(verdict model.Verdict) model.Check {
	const id = model.CheckTerraformDownscale
	if !verdict.Declared() && verdict.Unread != "" {
		return model.NotChecked(id, "a directory could not be read: "+verdict.Unread)
	}
	if !verdict.Declared() {
		return model.NotChecked(id, "no known Terraform directory declares this pool")
	}
	for _, finding := range verdict.Findings {
		if finding.Shrinks {
			remedy := "Fix the configuration, or make sure that nobody applies it during the upgrade.\n" + finding.Fix
			return model.Failed(id, describe(finding), strings.TrimSpace(remedy))
		}
	}
	for _, finding := range verdict.Findings {
		undecided := finding.Rule == "unresolved" || (finding.Rule == "count-resets" && !finding.To.IsKnown())
		if undecided && finding.Severity != model.SeverityInfo {
			return model.NotChecked(id, describe(finding))
		}
	}
	if verdict.Unchecked != "" {
		return model.NotChecked(id,
			fmt.Sprintf("an apply of %s sends no smaller size, but %s", verdict.DeclaredAt.Short(), verdict.Unchecked))
	}
	return model.Passed(id, fmt.Sprintf("an apply of %s would not shrink the pool", verdict.DeclaredAt.Short()))
}

func describe(finding model.Finding) string {
	return fmt.Sprintf("%s (%s)", finding.Message, finding.Short())
}
