package machine_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// A transcript in testdata is a list of commands. What the machine says to each is indented below it,
// and UPDATE=1 rewrites those lines.
//
//	start upgrade|freeze|cluster|scale KEY=VALUE...   begin a run on a pool
//	poll KEY=VALUE...                                 change the pool, let a poll's time pass, and step
//	answer KIND MESSAGE                               give the answer to the last write
//	abort, crash                                      as an operator or a power cut would

const refresh = 15 * time.Second

// plainCloud takes any bounds and size, and no write during a roll.
type plainCloud struct{}

func (plainCloud) Capabilities(model.Pool) clouds.Capabilities {
	return clouds.Capabilities{SetDesired: true}
}

func (plainCloud) BoundsFor(_ model.Pool, minimum, maximum int) model.Bounds {
	return model.Bounds{Set: true, Min: minimum, Max: maximum}
}

func (plainCloud) Describe(model.Pool, model.Write) (string, error) { return "", nil }

type transcript struct {
	t     *testing.T
	state machine.State
	seen  machine.Observation
	out   strings.Builder
}

func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no transcripts: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			got := play(t, string(want))
			if os.Getenv("UPDATE") != "" {
				want = []byte(got)
				err = os.WriteFile(path, want, 0o600)
			}
			if diff := cmp.Diff(string(want), got); diff != "" || err != nil {
				t.Errorf("-want +got (%v):\n%s", err, diff)
			}
		})
	}
}

func play(t *testing.T, script string) string {
	tr := &transcript{t: t}
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, " ") {
			continue
		}
		tr.out.WriteString(line)
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			tr.command(words[0], words[1:])
		}
	}
	return tr.out.String()
}

func (tr *transcript) command(name string, args []string) {
	switch name {
	case "start":
		tr.start(args[0], args[1:])
	case "poll":
		tr.poll(args)
	case "answer":
		answer := machine.Answer{Kind: machine.AnswerKind(args[0]), Message: strings.Join(args[1:], " ")}
		tr.say(tr.state.Answered(answer, tr.seen.At))
	case "abort":
		tr.state.Record.Aborting = true
	case "crash":
		tr.state = machine.State{Record: tr.state.Record}
	default:
		tr.t.Fatalf("%q is not a command", name)
	}
}

// apply sets the pool's fields that settings name.
func (tr *transcript) apply(settings []string) (polls int, size model.Count) {
	pool, flags := &tr.seen.Pool, flag.NewFlagSet("", flag.ContinueOnError)
	count := func(name string, targets ...*model.Count) {
		flags.Func(name, "", func(text string) error {
			parsed, err := model.ParseCount(text)
			for _, target := range targets {
				*target = parsed
			}
			return err
		})
	}
	count("size", &pool.Desired, &pool.Live, &pool.Ready)
	count("min", &pool.Min)
	count("max", &pool.Max)
	count("to", &size)
	flags.StringVar((*string)(&pool.State), "state", string(pool.State), "")
	flags.StringVar((*string)(&pool.Version), "version", string(pool.Version), "")
	flags.StringVar((*string)(&tr.seen.Progress.State), "roll", string(tr.seen.Progress.State), "")
	flags.IntVar(&polls, "times", 1, "")
	for _, setting := range settings {
		if err := flags.Parse([]string{"-" + setting}); err != nil {
			tr.t.Fatal(err)
		}
	}
	pool.Cluster.State, pool.Cluster.Version = pool.State, pool.Version
	tr.seen.Progress.Reached = pool.Version == "1.33" && tr.seen.Progress.State == clouds.RollIdle
	return polls, size
}

func (tr *transcript) start(kind string, settings []string) {
	tr.seen = machine.Observation{
		At:       time.Date(2026, 1, 1, 3, 0, 0, 0, time.UTC),
		Pool:     model.Pool{Ref: "prod/web", State: model.StateReady, Version: "1.32", Autoscaling: model.On},
		Progress: clouds.Progress{State: clouds.RollIdle},
	}
	_, size := tr.apply(settings)
	bounds, _ := tr.seen.Pool.Bounds()
	r := record.Record{Kind: record.Kind(kind), Drivers: []string{"a"}, Phase: model.PhaseFreeze, Saved: bounds, Seen: bounds}
	if r.Kind != record.KindFreeze {
		r.Target.Version = "1.33"
	}
	if r.Kind == record.KindCluster {
		r.Phase = model.PhaseControlPlane
	}
	tr.state = machine.State{Record: r}
	if kind == "scale" {
		tr.state.Scale = &machine.Scale{Request: machine.ScaleRequest{Desired: size}, Confirmed: tr.seen.Pool.Desired}
	}
}

// poll steps until the machine asks for a pause or a write. With times=N it repeats that, and stops early at a write.
func (tr *transcript) poll(settings []string) {
	polls, _ := tr.apply(settings)
	var next machine.Decision
	for ; polls > 0 && next.Write == nil && !tr.stopped(); polls-- {
		tr.seen.At = tr.seen.At.Add(refresh)
		next = tr.step()
		for next.Pace == machine.AtOnce && !tr.stopped() {
			next = tr.step()
		}
	}
	r := tr.state.Record
	switch {
	case next.Write != nil:
		tr.say(fmt.Sprintf("write %s: %s", next.Write.Token, describe(next)))
	case tr.stopped():
		tr.say(strings.Join(strings.Fields(fmt.Sprintln("ends in", r.Phase, r.Outcome, r.Failure)), " "))
	default:
		tr.say("waits for " + next.Waiting)
	}
}

func (tr *transcript) step() (next machine.Decision) {
	tr.state, next = machine.Machine{Cloud: plainCloud{}, Refresh: refresh}.Step(tr.state, tr.seen)
	for _, notice := range next.Notices {
		tr.say(notice)
	}
	return next
}

func (tr *transcript) stopped() bool {
	return tr.state.Stopped() || tr.state.Record.Phase == model.PhasePools
}

func describe(next machine.Decision) string {
	text := next.Why
	if next.Write.Kind == model.WriteSize {
		text += ", bounds " + next.Write.Bounds.String()
	}
	if next.Write.Desired.IsKnown() {
		text += ", size " + next.Write.Desired.String()
	}
	return text
}

func (tr *transcript) say(line string) {
	if line != "" {
		tr.out.WriteString("    " + line + "\n")
	}
}
