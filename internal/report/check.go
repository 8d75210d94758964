package report

import (
	"errors"

	"github.com/poolguard/poolguard/internal/model"
)

const checkSchema = 1

// Checked is the outcome of `poolguard check`, before it is given a format.
type Checked struct {
	Examined []model.Examined
	Findings []model.Finding
	Roots    []model.RootModule
	Notes    []string
	Problems []error
	Coverage model.Coverage
	// RepositoryPath spells a file's path from the top of its repository. It may be nil.
	RepositoryPath func(file string) string
	// Replacements holds what each edit changes in its file, for SARIF.
	Replacements map[model.Edit][]model.Replacement
	// Live means that the pools were compared with a fleet.
	Live bool
	// Verbose makes the text give each finding in full, and list the pools that have none.
	Verbose bool
	// Summaries describes each rule in a line.
	Summaries map[model.Rule]string
}

// Check is the document that `check -o json` prints.
type Check struct {
	Schema    int             `json:"schema"`
	Live      bool            `json:"live"`
	Resources []CheckResource `json:"resources"`
	Findings  []Finding       `json:"findings"`
	Notes     []string        `json:"notes"`
	Problems  []CheckProblem  `json:"problems"`
}

// CheckResource is a declared pool.
type CheckResource struct {
	Address     string         `json:"address"`
	File        string         `json:"file"`
	Line        int            `json:"line"`
	Pool        *string        `json:"pool"`
	Assumed     bool           `json:"assumed,omitempty"`
	Root        string         `json:"root"`
	Environment string         `json:"environment,omitempty"`
	Evidence    model.Evidence `json:"evidence"`
}

// CheckProblem is input that could not be read.
type CheckProblem struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

// JSON returns the contract's document. None of its lists is null.
func (c Checked) JSON() Check {
	document := Check{
		Schema: checkSchema, Live: c.Live, Findings: FindingsOf(c.Findings), Notes: append([]string{}, c.Notes...),
		Resources: make([]CheckResource, len(c.Examined)), Problems: make([]CheckProblem, len(c.Problems)),
	}
	for i, e := range c.Examined {
		document.Resources[i] = CheckResource{
			Address: e.Address, File: e.File, Line: e.Line, Pool: nullIfEmpty(e.Pool), Assumed: e.Assumed,
			Root: e.Root, Environment: e.Environment, Evidence: e.Evidence,
		}
	}
	for i, problem := range c.Problems {
		document.Problems[i] = problemOf(problem)
	}
	return document
}

func problemOf(err error) CheckProblem {
	if input, ok := errors.AsType[*model.InputError](err); ok {
		return CheckProblem{File: input.File, Line: input.Line, Message: input.Reason}
	}
	return CheckProblem{Message: err.Error()}
}
