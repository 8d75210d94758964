package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
)

func newDoctorCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say for each source what works, and what to do about the rest",
		Args:  cobra.NoArgs,
		RunE: s.withApp(func(ctx context.Context, opened *app.App, _ []string, asJSON bool) error {
			diagnoses, terraform := opened.Diagnose(ctx)
			if err := s.printDiagnoses(opened, diagnoses, terraform, asJSON); err != nil {
				return err
			}
			switch {
			case len(terraform) > 0:
				return exitWith(exitUsage, nil)
			case slices.ContainsFunc(diagnoses, func(d app.Diagnosis) bool { return !d.OK }):
				return exitWith(exitPartial, nil)
			}
			return nil
		}),
	}
}

func (s *session) printDiagnoses(opened *app.App, diagnoses []app.Diagnosis, terraform []string, asJSON bool) error {
	if asJSON {
		return s.printJSON(struct {
			Schema    int             `json:"schema"`
			Config    string          `json:"config"`
			Sources   []app.Diagnosis `json:"sources"`
			Terraform []string        `json:"terraformProblems"`
		}{schema, opened.Config.Path, diagnoses, append([]string{}, terraform...)})
	}
	var p page
	p.linef("Configuration: %s", cmp.Or(opened.Config.Path, "no file; the sources come from this machine's logins"))
	for _, diagnosis := range diagnoses {
		p.section(fmt.Sprintf("Source %s (%s)", diagnosis.Name, diagnosis.Cloud), 1, func() { p.checks(diagnosis.Checks, byID) })
	}
	p.section("Terraform", len(terraform), func() {
		for _, problem := range terraform {
			p.linef("FAILED  %s", problem)
		}
	})
	_, err := fmt.Fprint(s.Out, p.String())
	return err
}
