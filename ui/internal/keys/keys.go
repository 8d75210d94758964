// Package keys holds every key binding. They feed dispatch, the bottom line and the help page.
package keys

import (
	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
)

func bind(shown, help string, keys ...string) key.Binding {
	return key.NewBinding(key.WithKeys(keys...), key.WithHelp(shown, help))
}

// These move.
var (
	Up          = bind("↑ k", "up; the mouse wheel too", "up", "k")
	Down        = bind("↓ j", "down; a click selects", "down", "j")
	PageUp      = bind("pgup ^b", "a page up", "pgup", "ctrl+b", "ctrl+u")
	PageDown    = bind("pgdn ^f", "a page down", "pgdown", "ctrl+f", "ctrl+d")
	Top         = bind("g", "to the top", "home", "g")
	Bottom      = bind("G", "to the bottom", "end", "G")
	Open        = bind("enter", "open, or do what is offered", "enter", "d", "l", "right")
	Look        = bind("d", "open; l and → too", "d", "l", "right")
	Back        = bind("esc", "back, or clear the filter", "esc", "h", "left")
	PickTab     = bind("1-6", "go to a view", "1", "2", "3", "4", "5", "6")
	NextTab     = bind("tab", "next view", "tab")
	PreviousTab = bind("S-tab", "previous view", "shift+tab")
	Command     = bind(":", "go to a pool, node or ctx", ":")
)

// These only look.
var (
	Filter   = bind("/", "filter as you type", "/")
	Sort     = bind("o", "sort by the next column", "o")
	Reverse  = bind("O", "reverse the order", "O")
	Group    = bind("z", "group by cluster", "z")
	Copy     = bind("c", "copy a ref, node or command", "c", "y")
	Refresh  = bind("r", "refresh now", "r", "ctrl+r")
	Watch    = bind("w", "follow anyone's roll", "w")
	Why      = bind("W", "why no shrink or growth", "W")
	Nodes    = bind("n", "the pool's nodes", "n")
	MakeRoom = bind("p", "room for its pending pods", "p")
	Timeline = bind("T", "the pool's timeline", "T")
	Report   = bind("e", "the change record, to export", "e")
	Patch    = bind("t", "Terraform patch; asks to write", "t")
	LogIn    = bind("L", "run the vendor's login", "L")
	Help     = bind("?", "this help", "?")
	Quit     = bind("q", "quit; asks if a run is going", "q", "ctrl+c")
)

// These open the wizard. None of them changes anything by itself.
var (
	Upgrade        = bind("u", "upgrade the pool", "u")
	UpgradeCluster = bind("U", "upgrade its whole cluster", "U")
	Scale          = bind("s", "set its size or bounds", "s")
	Freeze         = bind("f", "freeze it, or thaw it", "f")
	Resume         = bind("R", "resume a run that stopped", "R")
	Abort          = bind("A", "abort a run", "A")
	Rollback       = bind("B", "undo an upgrade or migration", "B")
	Mark           = bind("m", "mark for a rollout; then u", "m", " ")
	MarkCluster    = bind("M", "mark its whole cluster", "M")
	Migrate        = bind("I", "migrate into another pool", "I")
	Cordon         = bind("C", "cordon a node, or uncordon", "C")
	Drain          = bind("D", "drain a node", "D")
	Replace        = bind("X", "replace a node", "X")
)

// These work in the wizard, or on a run's page.
var (
	Next         = bind("enter", "next step", "enter")
	Accept       = bind("a", "accept a failed check", "a")
	Details      = bind("v", "every check, note and request", "v")
	MoreHeadroom = bind("+", "one more node of headroom", "+", "=")
	LessHeadroom = bind("-", "one less", "-")
	Reason       = bind("tab", "give a reason, at the end", "tab")
	Confirm      = bind("y", "confirm", "y")
	AllowGrowth  = bind("+", "let a pinned pool grow", "+")
)

// These work on a rollout. The bottom line names them there.
var (
	LaterStage   = bind("+", "to a later stage", "+", "=")
	EarlierStage = bind("-", "to an earlier stage", "-")
	Soak         = bind("t", "the stage's soak time", "t")
	Approval     = bind("a", "the stage's approval", "a")
	Parallel     = bind("p", "clusters at once", "p")
	Pause        = bind("P", "pause it, or resume it", "P")
	Skip         = bind("S", "go on without what failed", "S")
	Save         = bind("s", "save the file", "s")
)

// Sources is the key of that tab.
var Sources = bind("5", "sources", "5")

// These work on a timeline.
var (
	LongerSpan  = bind("+", "longer", "+", "=")
	ShorterSpan = bind("-", "shorter", "-")
)

// Sets of bindings.
var (
	Scrolling = []key.Binding{Up, Down, PageUp, PageDown, Top, Bottom}
	// Writes are left out in read-only mode.
	Writes = []key.Binding{
		Upgrade, UpgradeCluster, Scale, Freeze, Resume, Abort, Rollback, Mark, MarkCluster, Migrate, Cordon, Drain, Replace,
	}
	// NodeWrites are those of them that need a node.
	NodeWrites = []key.Binding{Cordon, Drain, Replace}
)

// Section is one column of the help page.
type Section struct {
	Title    string
	Bindings []key.Binding
}

// Sections returns all the bindings that work in this mode.
func Sections(readOnly bool) []Section {
	look := Section{"Look", []key.Binding{
		Filter, Sort, Reverse, Group, Copy, Refresh, Nodes, MakeRoom, Watch, Why, Timeline, Report, Patch, LogIn, Help, Quit,
	}}
	move := Section{"Move", []key.Binding{
		Up, Down, PageUp, PageDown, Top, Bottom, Open, Look, Back, PickTab, NextTab, PreviousTab, Command,
	}}
	if readOnly {
		return []Section{look, move}
	}
	wizard := Section{"In the wizard", []key.Binding{Next, Accept, Details, MoreHeadroom, LessHeadroom, Reason, Confirm, AllowGrowth}}
	return []Section{{"Change (each asks first)", Writes}, look, move, wizard}
}

// As returns a binding with a shorter description, for the bottom line.
func As(binding key.Binding, description string) key.Binding {
	binding.SetHelp(binding.Help().Key, description)
	return binding
}

// Hint is an entry of the bottom line that stands for several keys, or for text to type.
func Hint(shown, description string) key.Binding { return bind(shown, description, shown) }

// Press is the message that a binding of one letter matches.
func Press(binding key.Binding) tea.KeyMsg {
	return tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(binding.Keys()[0])}
}
