package ui

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/ui/internal/dialogs"
	"github.com/poolguard/poolguard/ui/internal/lists"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/prompt"
	"github.com/poolguard/poolguard/ui/internal/rollouts"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// mostChoices keeps a key cheap in a large fleet.
const mostChoices = 50

var commandAliases = map[string]string{
	"q": "quit", "q!": "quit", "qa": "quit", "exit": "quit", "?": "help", "context": "ctx", "contexts": "ctx", "nodes": "node",
}

func (d *dashboard) typeCommand(pressed tea.KeyMsg) tea.Cmd {
	typed := d.command
	switch pressed.Type {
	case tea.KeyEsc:
		d.command = nil
	case tea.KeyEnter:
		d.command = nil
		if run := typed.Chosen().Run; run != nil {
			return run()
		}
		if strings.TrimSpace(typed.Typed()) != "" {
			return page.Flash(styles.Warn("No command, pool, node or context matches :" + typed.Typed()))
		}
	default:
		typed.Press(pressed)
	}
	return nil
}

// complete lists the lines that may be meant, best first. A word that is no command may name a pool, a context or a node.
func (d *dashboard) complete(typed string) []prompt.Choice {
	word, argument, hasArgument := strings.Cut(strings.TrimLeft(typed, " "), " ")
	word, argument = strings.ToLower(word), strings.TrimSpace(argument)
	if alias, isAlias := commandAliases[word]; isAlias {
		word = alias
	}
	switch {
	case word == "pool" && hasArgument:
		return d.poolChoices(argument)
	case word == "node" && hasArgument:
		return d.nodeChoices(argument)
	case word == "ctx" && hasArgument:
		return d.contextChoices(argument)
	case word == "rollout" && argument != "":
		return []prompt.Choice{{Line: typed, Label: "the rollout in " + argument, Run: d.opening(rollouts.FromFile(d.ctx, argument))}}
	}
	choices := slices.DeleteFunc(d.commands(), func(command prompt.Choice) bool { return !strings.HasPrefix(command.Label, word) })
	if len(choices) > 0 || hasArgument {
		return choices
	}
	return slices.Concat(d.poolChoices(word), d.contextChoices(word), d.nodeChoices(word))
}

func (d *dashboard) opening(opened page.Page) func() tea.Cmd {
	return func() tea.Cmd { return d.push(opened) }
}

func (d *dashboard) commands() (commands []prompt.Choice) {
	for i, tab := range d.tabs {
		name := strings.ToLower(tab.name)
		commands = append(commands, prompt.Choice{Line: name, Label: name, Run: func() tea.Cmd {
			d.showTab(i)
			return nil
		}})
	}
	asking := func(line string) func() tea.Cmd {
		return func() tea.Cmd {
			d.command = prompt.New(d.ctx.Theme, d.complete)
			d.command.Press(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(line)})
			return nil
		}
	}
	return append(commands,
		prompt.Choice{Line: "pool ", Label: "pool", Run: asking("pool ")},
		prompt.Choice{Line: "node ", Label: "node", Run: asking("node ")},
		prompt.Choice{Line: "ctx ", Label: "ctx", Run: d.opening(lists.NewContexts(d.ctx))},
		prompt.Choice{Line: "rollout ", Label: "rollout", Run: d.opening(rollouts.FromFile(d.ctx, ""))},
		prompt.Choice{Line: "help", Label: "help", Run: d.opening(dialogs.NewHelp(d.ctx))},
		prompt.Choice{Line: "quit", Label: "quit", Run: d.quit},
	)
}

// matches gathers the names that hold a word. Those that it names in whole, or by a whole tail, come first.
type matches struct {
	command, word string
	whole, part   []prompt.Choice
}

func newMatches(command, word string) *matches {
	return &matches{command: command, word: strings.ToLower(word)}
}

func (m *matches) add(name string, run func() tea.Cmd) {
	lower := strings.ToLower(name)
	switch {
	case !strings.Contains(lower, m.word):
	case strings.HasSuffix("/"+lower, "/"+m.word) && len(m.whole) < mostChoices:
		m.whole = append(m.whole, prompt.Choice{Line: m.command + " " + name, Label: name, Run: run})
	case len(m.part) < mostChoices:
		m.part = append(m.part, prompt.Choice{Line: m.command + " " + name, Label: name, Run: run})
	}
}

func (m *matches) choices() []prompt.Choice { return append(m.whole, m.part...) }

func (d *dashboard) poolChoices(word string) []prompt.Choice {
	found := newMatches("pool", word)
	for _, row := range d.ctx.Snapshot.Rows {
		found.add(row.Ref, func() tea.Cmd { return d.openPool(row) })
	}
	return found.choices()
}

func (d *dashboard) nodeChoices(word string) []prompt.Choice {
	found := newMatches("node", word)
	for _, row := range d.ctx.Snapshot.Rows {
		for i := range row.Nodes {
			name := row.Nodes[i].Name
			found.add(name, func() tea.Cmd { return d.push(lists.NewNodes(d.ctx, row).Select(name)) })
		}
	}
	return found.choices()
}

func (d *dashboard) contextChoices(word string) []prompt.Choice {
	found := newMatches("ctx", word)
	for _, context := range d.ctx.Contexts {
		found.add(context.Name, func() tea.Cmd { return d.goToContext(context) })
	}
	return found.choices()
}

// goToContext shows a context's pools. If no source lists its cluster, the dashboard is opened again on it.
func (d *dashboard) goToContext(context kube.Context) tea.Cmd {
	if cluster := d.ctx.ClusterAt(context); cluster != nil {
		return page.Send(page.ShowPoolsMsg(cluster.Ref + "/"))
	}
	if len(d.ctx.Driving())+len(d.ctx.DrivenRollouts()) > 0 {
		return page.Flash(styles.Warn("A run is going, and another context would interrupt it"))
	}
	d.nextContext = context.Name
	return tea.Quit
}
