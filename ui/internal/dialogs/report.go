package dialogs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/report/runreport"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// Report shows a change record, and saves or copies it as Markdown.
type Report struct {
	dialog
	read      func(context.Context) (*runreport.Report, error)
	requestID int64
	loaded    reportMsg
	scroller  layout.Scroller
}

type reportMsg struct {
	requestID int64
	report    *runreport.Report
	err       error
}

// NewReport returns the report of what is selected, or nil if that has none.
func NewReport(ctx *page.Context, selection page.Selection) *Report {
	r, backend := &Report{dialog: dialog{ctx}, requestID: page.NewRequestID()}, ctx.Backend
	cluster := clusterOf(ctx, selection)
	switch {
	case selection.Rollout != nil:
		r.read = func(ctx context.Context) (*runreport.Report, error) {
			return backend.ReportRollout(ctx, selection.Rollout.File)
		}
	case cluster != nil:
		r.read = func(ctx context.Context) (*runreport.Report, error) {
			return backend.ReportCluster(ctx, cluster, 1), nil
		}
	case selection.Pool != nil:
		r.read = func(ctx context.Context) (*runreport.Report, error) {
			return backend.ReportPool(ctx, selection.Pool.Pool, 1), nil
		}
	default:
		return nil
	}
	return r
}

// clusterOf is the cluster that is selected, or whose run is. It may be nil.
func clusterOf(ctx *page.Context, selection page.Selection) *fleet.Cluster {
	if selection.Run != nil && selection.Run.Plan.OfCluster && selection.Pool != nil {
		return ctx.Snapshot.ClusterOf(selection.Pool)
	}
	return selection.Cluster
}

// Init reads the records.
func (r *Report) Init() tea.Cmd {
	read, lifetime, id := r.read, r.ctx.Lifetime, r.requestID
	return func() tea.Msg {
		defer page.KeepStack()
		report, err := read(lifetime)
		return reportMsg{requestID: id, report: report, err: err}
	}
}

// Keys implements page.Page.
func (r *Report) Keys() page.Keys {
	own := page.Keys{Handles: []key.Binding{keys.Back}, Hints: []key.Binding{keys.As(keys.Back, "back")}, Modal: true}
	if r.loaded.report != nil {
		own.Handles = append(append(own.Handles, keys.Copy, keys.Save), keys.Scrolling...)
		own.Hints = append(own.Hints, keys.As(keys.Copy, "copy as Markdown"), keys.As(keys.Save, "save"), keys.Hint("↑↓", "scroll"))
	}
	return own
}

// Update implements page.Page.
func (r *Report) Update(msg tea.Msg) (page.Page, tea.Cmd) {
	switch msg := msg.(type) {
	case reportMsg:
		if msg.requestID == r.requestID {
			r.loaded = msg
		}
	case tea.KeyMsg:
		switch {
		case key.Matches(msg, keys.Back):
			return nil, nil
		case key.Matches(msg, keys.Copy):
			return r, page.Send(page.CopyMsg(r.loaded.report.Markdown()))
		case key.Matches(msg, keys.Save):
			return r, r.save()
		}
		r.scroller.Scroll(msg)
	}
	return r, nil
}

var notForFileNames = regexp.MustCompile(`[^A-Za-z0-9]+`)

// save writes to the working directory, and never replaces a file.
func (r *Report) save() tea.Cmd {
	report := r.loaded.report
	name := "report-" + notForFileNames.ReplaceAllString(report.Name, "-") + r.ctx.Now.Format("-20060102-150405") + ".md"
	return func() tea.Msg {
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err == nil {
			_, err = file.WriteString(report.Markdown())
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			return page.FlashMsg(styles.Bad("Not saved: " + err.Error()))
		}
		path, _ := filepath.Abs(name) // the working directory has just taken a file
		return page.FlashMsg(styles.Good("Saved " + path))
	}
}

// View implements page.Page.
func (r *Report) View() string {
	doc := r.ctx.NewDocument()
	switch {
	case r.loaded.err != nil:
		doc.Item(styles.MarkError, styles.Bad(r.loaded.err.Error()))
	case r.loaded.report == nil:
		doc.Line(styles.Dim("Reading the records…"))
	default:
		for _, section := range r.loaded.report.Sections() {
			doc.Gap()
			doc.Wrap(styles.Accent(section.Title))
			for _, fact := range section.Facts {
				doc.Field(fact.Name, styles.Plain(strings.Join(fact.Lines, "\n")))
			}
		}
	}
	return r.scroller.Render(r.ctx.FullPane("Change record"), layout.Sections{Body: doc})
}
