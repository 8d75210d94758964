package ui

import (
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/pools"
)

// idleRedraw is how often the list of pools is drawn while nothing happens. Only its ages
// change then, and drawing it every second would be most of an idle dashboard's CPU.
const idleRedraw = 10 * time.Second

// drawnPage is the top page as it was last drawn.
type drawnPage struct {
	view    string
	at      time.Time
	current bool
}

// onlyTimePasses reports whether a message leaves the page as it was drawn. The bars around it are always drawn.
func (d *dashboard) onlyTimePasses(msg tea.Msg) bool {
	_, isTick := msg.(page.TickMsg)
	_, showsPools := d.top().(*pools.Page)
	reordered := d.drawn.at.Sub(d.ctx.LastInput) > pools.ReorderDelay
	return isTick && showsPools && reordered && d.ctx.Now.Sub(d.drawn.at) < idleRedraw
}

func (d *dashboard) pageView() string {
	if !d.drawn.current {
		d.drawn = drawnPage{view: d.top().View(), at: d.ctx.Now}
	}
	return d.drawn.view
}
