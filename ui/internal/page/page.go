// Package page is the contract between the root model and the pages: the Page
// interface, the Context that pages read, and the messages that they get and send.
package page

import (
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// Page is a tab, or something that is open over one.
type Page interface {
	Init() tea.Cmd
	// Update returns the page that stands in this one's place: itself, another,
	// or nil to close. Only the top page gets keys and clicks.
	Update(tea.Msg) (Page, tea.Cmd)
	// View fills the Context's Width and Height.
	View() string
	Keys() Keys
	Selection() Selection
}

// Keys says which keys a page takes now.
type Keys struct {
	// Handles go to the page, and Hints to the bottom line.
	Handles, Hints []key.Binding
	// Typing sends every key to the page.
	Typing bool
	// Modal turns off the keys that would leave the page, so that no slip does.
	Modal bool
}

// Selection is what the root model's keys act on. Any field may be empty.
type Selection struct {
	Pool *model.Row
	// Node is one of Pool's.
	Node    *model.Node
	Cluster *fleet.Cluster
	Run     *app.Run
	Rollout *app.RolloutRun
	Source  *model.SourceStatus
	Copy    []Snippet
	// Open, if set, makes the page that Enter leads to.
	Open func() Page
	// Offer, if set, is the key that Enter stands for. The other keys that open still lead to Open.
	Offer key.Binding
}

// UsageShower is a page that shows the requests of more pools than the selected one.
type UsageShower interface {
	// RowsWithUsage may return some that are nil.
	RowsWithUsage() []*model.Row
}

// Snippet is something that can be copied, with a word for what it is.
type Snippet struct{ Kind, Text string }

type (
	// TickMsg comes once a second.
	TickMsg time.Time
	// UpdatedMsg says that the Context has a new snapshot, or new runs.
	UpdatedMsg struct{}
	// ClickMsg is a click, counted from the page's top left corner.
	ClickMsg struct{ X, Y int }
	// FlashMsg puts a text on the bottom line for a few seconds.
	FlashMsg styles.Text
	// CopyMsg sends a text to the terminal's clipboard.
	CopyMsg string
	// OpenMsg opens a page over the present one.
	OpenMsg struct{ Page Page }
	// ShowPoolsMsg goes to the list of pools, with this filter.
	ShowPoolsMsg string
	// ContextMsg goes to a kubeconfig's context.
	ContextMsg kube.Context
	// PatchedMsg says that Terraform's files have been changed.
	PatchedMsg struct{}
	// ClearMarksMsg unmarks every pool and cluster.
	ClearMarksMsg struct{}
)

var lastRequestID atomic.Int64

// NewRequestID tells a reply from those that no page waits for any more.
func NewRequestID() int64 { return lastRequestID.Add(1) }

// Send is a command that delivers a message.
func Send(msg tea.Msg) tea.Cmd { return func() tea.Msg { return msg } }

// Flash is a command that sends a FlashMsg.
func Flash(text styles.Text) tea.Cmd { return Send(FlashMsg(text)) }

// KeepStack is deferred to put the stack into a panic's value. Bubble Tea prints
// that once it has restored the terminal, but sends the stack to the silenced stderr.
func KeepStack() {
	if cause := recover(); cause != nil {
		panic(fmt.Sprintf("%v\n%s", cause, debug.Stack()))
	}
}
