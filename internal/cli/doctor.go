package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
)

func newDoctorCommand(s *session.Session) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say for each source what works, and what to do about the rest",
		Args:  cobra.NoArgs,
		RunE: s.WithApp(func(ctx context.Context, opened *app.App, _ []string, asJSON bool) error {
			diagnoses, terraform := opened.Diagnose(ctx)
			if err := printDiagnoses(s, opened, diagnoses, terraform, asJSON); err != nil {
				return err
			}
			switch {
			case len(terraform) > 0:
				return session.ExitWith(session.ExitUsage, nil)
			case slices.ContainsFunc(diagnoses, func(d app.Diagnosis) bool { return !d.OK }):
				return session.ExitWith(session.ExitPartial, nil)
			}
			return nil
		}),
	}
}

func printDiagnoses(s *session.Session, opened *app.App, diagnoses []app.Diagnosis, terraform []string, asJSON bool) error {
	if asJSON {
		return s.PrintJSON(struct {
			Schema    int             `json:"schema"`
			Config    string          `json:"config"`
			Sources   []app.Diagnosis `json:"sources"`
			Terraform []string        `json:"terraformProblems"`
		}{session.Schema, opened.Config.Path, diagnoses, append([]string{}, terraform...)})
	}
	var p session.Page
	p.Linef("Configuration: %s", cmp.Or(opened.Config.Path, "no file; the sources come from this machine's logins"))
	for _, diagnosis := range diagnoses {
		p.Section(fmt.Sprintf("Source %s (%s)", diagnosis.Name, diagnosis.Cloud), 1, func() { p.Checks(diagnosis.Checks, session.ByID) })
	}
	p.Section("Terraform", len(terraform), func() {
		for _, problem := range terraform {
			p.Linef("FAILED  %s", problem)
		}
	})
	_, err := fmt.Fprint(s.Out, p.String())
	return err
}
