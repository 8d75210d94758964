// Package report holds the JSON contract, and the text, SARIF and GitHub forms of it.
package report

import "github.com/poolguard/poolguard/internal/model"

// Finding is a model.Finding in the JSON contract.
type Finding struct {
	Rule     model.Rule     `json:"rule"`
	Severity model.Severity `json:"severity"`
	Address  string         `json:"address"`
	File     string         `json:"file"`
	Line     int            `json:"line"`
	// Pool is null where no live pool was matched.
	Pool    *string     `json:"pool"`
	From    model.Count `json:"from,omitzero"`
	To      model.Count `json:"to,omitzero"`
	Message string      `json:"message"`
	Fix     string      `json:"fix"`
	Root    string      `json:"root"`
	// Environment names the variables files that the root module was read with.
	Environment string `json:"environment,omitempty"`
	Baselined   bool   `json:"baselined,omitempty"`
	Shrinks     bool   `json:"shrinks,omitempty"`
	Assumed     bool   `json:"assumed,omitempty"`
	// Silenced is the reason that a poolguard:ignore comment gives.
	Silenced string `json:"silenced,omitempty"`
}

// FindingsOf converts findings for output. The result is never nil.
func FindingsOf(findings []model.Finding) []Finding {
	out := make([]Finding, 0, len(findings))
	for _, f := range findings {
		out = append(out, Finding{
			Rule: f.Rule, Severity: f.Severity, Address: f.Address, File: f.File, Line: f.Line,
			Pool: nullIfEmpty(f.Pool), From: f.From, To: f.To, Message: f.Message, Fix: f.Fix,
			Root: f.Root, Environment: f.Environment, Baselined: f.Baselined,
			Shrinks: f.Shrinks, Assumed: f.Assumed, Silenced: f.Silenced,
		})
	}
	return out
}

func nullIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
