package ui

import (
	"slices"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/ui/internal/dialogs"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/prompt"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

const wheelStep = 3

func (d *dashboard) press(pressed tea.KeyMsg) tea.Cmd {
	d.ctx.LastInput, d.flash = d.ctx.Now, styles.Text{}
	own := d.top().Keys()
	switch {
	case pressed.Type == tea.KeyCtrlC:
		return d.quit()
	case d.command != nil:
		return d.typeCommand(pressed)
	case own.Typing:
		return d.send(d.top(), pressed)
	case pressed.Paste:
		return nil // pasted text is never a run of commands
	case pressed.Alt:
		// Escape and the next key can arrive as one.
		pressed.Alt = false
		return tea.Batch(d.press(tea.KeyMsg{Type: tea.KeyEsc}), d.press(pressed))
	case pressed.Type == tea.KeyRunes && len(pressed.Runes) > 1:
		// So can fast typing.
		first, rest := pressed, pressed
		first.Runes, rest.Runes = pressed.Runes[:1], pressed.Runes[1:]
		return tea.Batch(d.press(first), d.press(rest))
	case key.Matches(pressed, own.Handles...):
		return d.send(d.top(), pressed)
	case key.Matches(pressed, keys.Quit):
		return d.quit()
	case key.Matches(pressed, keys.Help):
		return d.push(dialogs.NewHelp(d.ctx))
	case own.Modal:
		return nil
	}
	return d.navigate(pressed)
}

// navigate handles the keys that work on every page that is not modal.
func (d *dashboard) navigate(pressed tea.KeyMsg) tea.Cmd {
	switch {
	case key.Matches(pressed, keys.Back):
		d.pop()
	case key.Matches(pressed, keys.Command):
		d.command = prompt.New(d.ctx.Theme, d.complete)
	case key.Matches(pressed, keys.PickTab):
		d.showTab(slices.Index(keys.PickTab.Keys(), pressed.String()))
	case key.Matches(pressed, keys.NextTab):
		d.showTab(d.current + 1)
	case key.Matches(pressed, keys.PreviousTab):
		d.showTab(d.current - 1)
	case key.Matches(pressed, keys.Refresh):
		return d.refresh()
	default:
		return d.actOn(d.top().Selection(), pressed)
	}
	return nil
}

func (d *dashboard) useMouse(mouse tea.MouseMsg) tea.Cmd {
	if mouse.Action != tea.MouseActionPress {
		return nil
	}
	d.ctx.LastInput = d.ctx.Now
	switch mouse.Button {
	case tea.MouseButtonWheelUp:
		d.turnWheel(tea.KeyMsg{Type: tea.KeyUp})
	case tea.MouseButtonWheelDown:
		d.turnWheel(tea.KeyMsg{Type: tea.KeyDown})
	case tea.MouseButtonLeft:
		return d.click(mouse.X, mouse.Y)
	}
	return nil
}

func (d *dashboard) turnWheel(as tea.KeyMsg) {
	if !key.Matches(as, d.top().Keys().Handles...) {
		return
	}
	for range wheelStep {
		d.send(d.top(), as)
	}
}

func (d *dashboard) click(x, y int) tea.Cmd {
	if y > 0 {
		return d.send(d.top(), page.ClickMsg{X: x, Y: y - d.headerHeight()})
	}
	if index, found := d.tabAt(x); found && !d.top().Keys().Modal {
		d.showTab(index)
	}
	return nil
}

func (d *dashboard) quit() tea.Cmd {
	if _, asked := d.top().(*dialogs.Quit); asked || len(d.ctx.Driving())+len(d.ctx.DrivenRollouts()) == 0 {
		return tea.Quit
	}
	d.command = nil
	return d.push(dialogs.NewQuit(d.ctx))
}
