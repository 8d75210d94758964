package rollouts

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/ui/internal/grid"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	runpage "github.com/poolguard/poolguard/ui/internal/run"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

const (
	barWidth    = 20
	eventsShown = 6
)

// Page shows a rollout's stages and their progress. Leaving it leaves the rollout going.
type Page struct {
	ctx *page.Context
	// started stands in until an update brings the rollout.
	started app.RolloutRun
	// asking is what a y would confirm, if its question is not empty.
	asking   decision
	reason   *layout.ReasonField
	scroller layout.Scroller
}

// decision pauses a rollout, or continues one that has stopped.
type decision struct {
	binding  key.Binding
	question string
	options  rollout.Options
}

// New returns the page of a rollout.
func New(ctx *page.Context, run app.RolloutRun) *Page { return &Page{ctx: ctx, started: run} }

// ID is that of the page's rollout.
func (p *Page) ID() int { return p.started.ID }

func (p *Page) run() app.RolloutRun {
	if p.ID() < len(p.ctx.Rollouts) {
		return p.ctx.Rollouts[p.ID()]
	}
	return p.started
}

// StatusOf joins a rollout's state with the dashboard's snapshot.
func StatusOf(ctx *page.Context, run app.RolloutRun) rollout.Status {
	return viewOf(ctx, run).Status(ctx.Now)
}

func viewOf(ctx *page.Context, run app.RolloutRun) *rollout.View {
	view := &rollout.View{File: run.File, Snapshot: ctx.Snapshot, State: run.State, Selected: run.Selected}
	if run.Decided != nil {
		view.State = run.State.WithPausesOf(run.Decided)
	}
	return view
}

func needsApproval(stage rollout.StageStatus) bool { return stage.NeedsApproval }

// Standing is a rollout's mark, and where it stands in the width of a table cell.
func Standing(ctx *page.Context, run app.RolloutRun) (mark, text styles.Text) {
	isPaused, isWaiting := viewOf(ctx, run).Pause() != nil, errors.Is(run.Err, rollout.ErrNotFinished)
	switch {
	case isPaused && !run.Ended:
		return styles.MarkRunning, styles.Warn("pausing")
	case isPaused && isWaiting:
		return styles.MarkWarning, styles.Warn("paused")
	case !run.Ended:
		return styles.MarkRunning, styles.Accent("running")
	case run.Err == nil:
		return styles.MarkDone, styles.Good("finished")
	case errors.Is(run.Err, rollout.ErrFileEdited):
		return styles.MarkWarning, styles.Warn("its file was edited")
	case isWaiting && slices.ContainsFunc(StatusOf(ctx, run).Stages, needsApproval):
		return styles.MarkWarning, styles.Warn("needs an approval")
	case isWaiting:
		return styles.MarkWarning, styles.Warn("not finished")
	}
	return styles.MarkError, styles.Bad("stopped")
}

var (
	pauseKey  = keys.As(keys.Pause, "pause")
	resumeKey = keys.As(keys.Pause, "resume")
)

// decisions returns what the operator can do about the rollout. Once it has stopped, Enter stands for the first.
func (p *Page) decisions() []decision {
	run := p.run()
	pause := decision{binding: pauseKey, question: "Let the running upgrades finish, and start no more, on any machine?"}
	switch {
	case run.Ended && run.Err == nil:
		return nil
	case viewOf(p.ctx, run).Pause() != nil:
		return []decision{{binding: resumeKey, question: "End the pause, and go on?"}}
	case !run.Ended:
		return []decision{pause}
	}
	return append(p.waysOn(run), pause)
}

func (p *Page) waysOn(run app.RolloutRun) []decision {
	for _, stage := range StatusOf(p.ctx, run).Stages {
		names := []string{stage.Name}
		if stage.NeedsApproval {
			return []decision{{keys.As(keys.Approval, "approve"), "Approve " + stage.Name + "?", rollout.Options{Approve: names}}}
		}
		if stage.State == rollout.Failed {
			question := "Try again what failed in " + stage.Name + "?"
			return append([]decision{{keys.As(keys.Resume, "retry"), question, rollout.Options{Retry: names}}}, skips(stage)...)
		}
	}
	return []decision{{keys.As(keys.Resume, "continue"), "Continue the rollout?", rollout.Options{}}}
}

// skips offers to go on without the first member that has failed.
func skips(stage rollout.StageStatus) []decision {
	for _, member := range stage.Members {
		if member.State == rollout.Failed {
			question := "Go on without " + member.Ref + ", and leave it as it is?"
			return []decision{{keys.As(keys.Skip, "skip it"), question, rollout.Options{Skip: []string{member.Ref}}}}
		}
	}
	return nil
}

// Init implements page.Page.
func (*Page) Init() tea.Cmd { return nil }

// Update implements page.Page.
func (p *Page) Update(msg tea.Msg) (page.Page, tea.Cmd) {
	pressed, isKey := msg.(tea.KeyMsg)
	if !isKey {
		return p, nil
	}
	if p.asking.question != "" && p.reason.Takes(pressed) {
		return p, nil
	}
	asked := p.asking
	p.asking = decision{}
	decisions := p.decisions()
	chosen := slices.IndexFunc(decisions, func(d decision) bool { return key.Matches(pressed, d.binding, keys.Next) })
	switch {
	case asked.question != "" && key.Matches(pressed, keys.Confirm):
		return p, p.carryOut(asked)
	case chosen >= 0:
		p.asking, p.reason = decisions[chosen], layout.NewReasonField(p.ctx.Theme)
	default:
		p.scroller.Scroll(pressed)
	}
	return p, nil
}

// carryOut reads the file and the state again, since either may have changed while the rollout stood still.
func (p *Page) carryOut(decided decision) tea.Cmd {
	backend, lifetime, run, options := p.ctx.Backend, p.ctx.Lifetime, p.run(), decided.options
	options.Reason = p.reason.Value()
	pauses, resumes := decided.binding.Help() == pauseKey.Help(), decided.binding.Help() == resumeKey.Help()
	return func() tea.Msg {
		defer page.KeepStack()
		var err error
		if pauses || resumes {
			_, err = backend.SetRolloutPaused(lifetime, run.File, pauses, options.Reason)
		}
		if err == nil && !pauses && run.Ended {
			err = backend.ContinueRollout(lifetime, run.File.Path, options)
		}
		if err != nil {
			return page.FlashMsg(styles.Bad(err.Error()))
		}
		return nil
	}
}

// Keys implements page.Page.
func (p *Page) Keys() page.Keys {
	if p.asking.question != "" && p.reason.Editing {
		return page.Keys{Typing: true, Hints: p.reason.Hints()}
	}
	if p.asking.question != "" {
		hints := []key.Binding{keys.As(keys.Confirm, "yes"), keys.As(keys.Back, "no")}
		return page.Keys{Handles: append(slices.Clone(hints), keys.Reason), Hints: hints, Modal: true}
	}
	own := page.Keys{Handles: slices.Clone(keys.Scrolling), Hints: []key.Binding{keys.As(keys.Back, "back"), keys.As(keys.Copy, "copy")}}
	if p.run().Ended && p.ctx.Snapshot.TerraformKnown {
		own.Hints = append(own.Hints, keys.As(keys.Patch, "patch Terraform"))
	}
	var offered []key.Binding
	for _, next := range p.decisions() {
		offered = append(offered, next.binding)
	}
	own.Handles, own.Hints = append(own.Handles, offered...), slices.Concat(offered, own.Hints)
	if p.run().Ended && offered != nil {
		own.Handles, own.Hints = append(own.Handles, keys.Next), page.WithOffer(offered[0], own.Hints)
	}
	return own
}

// RowsWithUsage implements page.UsageShower.
func (p *Page) RowsWithUsage() (rows []*model.Row) {
	for ref := range p.run().Active {
		rows = append(rows, p.ctx.RowByRef(ref))
	}
	return rows
}

// addGrids draws the pools that are being upgraded now, as many as there is room for.
func (p *Page) addGrids(doc *layout.Document, height int) {
	const leastLines = 4
	active := p.run().Active
	refs := slices.Sorted(maps.Keys(active))
	refs = refs[:min(len(refs), height/leastLines)]
	for _, ref := range refs {
		grid.Grid{Title: ref, Cells: grid.OfRoll(active[ref].Nodes, p.ctx.RowByRef(ref), p.ctx.Now)}.AddTo(doc, height/len(refs)-1)
	}
}

// Selection implements page.Page.
func (p *Page) Selection() page.Selection {
	return page.Selection{Rollout: new(p.run()), Copy: []page.Snippet{{Kind: "command", Text: rollout.RunCommand(p.run().File)}}}
}

// View implements page.Page.
func (p *Page) View() string {
	run, body, foot := p.run(), p.ctx.NewDocument(), p.ctx.NewDocument()
	height := p.ctx.Height - layout.FrameSize
	AddStages(body, p.ctx, run, true)
	if body.Len() > height-eventsShown {
		body = body.Sibling()
		AddStages(body, p.ctx, run, false)
	}
	p.addGrids(body, max(height-body.Len()-eventsShown-1, 0))
	body.Gap()
	for _, event := range run.Events[max(len(run.Events)-max(eventsShown, height-body.Len()-1), 0):] {
		body.Line(styles.Dim(event.At.Local().Format(time.TimeOnly)+"  "), styles.Dim(event.Sentence()))
	}
	if p.asking.question != "" {
		p.reason.AddTo(foot)
		foot.Wrap(styles.Strong(p.asking.question + " Press y for yes."))
	}
	pane := p.ctx.FullPane(Title(run.File))
	_, standing := Standing(p.ctx, run)
	pane.Note = layout.Texts(standing)
	return p.scroller.Render(pane, layout.Sections{Body: body, Foot: foot})
}

// AddStages adds what stopped the rollout, if anything, and each stage. The present one lists its members, or else all do.
func AddStages(doc *layout.Document, ctx *page.Context, run app.RolloutRun, allMembers bool) {
	hasFailed := run.Err != nil && !errors.Is(run.Err, rollout.ErrNotFinished)
	if hasFailed {
		doc.Item(styles.MarkError, styles.Bad(withoutCommands(run.Err.Error())))
	}
	status := StatusOf(ctx, run)
	if status.Pause != nil {
		doc.Item(styles.MarkWarning, styles.Warn("It is "+status.Pause.String()+"."))
	}
	stages := status.Stages
	present := slices.IndexFunc(stages, func(stage rollout.StageStatus) bool { return stage.State != rollout.Done })
	for i, stage := range stages {
		isActive := func(member rollout.MemberStatus) bool { return run.Active[member.Ref].Ref != "" }
		if stage.State == rollout.Waiting && slices.ContainsFunc(stage.Members, isActive) { // the snapshot is a poll behind
			stage.State, stage.Reason = rollout.Running, ""
		}
		doc.Gap()
		done, total := stage.Count(rollout.Done)+stage.Count(rollout.Skipped), len(stage.Members)
		before := layout.Texts(markOf(stage.State), styles.Space(1), doc.Label(stage.Name))
		before[2].Tone = styles.ToneStrong
		doc.Widget(before, layout.ProgressBar(doc.Theme, done, total, barWidth), styles.Plain(fmt.Sprintf("  %d of %d", done, total)))
		switch {
		case stage.NeedsApproval:
			doc.Wrap(styles.Warn("it needs an approval"), styles.Space(2))
		case stage.State == rollout.Failed && (!hasFailed || i != present):
			doc.Wrap(styles.Bad(stage.Reason), styles.Space(2))
		case stage.State != rollout.Failed && status.Pause == nil:
			doc.Wrap(styles.Dim(stage.Reason), styles.Space(2))
		}
		switch {
		case len(stage.Members) == 0:
		case i == present || allMembers || stage.State == rollout.Failed:
			addMembers(doc, ctx, run, stage.Members)
		default:
			doc.Line(styles.Dim("  " + stage.Members[0].Name() + model.AndMore(len(stage.Members)-1)))
		}
	}
}

// runCommands matches the last line of a failure, whose commands the page has keys for.
var runCommands = regexp.MustCompile("\n[^\n]*`" + model.Program + " rollout run [^\n]*$")

func withoutCommands(failure string) string { return runCommands.ReplaceAllString(failure, "") }

func markOf(standing rollout.Standing) styles.Text {
	switch standing {
	case rollout.Done:
		return styles.MarkDone
	case rollout.Running:
		return styles.MarkRunning
	case rollout.Failed:
		return styles.MarkError
	case rollout.Unknown:
		return styles.MarkUnknown
	}
	return styles.Dim("○")
}

// memberOrder keeps what needs a look in sight in a large stage.
var memberOrder = []rollout.Standing{rollout.Failed, rollout.Running, rollout.Unknown, rollout.Waiting, rollout.Skipped, rollout.Done}

func addMembers(doc *layout.Document, ctx *page.Context, run app.RolloutRun, members []rollout.MemberStatus) {
	for i, member := range members {
		if _, active := run.Active[member.Ref]; active {
			members[i].State = rollout.Running
		}
	}
	slices.SortStableFunc(members, func(a, b rollout.MemberStatus) int {
		return slices.Index(memberOrder, a.State) - slices.Index(memberOrder, b.State)
	})
	var rows [][]styles.Text
	for _, member := range members {
		mark := markOf(member.State)
		text := mark.Tone.Text(words.Join(string(member.State), member.Reason))
		if status, active := run.Active[member.Ref]; active {
			_, text = runpage.Progress(ctx, status)
		}
		mark.Value = "  " + mark.Value
		rows = append(rows, layout.Texts(mark, styles.Plain(member.Name()), styles.Dim(words.Version(member.Version)), text))
	}
	doc.Table(rows)
}
