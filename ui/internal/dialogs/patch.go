package dialogs

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/check"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// Patch shows the edits after which an apply leaves pools as they are, and writes them.
type Patch struct {
	dialog
	subject   string
	wanted    func(model.PoolID) bool
	requestID int64
	loaded    patchMsg
	writing   bool
	scroller  layout.Scroller
}

type patchMsg struct {
	requestID int64
	proposal  *check.Proposal
	diff      string
	err       error
}

type writtenMsg struct {
	requestID int64
	files     []string
	err       error
}

// NewPatch returns the patch for the selected pool or cluster, or else for every pool.
func NewPatch(ctx *page.Context, selection page.Selection) *Patch {
	p := &Patch{dialog: dialog{ctx}, subject: "every pool", requestID: page.NewRequestID()}
	var rows []*model.Row
	switch cluster := clusterOf(ctx, selection); {
	case selection.Rollout != nil:
		return p
	case cluster != nil:
		p.subject, rows = cluster.Ref, cluster.Rows
	case selection.Pool != nil:
		p.subject, rows = selection.Pool.Ref, []*model.Row{selection.Pool}
	default:
		return p
	}
	p.wanted = func(id model.PoolID) bool {
		return slices.ContainsFunc(rows, func(row *model.Row) bool { return row.ID == id })
	}
	return p
}

// Init works out the patch.
func (p *Patch) Init() tea.Cmd {
	backend, lifetime, wanted, id := p.ctx.Backend, p.ctx.Lifetime, p.wanted, p.requestID
	return func() tea.Msg {
		defer page.KeepStack()
		msg := patchMsg{requestID: id}
		msg.proposal, msg.err = backend.ProposeAdoption(lifetime, wanted)
		if msg.err == nil {
			msg.diff, msg.err = msg.proposal.Diff()
		}
		return msg
	}
}

func (p *Patch) canWrite() bool {
	return p.loaded.diff != "" && p.loaded.err == nil && !p.writing && !p.ctx.Backend.ReadOnly()
}

// Keys implements page.Page.
func (p *Patch) Keys() page.Keys {
	own := page.Keys{Handles: append([]key.Binding{keys.Back}, keys.Scrolling...), Modal: true}
	if p.canWrite() {
		own.Handles = append(own.Handles, keys.Confirm)
		own.Hints = append(own.Hints, keys.As(keys.Confirm, "write "+model.Plural(len(p.loaded.proposal.Patches), "file")))
	}
	own.Hints = append(own.Hints, keys.As(keys.Back, "back"), keys.Hint("↑↓", "scroll"))
	return own
}

// Update implements page.Page.
func (p *Patch) Update(msg tea.Msg) (page.Page, tea.Cmd) {
	switch msg := msg.(type) {
	case patchMsg:
		if msg.requestID == p.requestID {
			p.loaded = msg
		}
	case writtenMsg:
		if msg.requestID == p.requestID {
			return p.written(msg)
		}
	case tea.KeyMsg:
		switch {
		case key.Matches(msg, keys.Back) && !p.writing:
			return nil, nil
		case key.Matches(msg, keys.Confirm) && p.canWrite():
			return p, p.write()
		}
		p.scroller.Scroll(msg)
	}
	return p, nil
}

func (p *Patch) write() tea.Cmd {
	p.writing = true
	backend, lifetime, proposal, id := p.ctx.Backend, p.ctx.Lifetime, p.loaded.proposal, p.requestID
	return func() tea.Msg {
		defer page.KeepStack()
		files, err := backend.Adopt(lifetime, proposal)
		return writtenMsg{id, files, err}
	}
}

func (p *Patch) written(msg writtenMsg) (page.Page, tea.Cmd) {
	p.writing = false
	changed := "Changed " + model.Plural(len(msg.files), "file")
	if msg.err != nil {
		p.loaded.err = fmt.Errorf("%s: %w", changed, msg.err)
		return p, nil
	}
	return nil, tea.Batch(page.Flash(styles.Good(changed+"; commit that before the next apply")), page.Send(page.PatchedMsg{}))
}

// View implements page.Page.
func (p *Patch) View() string {
	doc := p.ctx.NewDocument()
	switch {
	case p.loaded.err != nil:
		doc.Item(styles.MarkError, styles.Bad(p.loaded.err.Error()))
	case p.loaded.proposal == nil:
		doc.Line(styles.Dim("Reading the configuration…"))
	default:
		p.addProposal(doc)
	}
	return p.scroller.Render(p.ctx.FullPane("Write "+p.subject+" back to Terraform"), layout.Sections{Body: doc})
}

var firstNumber = regexp.MustCompile(`\d+`)

func (p *Patch) addProposal(doc *layout.Document) {
	switch {
	case p.loaded.diff != "":
		doc.Wrap(styles.Plain("This undoes any edit to these values that is waiting for its apply."))
	case len(p.loaded.proposal.Remarks) > 0:
		doc.Wrap(styles.Plain("Nothing can be written."))
	default:
		doc.Wrap(styles.Plain("There is nothing to write to the known directories."))
	}
	for _, remark := range p.loaded.proposal.Remarks {
		doc.Item(styles.MarkWarning, styles.Warn(remark))
	}
	for line := range strings.Lines(p.loaded.diff) {
		line = strings.TrimRight(line, "\r\n")
		switch {
		case strings.HasPrefix(line, "--- "):
			doc.Gap()
		case strings.HasPrefix(line, "+++ "):
			doc.Line(doc.Theme.Tail(styles.Accent(line[len("+++ "):]), doc.Width))
		case strings.HasPrefix(line, "@@"):
			doc.Line(styles.Dim("line " + firstNumber.FindString(line)))
		case strings.HasPrefix(line, "+"):
			doc.Wrap(styles.Good(line[1:]), styles.Good("+"))
		case strings.HasPrefix(line, "-"):
			doc.Wrap(styles.Bad(line[1:]), styles.Bad("-"))
		default:
			doc.Wrap(styles.Plain(line))
		}
	}
}
