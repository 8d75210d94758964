package rules

import (
	"cmp"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

func gapFinding(gap tfmodel.Gap) model.Finding {
	const consequence = ", so any pools in it are not checked"
	f := model.Finding{
		Rule: Unresolved, Severity: model.SeverityInfo, Minor: !gap.Suspect,
		Address: gap.Address, Root: gap.Root, Environment: gap.Environment, Place: gap.Place, SourceLine: gap.SourceLine,
	}
	switch gap.Kind {
	case tfmodel.GapOtherProvider:
		f.Rule, f.Message, f.Minor = NotChecked, gap.Detail+" pools are not checked", false
	case tfmodel.GapMissingDirectory:
		f.Message = "the module's directory, " + gap.Detail + ", holds no Terraform files" + consequence
		f.Fix = "Correct the source or fetch the directory, or pass a saved plan with --plan."
	case tfmodel.GapNotInstalled:
		source := cmp.Or(gap.Detail, "with an unknown source")
		f.Message = "the module " + source + " is not installed" + consequence + "; run terraform init, or pass --plan"
		f.Fix = "terraform -chdir=" + model.ShellWord(gap.Root) + " init -backend=false"
	case tfmodel.GapUnitSource:
		f.Message = "the unit's source " + gap.Detail + consequence + "; run terragrunt init, or pass --plan"
		f.Fix = "cd " + model.ShellWord(gap.Root) + " && terragrunt init -backend=false"
	}
	if gap.Undeclared != "" {
		f.Message = "the state has " + gap.Undeclared + ", which the inputs do not seem to declare, so the next apply may destroy it; " +
			"the module is not installed, so run terraform init, or pass --plan"
	}
	if gap.Suspect {
		f.Severity = model.SeverityWarning
	}
	f.Silenced = silencedBy(gap.Silences, f.Rule)
	return f
}

func silencedBy(silences []tfmodel.Silence, rule model.Rule) string {
	for _, silence := range silences {
		if silence.Rule == rule {
			return silence.Reason
		}
	}
	return ""
}
