package ui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/ui/internal/page"
)

// top is the page that is on screen.
func (d *dashboard) top() page.Page {
	if len(d.stack) > 0 {
		return d.stack[len(d.stack)-1]
	}
	return d.tabs[d.current].page
}

func (d *dashboard) push(opened page.Page) tea.Cmd {
	d.stack = append(d.stack, opened)
	return opened.Init()
}

func (d *dashboard) pop() { d.stack = d.stack[:max(len(d.stack)-1, 0)] }

func (d *dashboard) showTab(index int) { d.current, d.stack = (index+len(d.tabs))%len(d.tabs), nil }

// send gives a page a message. If the page is on the stack, it may close or put another in its place.
func (d *dashboard) send(to page.Page, msg tea.Msg) tea.Cmd {
	next, command := to.Update(msg)
	if next == to {
		return command
	}
	i := slices.Index(d.stack, to)
	if next == nil {
		d.stack = slices.Delete(d.stack, i, i+1)
		return command
	}
	d.stack[i] = next
	return tea.Batch(command, next.Init())
}

// broadcast gives every page a message, on screen or not.
func (d *dashboard) broadcast(msg tea.Msg) tea.Cmd {
	var commands []tea.Cmd
	for _, tab := range d.tabs {
		commands = append(commands, d.send(tab.page, msg))
	}
	for _, open := range slices.Clone(d.stack) {
		commands = append(commands, d.send(open, msg))
	}
	return tea.Batch(commands...)
}
