package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/report"
	"github.com/poolguard/poolguard/internal/terraform/check"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/rules"
)

// checkRun is one run of `poolguard check`.
type checkRun struct {
	*session.Session
	statePath, planPath, fleetPath          string
	failOn, workspace                       string
	assignments                             []eval.Assignment
	offline, fix, adopt, yes, noIgnores     bool
	verbose                                 bool
	excludes                                []string
	baselinePath                            string
	dryRun, updateBaseline, requireCoverage bool
}

func newCheckCommand(s *session.Session) *cobra.Command {
	c := &checkRun{Session: s}
	command := &cobra.Command{
		Use:   "check [DIR...]",
		Short: "Say what the next Terraform apply would do to pool sizes",
		Long: `Check reads Terraform, OpenTofu or Terragrunt configurations and says what the next
apply would do to each node pool. It needs no Terraform binary and no provider.

DIR is a root module, or a repository that holds some. With none, check reads the
directories of the configuration file, or else the current one.`,
		Example: `  poolguard check infra/prod
  poolguard check --offline --fix
  poolguard check --fix --adopt
  poolguard check --offline --exclude examples --baseline poolguard-baseline.json -o github
  terraform state pull | poolguard check --state -
  terraform show -json tfplan | poolguard check --plan -`,
		RunE: func(command *cobra.Command, dirs []string) error { return c.run(command.Context(), dirs) },
	}
	flags := command.Flags()
	flags.StringVar(&c.statePath, "state", "", "state `file`, or - for the output of terraform state pull")
	flags.StringVar(&c.planPath, "plan", "", "saved plan `file` from terraform show -json, or -")
	flags.StringVar(&c.fleetPath, "fleet", "", "saved `file` of status -o json, in place of polling")
	flags.Var(assignmentFlag{&c.assignments, true}, "var-file", "variables `file`; repeatable")
	flags.Var(assignmentFlag{&c.assignments, false}, "var", "variable as `NAME=VALUE`; repeatable")
	flags.StringVar(&c.workspace, "workspace", "", "Terraform workspace `name` (default: the selected one)")
	flags.BoolVar(&c.offline, "offline", false, "poll no cloud and run no stateCommand")
	flags.StringVar(&c.failOn, "fail-on", "warning", "lowest `severity` that exits 1: error or warning")
	flags.BoolVar(&c.fix, "fix", false, "add the counts to ignore_changes, and show the diff")
	flags.BoolVar(&c.adopt, "adopt", false, "with --fix, also write the live versions, bounds and fixed sizes back")
	flags.BoolVarP(&c.yes, "yes", "y", false, "with --fix, write without asking")
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "give each finding in full, and list the pools that have none")
	flags.BoolVar(&c.noIgnores, "no-ignores", false, "disregard poolguard:ignore comments")
	flags.BoolVar(&c.dryRun, "dry-run", false, "with --fix, print only a patch for git apply")
	flags.StringArrayVar(&c.excludes, "exclude", nil, "`glob` of directories or files to leave out, with **; repeatable")
	flags.StringVar(&c.baselinePath, "baseline", "", "fail only on findings that this `file` does not list")
	flags.BoolVar(&c.updateBaseline, "update-baseline", false, "write the current findings to the --baseline file")
	flags.BoolVar(&c.requireCoverage, "require-coverage", false, "exit 1 if no pool is seen, or one is unchecked or undeclared")
	return command
}

func (c *checkRun) run(ctx context.Context, args []string) error {
	format, err := c.OutputFormat("sarif", "github")
	if err != nil {
		return err
	}
	checker, err := c.checker(args)
	if err != nil {
		return err
	}
	baseline, err := c.readBaseline()
	if err != nil {
		return session.ExitWith(session.ExitUsage, err)
	}
	checker.Load(ctx)
	live, err := c.liveData(ctx, checker.PinsAddons())
	if err != nil {
		return err
	}
	result := checker.Judge(live.fleet)
	proposal, err := c.propose(ctx, checker, result, live)
	if err != nil {
		return err
	}
	if c.fix && !c.dryRun {
		if err := c.applyFixes(ctx, proposal, format); err != nil {
			return err
		}
		checker.Load(ctx)
		result = checker.Judge(live.fleet)
	}
	if ctx.Err() != nil {
		return session.ExitWith(session.ExitFailed, ctx.Err())
	}
	if c.updateBaseline {
		baseline, err = c.writeBaseline(baseline, checker, result, live)
		if err != nil {
			return err
		}
	}
	if proposal != nil {
		proposal.Amend(result.Findings)
	}
	baseline.Mark(result, checker.Repository())
	result.Findings = c.WithCosts(ctx, result.Findings)
	checked := checkReport(checker, result, live, format)
	if err := c.print(format, checker, proposal, checked); err != nil {
		return session.ExitWith(session.ExitFailed, err)
	}
	return c.exitStatus(checked, live, c.adopt && proposal.Refused)
}

func (c *checkRun) checker(args []string) (*check.Checker, error) {
	settings, err := c.LoadConfig()
	if err != nil {
		return nil, err
	}
	dirs := c.directories(args, settings.Terraform)
	if err := c.checkFlags(len(dirs), settings.ReadOnly); err != nil {
		return nil, err
	}
	inputs, err := c.inputs()
	if err != nil {
		return nil, session.ExitWith(session.ExitUsage, err)
	}
	return check.NewWith(dirs, inputs), nil
}

// directories picks what to read.
func (c *checkRun) directories(args []string, configured []config.Terraform) []config.Terraform {
	named := slices.Concat(args, c.TerraformDirs)
	fromFile := configured[:len(configured)-len(c.TerraformDirs)]
	if len(named) == 0 && (len(fromFile) == 0 || c.planPath != "" || (c.statePath != "" && len(fromFile) > 1)) {
		named = []string{"."}
	}
	if len(named) == 0 {
		return fromFile
	}
	ownEvidence := c.statePath != "" || c.planPath != ""
	return check.Directories(named, fromFile, ownEvidence || c.workspace != "", ownEvidence)
}

func (c *checkRun) checkFlags(dirs int, readOnly bool) error {
	c.failOn = strings.ToLower(c.failOn)
	switch {
	case c.failOn != string(model.SeverityError) && c.failOn != string(model.SeverityWarning):
		return session.UsageErrorf("--fail-on takes error or warning, not %s", c.failOn)
	case c.statePath != "" && c.planPath != "":
		return session.UsageErrorf("a plan holds its own state; pass --plan or --state, not both")
	case dirs > 1 && c.statePath+c.planPath != "":
		return session.UsageErrorf("a state or a plan belongs to one root module; name only that directory")
	case c.fix && c.planPath != "":
		return session.UsageErrorf("--fix changes the configuration, which makes a saved plan stale; run it without --plan")
	case c.fleetPath == "-" && c.statePath+c.planPath == "-":
		return session.UsageErrorf("only one input can come from standard input; save the other to a file")
	case c.adopt && !c.fix:
		return session.UsageErrorf("--adopt goes with --fix; add --dry-run to see only the patch")
	case c.adopt && c.offline && c.fleetPath == "":
		return session.UsageErrorf("--adopt writes live values, so it cannot run --offline")
	case c.dryRun && !c.fix:
		return session.UsageErrorf("--dry-run goes with --fix; without that, check writes nothing")
	case c.updateBaseline && c.baselinePath == "":
		return session.UsageErrorf("--update-baseline needs the file to write; pass --baseline FILE")
	case c.updateBaseline && c.dryRun:
		return session.UsageErrorf("--dry-run writes nothing; run --update-baseline without it")
	case c.updateBaseline && readOnly:
		return session.ExitWith(session.ExitFailed, errors.New("--update-baseline writes a file, and read-only mode is on"))
	case c.fix && !c.dryRun && readOnly:
		refusal := errors.New("--fix writes files, and read-only mode is on; add --dry-run to see the patch")
		return session.ExitWith(session.ExitFailed, refusal)
	}
	return nil
}

func checkReport(checker *check.Checker, result check.Result, live liveData, format string) report.Checked {
	checked := report.Checked{
		Examined: result.Examined, Findings: result.Findings, Roots: result.Roots, Problems: result.Problems,
		Notes: slices.Concat(result.Notes, live.notes, evidenceNotes(result, live)), Live: live.present, Summaries: rules.Summaries,
		Coverage: checker.Coverage(live.fleet, result), RepositoryPath: checker.Repository().Path,
	}
	if format == "sarif" {
		checked.Replacements = checker.Replacements(result.Findings)
	}
	return checked
}

func (c *checkRun) print(format string, checker *check.Checker, proposal *check.Proposal, checked report.Checked) error {
	for _, problem := range checked.Problems {
		fmt.Fprintln(c.Err, "poolguard:", model.Printable(problem.Error()))
	}
	if format != "text" && !c.dryRun {
		defer fmt.Fprintln(c.Err, checked.CoverageLine())
	}
	switch {
	case c.dryRun:
		return c.printPatch(proposal, checker.Repository())
	case format == "json":
		return c.PrintJSON(checked.JSON())
	case format == "sarif":
		return checked.WriteSARIF(c.Out)
	case format == "github":
		return checked.WriteGitHub(c.Out)
	case len(checked.Roots) == 0 && len(checked.Problems) > 0:
		return nil
	}
	checked.Verbose = c.verbose
	return checked.WriteText(c.Out)
}

// evidenceNotes say what could not be checked without live data, a state or a plan.
func evidenceNotes(result check.Result, live liveData) []string {
	var notes []string
	configOnly := 0
	for _, examined := range result.Examined {
		if examined.Evidence == model.EvidenceConfig {
			configOnly++
		}
	}
	if !live.present && len(result.Examined) > 0 {
		notes = append(notes, live.whyAbsent+", so live sizes, bounds and versions are not checked")
	}
	if configOnly > 0 {
		pools := model.Plural(configOnly, "pool")
		notes = append(notes, "replacement is not checked for "+pools+": that needs --state, --plan or a stateCommand")
	}
	return notes
}

func (c *checkRun) exitStatus(result report.Checked, live liveData, refused bool) error {
	fails := func(f model.Finding) bool {
		return f.Silenced == "" && !f.Baselined && f.Severity.Rank() >= model.Severity(c.failOn).Rank()
	}
	switch {
	case len(result.Problems) > 0:
		return session.ExitWith(session.ExitUsage, nil)
	case refused, slices.ContainsFunc(result.Findings, fails):
		return session.ExitWith(session.ExitFailed, nil)
	case c.requireCoverage && !result.Coverage.Complete():
		return session.ExitWith(session.ExitFailed, errors.New("--require-coverage is set, and the coverage is not complete"))
	case live.partial:
		return session.ExitWith(session.ExitPartial, nil)
	}
	return nil
}
