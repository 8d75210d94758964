package operation_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
)

// A transcript in testdata is a list of commands. What the machine says to each is indented below it,
// and UPDATE=1 rewrites those lines.
//
//	start KIND KEY=VALUE...                           begin a run of a kind of record
//	poll KEY=VALUE...                                 change the pool, let a poll's time pass, and step
//	answer KIND MESSAGE                               give the answer to the last write
//	empty                                             the last eviction found no pod
//	abort, resume, crash                              as an operator or a power cut would

const refresh = 15 * time.Second

// plainCloud takes any bounds and size. What else it can do is set by can=NAME.
type plainCloud struct{ can clouds.Capabilities }

func (c plainCloud) Capabilities(model.Pool) clouds.Capabilities { return c.can }

func (plainCloud) BoundsFor(_ model.Pool, minimum, maximum int) model.Bounds {
	return model.Bounds{Set: true, Min: minimum, Max: maximum}
}

func (plainCloud) Describe(model.Pool, model.Write) (string, error) { return "", nil }

type transcript struct {
	t         *testing.T
	cloud     plainCloud
	operation operation.Operation
	scale     operation.ScaleRequest
	rollback  bool
	// addon is the version that an add-on runs on its way to v2.0.0, and sick its trouble.
	addon, sick string
	state       machine.State
	seen        machine.Observation
	out         strings.Builder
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
		tr.start(record.Kind(args[0]), args[1:])
	case "poll":
		tr.poll(args)
	case "answer":
		if tr.state.Record.PendingWrite == nil {
			tr.t.Fatalf("no write awaits an answer after:\n%s", &tr.out)
		}
		answer := machine.Answer{Kind: machine.AnswerKind(args[0]), Message: strings.Join(args[1:], " ")}
		tr.say(tr.state.Answered(answer, tr.seen.At))
	case "empty":
		tr.state.Drained(true)
	case "abort", "resume":
		r := operation.Reopen(tr.state.Record, tr.seen.Pool, tr.cloud.can)
		r.Log.Sessions = []record.Session{{Action: name}}
		if name == "abort" {
			r = operation.Abort(r)
		}
		tr.state = machine.State{Record: r}
	case "crash":
		tr.state = machine.State{Record: tr.state.Record}
	default:
		tr.t.Fatalf("%q is not a command", name)
	}
}

// apply sets what settings name, and returns how many polls to make.
func (tr *transcript) apply(settings []string) (polls int) {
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
	word := func(name string, set func(string)) {
		flags.Func(name, "", func(text string) error {
			set(text)
			return nil
		})
	}
	count("size", &pool.Desired, &pool.Live, &pool.Ready)
	count("ready", &pool.Ready)
	count("live", &pool.Live)
	count("min", &pool.Min)
	count("max", &pool.Max)
	count("to", &tr.scale.Desired)
	count("to-max", &tr.scale.Max)
	flags.BoolVar(&tr.scale.AllowShrink, "allow-shrink", tr.scale.AllowShrink, "")
	flags.StringVar((*string)(&pool.State), "state", string(pool.State), "")
	flags.StringVar((*string)(&pool.Version), "version", string(pool.Version), "")
	flags.StringVar((*string)(&tr.seen.Progress.State), "roll", string(tr.seen.Progress.State), "")
	flags.StringVar(&tr.seen.Progress.Roll, "roll-id", tr.seen.Progress.Roll, "")
	flags.BoolVar(&tr.rollback, "rollback", tr.rollback, "")
	flags.StringVar(&tr.addon, "addon", tr.addon, "")
	flags.StringVar(&tr.sick, "sick", tr.sick, "")
	flags.IntVar(&polls, "times", 1, "")
	word("can", tr.setCapability)
	word("budgets", tr.setBudgets)
	word("nodes", tr.setNodes)
	word("consolidating", func(node string) { pool.Karpenter.Consolidating = strings.Fields(node) })
	for _, setting := range settings {
		if err := flags.Parse([]string{"-" + setting}); err != nil {
			tr.t.Fatal(err)
		}
	}
	pool.Cluster.State, pool.Cluster.Version = pool.State, pool.Version
	isIdle := tr.seen.Progress.State == clouds.RollIdle
	tr.seen.Progress.Reached = pool.Version == "1.33" && isIdle &&
		(len(tr.seen.Progress.Outdated) == 0 || !tr.cloud.can.ClientReplacesNodes)
	if pool.Karpenter != nil {
		tr.seen.Progress.Reached = isIdle
		pool.Karpenter.Drifted = model.Known(len(tr.seen.Progress.Outdated))
	}
	if progress := &tr.seen.Progress; tr.addon != "" {
		progress.AimedElsewhere, progress.Message = strings.TrimPrefix(tr.addon, "v2.0.0"), tr.sick
		progress.Reached = isIdle && progress.AimedElsewhere+tr.sick == ""
	}
	return polls
}

func (tr *transcript) setCapability(name string) {
	can := &tr.cloud.can
	can.Cancel = can.Cancel || name == "cancel"
	can.ClientReplacesNodes = can.ClientReplacesNodes || name == "replace"
	can.WriteDuringRoll = can.WriteDuringRoll || name == "replace"
}

// setBudgets makes the pool a NodePool, with none, consolidation or drift blocked.
func (tr *transcript) setBudgets(name string) {
	tr.seen.Pool.Karpenter = &model.NodePool{Blocks: model.Blocks{Consolidation: name != "none", Drift: name == "drift"}}
}

// setNodes takes a list such as a:1.32,b:1.32:cordoned. Each node has a machine of its name.
func (tr *transcript) setNodes(list string) {
	seen := &tr.seen
	seen.Nodes, seen.Pool.Machines, seen.Progress.Outdated = nil, nil, nil
	for text := range strings.SplitSeq(list, ",") {
		parts := strings.Split(text, ":")
		name, version := parts[0], model.Version(parts[1])
		node := model.Node{
			Name: name, ProviderID: "test://" + name, Version: version, Ready: true, Cordoned: slices.Contains(parts, "cordoned"),
		}
		found := model.Machine{ID: node.MachineID(), State: model.MachineRunning, Version: version}
		if slices.Contains(parts, "failed") {
			found.State = model.MachineFailed
		}
		seen.Nodes, seen.Pool.Machines = append(seen.Nodes, node), append(seen.Pool.Machines, found)
		if version != "1.33" {
			seen.Progress.Outdated = append(seen.Progress.Outdated, found.ID)
		}
	}
}

func (tr *transcript) start(kind record.Kind, settings []string) {
	tr.cloud, tr.scale = plainCloud{can: clouds.Capabilities{SetDesired: true}}, operation.ScaleRequest{}
	tr.rollback, tr.addon, tr.sick = false, "", ""
	tr.seen = machine.Observation{
		At:       time.Date(2026, 1, 1, 3, 0, 0, 0, time.UTC),
		Pool:     model.Pool{ID: "web", Ref: "prod/web", State: model.StateReady, Version: "1.32", Autoscaling: model.On},
		Progress: clouds.Progress{State: clouds.RollIdle},
	}
	tr.apply(settings)
	pool := &tr.seen.Pool
	bounds, _ := pool.Bounds()
	r := record.Record{Kind: kind, Drivers: []string{"a"}, Phase: model.PhaseFreeze, Saved: bounds, Seen: bounds}
	r.PausesDrift = pool.DriftIsPaused()
	r.Log.Before = pool.Sizes()
	if kind == record.KindUpgrade || kind == record.KindCluster {
		r.Target = model.Target{Version: "1.33", Rollback: tr.rollback}
	}
	if kind == record.KindCluster {
		r.Phase, pool.ID = model.PhaseControlPlane, ""
	}
	if tr.addon != "" {
		r.Phase = model.PhaseAddon
		r.Addons = []addon.Update{{Name: "cni", From: addon.Version(tr.addon), To: "v2.0.0", When: addon.AfterPools}}
	}
	// A drain or a replacement is of the first node.
	if kind == record.KindDrain {
		r.Nodes = []record.Node{record.NodeOf(tr.seen.Nodes[0], record.GoalDrain)}
	}
	if kind == record.KindReplace {
		r.Nodes = []record.Node{record.NodeOf(tr.seen.Nodes[0], record.GoalReplace)}
		r.Spares, r.Headroom, tr.cloud.can.Removal = &record.Spares{}, 1, clouds.RemovalShrinks
	}
	r.Subject = record.SubjectOf(*pool)
	tr.state, tr.operation = machine.State{Record: r}, operation.Of(&r)
	scale := operation.Scale{Request: tr.scale, Confirmed: pool.Desired}
	switch tr.operation.(type) {
	case operation.Scale:
		tr.operation = scale
	case operation.NodePoolScale:
		tr.operation = operation.NodePoolScale{Scale: scale}
	}
}

// poll steps until the operation asks for a pause or a write. With times=N it repeats that, and stops early at a write.
func (tr *transcript) poll(settings []string) {
	polls := tr.apply(settings)
	var next machine.Decision
	for ; polls > 0 && next.Write == nil && !tr.state.IsOver(); polls-- {
		tr.seen.At = tr.seen.At.Add(refresh)
		next = tr.step()
		for next.Pace == machine.AtOnce && !tr.state.IsOver() {
			next = tr.step()
		}
	}
	switch {
	case next.Write != nil:
		tr.say(fmt.Sprintf("write %s: %s", next.Write.Token, describe(next)))
	case tr.state.IsOver():
		tr.sayEnd()
	case next.Cordon != nil:
		tr.say(fmt.Sprint("cordon ", next.Cordon))
	case next.Evict != nil:
		tr.say(fmt.Sprint("evict from ", next.Evict))
	case next.Uncordon != nil:
		tr.say(fmt.Sprint("uncordon ", next.Uncordon))
	default:
		tr.say("waits for " + next.Waiting)
	}
}

func (tr *transcript) sayEnd() {
	r := &tr.state.Record
	tr.say(strings.Join(strings.Fields(fmt.Sprintln("ends in", r.Phase, r.Outcome, r.Failure)), " "))
	switch {
	case r.Phase == model.PhaseFailed:
		tr.say(tr.operation.Explain(r).IfStopped)
	case r.Failure == "" && tr.state.Stopped():
		conclusion := tr.operation.Conclude(r, tr.seen)
		tr.say(strings.Join(append([]string{conclusion.Summary}, conclusion.Notes...), "; "))
		if conclusion.Err != nil {
			tr.say("error: " + conclusion.Err.Error())
		}
	}
}

func (tr *transcript) step() (next machine.Decision) {
	tr.state, next = machine.Machine{Cloud: tr.cloud, Operation: tr.operation, Refresh: refresh}.Step(tr.state, tr.seen)
	for _, notice := range next.Notices {
		tr.say(notice)
	}
	return next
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
