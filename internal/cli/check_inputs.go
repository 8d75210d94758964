package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/report"
	"github.com/poolguard/poolguard/internal/terraform/check"
	"github.com/poolguard/poolguard/internal/terraform/estate"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/state"
)

// assignmentFlag collects --var and --var-file in one list, since the later of
// the two wins whichever it is.
type assignmentFlag struct {
	list   *[]eval.Assignment
	isFile bool
}

func (f assignmentFlag) String() string { return "" }

func (f assignmentFlag) Type() string { return "string" }

// Set accepts anything, since an error here would be printed with the value.
func (f assignmentFlag) Set(text string) error {
	var assignment eval.Assignment
	if f.isFile {
		assignment.File = text
	} else if name, value, ok := strings.Cut(text, "="); ok {
		assignment.Name, assignment.Value = strings.TrimSpace(name), value
	}
	*f.list = append(*f.list, assignment)
	return nil
}

func (c *checkRun) inputs() (check.Inputs, error) {
	inputs := check.Inputs{Assignments: c.assignments, NoIgnores: c.noIgnores, Offline: c.offline, Workspace: c.workspace}
	for _, assignment := range c.assignments {
		if assignment.File == "" && assignment.Name == "" {
			return inputs, errors.New("--var takes NAME=VALUE, and --var-file a file's name")
		}
	}
	var err error
	inputs.Exclude, err = estate.ParseExclusions(c.excludes)
	if err != nil {
		return inputs, err
	}
	if c.statePath != "" {
		inputs.State, err = parseInput(c, c.statePath, state.Parse)
	}
	if c.planPath != "" {
		inputs.Plan, err = parseInput(c, c.planPath, state.ParsePlan)
	}
	return inputs, err
}

// readBaseline returns an empty baseline where there is none, or none yet.
func (c *checkRun) readBaseline() (check.Baseline, error) {
	if c.baselinePath == "" {
		return check.Baseline{}, nil
	}
	baseline, err := check.ReadBaseline(c.baselinePath)
	if c.updateBaseline && errors.Is(err, os.ErrNotExist) {
		return check.Baseline{}, nil
	}
	return baseline, err
}

// parseInput reads a file, a pipe, or standard input for "-".
func parseInput[T any](c *checkRun, path string, parse func(name string, text []byte) (T, error)) (parsed T, err error) {
	var text []byte
	switch info, statErr := os.Stat(path); {
	case path == "-":
		path = "standard input"
		text, err = hclfile.ReadStream(path, c.In, state.MaxBytes)
	case statErr == nil && info.Mode()&os.ModeNamedPipe != 0:
		text, err = readPipe(path)
	default:
		text, err = hclfile.ReadText(path, state.MaxBytes)
	}
	if err != nil {
		return parsed, err
	}
	return parse(path, text)
}

func readPipe(path string) ([]byte, error) {
	pipe, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	return hclfile.ReadStream(path, pipe, state.MaxBytes)
}

// liveData is the fleet that the declared pools are compared with.
type liveData struct {
	fleet            check.Fleet
	present, partial bool
	whyAbsent        string
	notes            []string
}

func (c *checkRun) liveData(ctx context.Context, withAddons bool) (liveData, error) {
	if c.fleetPath != "" {
		live, err := parseInput(c, c.fleetPath, savedFleet)
		if err != nil {
			return live, session.ExitWith(session.ExitUsage, err)
		}
		return live, nil
	}
	if c.offline {
		return liveData{whyAbsent: "--offline is set"}, nil
	}
	fleet, sources, err := c.PollFleet(ctx, withAddons)
	if err != nil {
		return liveData{}, err
	}
	live := liveData{fleet: fleet, present: len(fleet.Pools) > 0, whyAbsent: "no source is configured or detected"}
	for _, source := range sources {
		if source.Error == "" {
			live.present = true
			continue
		}
		live.noteFailedSource(source.Name, source.Error)
		fmt.Fprintln(c.Err, "poolguard:", model.Printable(source.Name+": "+source.Error))
	}
	return live, nil
}

func (l *liveData) noteFailedSource(name, reason string) {
	l.partial, l.whyAbsent = true, "no source answered"
	l.notes = append(l.notes, "source "+name+" did not answer, so the result is partial: "+reason)
}

func savedFleet(name string, text []byte) (liveData, error) {
	pools, sources, err := report.ReadFleet(bytes.NewReader(text))
	if err != nil {
		return liveData{}, fmt.Errorf("%s: %w", name, err)
	}
	live := liveData{fleet: check.Fleet{Pools: pools, Complete: map[model.Cloud]bool{}}, present: true}
	// A file that lists no sources is taken for the whole fleet.
	for _, cloud := range app.Clouds() {
		live.fleet.Complete[cloud] = len(sources) == 0
	}
	for _, source := range sources {
		live.fleet.Complete[source.Cloud] = true
	}
	for _, source := range sources {
		if !source.OK {
			live.fleet.Complete[source.Cloud] = false
			live.noteFailedSource(source.Name, source.Error)
		}
	}
	return live, nil
}
