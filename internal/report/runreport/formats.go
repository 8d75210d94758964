package runreport

import (
	"fmt"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// Sections is the report in words, each of them printable.
func (r *Report) Sections() []Section { return wording{model.Printable}.sections(r) }

// Text is the report for a terminal.
func (r *Report) Text() string {
	var text strings.Builder
	for _, section := range r.Sections() {
		fmt.Fprintf(&text, "\n%s\n", section.Title)
		for _, fact := range section.Facts {
			name := fact.Name
			for _, line := range fact.Lines {
				fmt.Fprintf(&text, "  %-10s %s\n", name, line)
				name = ""
			}
		}
	}
	return text.String()[1:]
}

// Markdown is the report for a ticket.
func (r *Report) Markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "# Change record of %s %s\n", r.Of, codeSpan(r.Name))
	for _, section := range (wording{codeSpan}).sections(r) {
		fmt.Fprintf(&text, "\n## %s\n\n", section.Title)
		for _, fact := range section.Facts {
			if len(fact.Lines) == 1 {
				fmt.Fprintf(&text, "- **%s:** %s\n", fact.Name, fact.Lines[0])
				continue
			}
			fmt.Fprintf(&text, "- **%s:**\n  - %s\n", fact.Name, strings.Join(fact.Lines, "\n  - "))
		}
	}
	return text.String()
}

// codeSpan keeps text as it is. Backslashes would not do: a code host still makes links and mentions of escaped text.
func codeSpan(text string) string {
	text, fence := strings.TrimSpace(model.Printable(text)), "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}
