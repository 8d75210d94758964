package ui

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/model"
)

func (d *dashboard) press(key tea.KeyMsg) tea.Cmd {
	d.lastKey, d.flash = d.now, flash{}
	t, canType := d.top().(typist)
	switch {
	case key.Type == tea.KeyCtrlC:
		return d.quit()
	case d.command != nil:
		return d.typeCommand(key)
	case canType && t.typing():
		return t.typed(key)
	case key.Paste:
		return nil // pasted text is never a run of commands
	case key.Alt:
		// Escape and the next key can arrive as one.
		key.Alt = false
		return tea.Batch(d.press(tea.KeyMsg{Type: tea.KeyEsc}), d.press(key))
	case key.Type == tea.KeyRunes && len(key.Runes) > 1:
		// So can fast typing.
		first, rest := key, key
		first.Runes, rest.Runes = key.Runes[:1], key.Runes[1:]
		return tea.Batch(d.press(first), d.press(rest))
	}
	if a, found := actionFor(key.String(), d.top().actions()); found {
		return d.top().act(a)
	}
	return d.pressElsewhere(key.String())
}

// pressElsewhere handles the keys that the top view has no use for.
func (d *dashboard) pressElsewhere(key string) tea.Cmd {
	global := []action{showHelp, quit}
	if _, isModal := d.top().(modal); !isModal {
		global = append(global, back, nextTab, previousTab, pickTab, refresh, logIn, startCommand)
		if c, chooses := d.top().(chooser); chooses {
			if a, found := actionFor(key, poolActions); found {
				return d.actOnPool(a, c.chosen())
			}
		}
	}
	a, found := actionFor(key, global)
	switch {
	case !found:
	case a == quit:
		return d.quit()
	case a == showHelp:
		d.push(newHelpView(d.scene))
	case a == back:
		d.close(d.top())
	case a == refresh:
		return d.refresh()
	case a == logIn:
		return d.logIn()
	case a == startCommand:
		d.command = newField("")
	case a == pickTab:
		d.showTab(slices.Index(bindingOf(pickTab).keys, key))
	case a == nextTab:
		d.showTab(d.current + 1)
	case a == previousTab:
		d.showTab(d.current - 1)
	}
	return nil
}

func (d *dashboard) showTab(i int) { d.current, d.stack = (i+len(d.tabs))%len(d.tabs), nil }

func (d *dashboard) scroll(mouse tea.MouseMsg) {
	a, isWheel := map[tea.MouseButton]action{tea.MouseButtonWheelUp: moveUp, tea.MouseButtonWheelDown: moveDown}[mouse.Button]
	if isWheel && slices.Contains(d.top().actions(), a) {
		d.lastKey = d.now
		for range wheelStep {
			d.top().act(a)
		}
	}
}

func (d *dashboard) typeCommand(key tea.KeyMsg) tea.Cmd {
	if key.Type != tea.KeyEnter && key.Type != tea.KeyEsc {
		d.command.edit(key)
		return nil
	}
	word := strings.ToLower(strings.TrimSpace(d.command.text()))
	d.command = nil
	named := slices.IndexFunc(d.tabs, func(t tab) bool { return strings.HasPrefix(strings.ToLower(t.name), word) })
	switch {
	case key.Type == tea.KeyEsc || word == "":
	case slices.Contains([]string{"q", "q!", "qa", "quit", "exit"}, word):
		return d.quit()
	case word == "help" || word == "?":
		d.push(newHelpView(d.scene))
	case named >= 0:
		d.showTab(named)
	default:
		return say(warn, "No such command. There are :pools :pending :findings :upgrades :sources :help :q")
	}
	return nil
}

func (d *dashboard) logIn() tea.Cmd {
	sources := d.snapshot.Sources
	if b, browsing := d.top().(*browser); browsing && b.selection().source != nil {
		sources = append([]model.SourceStatus{*b.selection().source}, sources...)
	}
	i := slices.IndexFunc(sources, func(s model.SourceStatus) bool { return s.LoggedOut && len(s.LoginCommand) > 0 })
	if i < 0 {
		return say(dim, "No source is waiting for a login command")
	}
	return d.login(sources[i])
}

func (d *dashboard) quit() tea.Cmd {
	if _, asked := d.top().(*quitView); asked || len(d.driving()) == 0 {
		return tea.Quit
	}
	d.command = nil
	d.push(&quitView{scene: d.scene})
	return nil
}
