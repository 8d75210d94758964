package ui

import "slices"

// action is something that a key does.
type action uint8

const (
	moveUp action = iota
	moveDown
	pageUp
	pageDown
	moveTop
	moveBottom
	open
	back
	nextTab
	previousTab
	pickTab
	startFilter
	sortNext
	sortReverse
	groupClusters
	copyRef
	refresh
	watchRoll
	logIn
	upgradePool
	upgradeCluster
	scalePool
	freezeOrThaw
	resumeRun
	abortRun
	allowGrowth
	proceed
	acceptCheck
	moreHeadroom
	lessHeadroom
	confirm
	startCommand
	showHelp
	quit
)

// binding is one row of the key table, which feeds dispatch, the bottom line and the help.
type binding struct {
	action action
	keys   []string
	// shown is how the keys are written, brief the bottom line's word, and help the whole story.
	shown, brief, help string
	group              string
	// writes marks the keys that read-only mode leaves out. None of them acts at once.
	writes bool
}

const (
	moving   = "Move"
	looking  = "Look"
	changing = "Change (each asks first)"
	guided   = "In the wizard"
)

var keyTable = []binding{
	{moveUp, []string{"up", "k"}, "↑ k", "", "up; the mouse wheel too", moving, false},
	{moveDown, []string{"down", "j"}, "↓ j", "", "down", moving, false},
	{pageUp, []string{"pgup", "ctrl+b", "ctrl+u"}, "pgup ^b", "", "a page up", moving, false},
	{pageDown, []string{"pgdown", "ctrl+f", "ctrl+d", " "}, "pgdn ^f", "", "a page down", moving, false},
	{moveTop, []string{"home", "g"}, "g", "", "to the top", moving, false},
	{moveBottom, []string{"end", "G"}, "G", "", "to the bottom", moving, false},
	{open, []string{"enter", "d", "l", "right"}, "enter", "open", "open; d and l too", moving, false},
	{back, []string{"esc", "h", "left"}, "esc", "back", "back, or clear the filter", moving, false},
	{pickTab, []string{"1", "2", "3", "4", "5"}, "1-5", "", "go to a view", moving, false},
	{nextTab, []string{"tab"}, "tab", "", "next view", moving, false},
	{previousTab, []string{"shift+tab"}, "S-tab", "", "previous view", moving, false},
	{startCommand, []string{":"}, ":", "", "a view by name, or :q", moving, false},

	{startFilter, []string{"/"}, "/", "filter", "filter as you type", looking, false},
	{sortNext, []string{"o"}, "o", "sort", "sort by the next column", looking, false},
	{sortReverse, []string{"O"}, "O", "", "reverse the order", looking, false},
	{groupClusters, []string{"z"}, "z", "group", "group by cluster", looking, false},
	{copyRef, []string{"c", "y"}, "c", "copy", "copy the pool's ref", looking, false},
	{refresh, []string{"r", "ctrl+r"}, "r", "refresh", "ask again now", looking, false},
	{watchRoll, []string{"w"}, "w", "watch", "follow anyone's roll", looking, false},
	{logIn, []string{"L"}, "L", "log in", "run the vendor's login", looking, false},
	{showHelp, []string{"?"}, "?", "help", "this help", looking, false},
	{quit, []string{"q", "ctrl+c"}, "q", "quit", "quit; asks if a run is going", looking, false},

	{upgradePool, []string{"u"}, "u", "upgrade", "upgrade the pool", changing, true},
	{upgradeCluster, []string{"U"}, "U", "", "upgrade its whole cluster", changing, true},
	{scalePool, []string{"s"}, "s", "scale", "set its size or bounds", changing, true},
	{freezeOrThaw, []string{"f"}, "f", "freeze", "freeze it, or thaw it", changing, true},
	{resumeRun, []string{"R"}, "R", "resume", "resume a run that stopped", changing, true},
	{abortRun, []string{"A"}, "A", "abort", "abort a run", changing, true},

	{proceed, []string{"enter"}, "enter", "next", "next step", guided, true},
	{acceptCheck, []string{"a"}, "a", "accept", "accept the first failed check", guided, true},
	{moreHeadroom, []string{"+", "="}, "+", "spare node", "one more spare node", guided, true},
	{lessHeadroom, []string{"-"}, "-", "", "one less", guided, true},
	{confirm, []string{"y"}, "y", "yes", "confirm", guided, true},
	{allowGrowth, []string{"+"}, "+", "allow growth", "lift a running upgrade's pin", guided, true},
}

var (
	scrolling = []action{moveUp, moveDown, pageUp, pageDown, moveTop, moveBottom}
	// poolActions work on whichever pool a view has selected.
	poolActions = []action{upgradePool, upgradeCluster, scalePool, freezeOrThaw, resumeRun, abortRun, watchRoll, copyRef}
)

func bindingOf(a action) binding {
	return keyTable[slices.IndexFunc(keyTable, func(b binding) bool { return b.action == a })]
}

// actionFor returns the first of the actions that has the key.
func actionFor(key string, among []action) (action, bool) {
	for _, a := range among {
		if slices.Contains(bindingOf(a).keys, key) {
			return a, true
		}
	}
	return 0, false
}

// hint is a key on the bottom line.
type hint struct{ key, word string }

func hintsFor(actions ...action) []hint {
	hints := make([]hint, len(actions))
	for i, a := range actions {
		hints[i] = hint{bindingOf(a).shown, bindingOf(a).brief}
	}
	return hints
}

func hintAs(a action, word string) hint { return hint{bindingOf(a).shown, word} }
