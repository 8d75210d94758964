package diagnose

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/report"
	"github.com/poolguard/poolguard/internal/upgrade"
)

type nodesCommand struct {
	*session.Session
	verbose bool

	mu         sync.Mutex
	notChecked []string
}

// NewNodesCommand returns `poolguard nodes`.
func NewNodesCommand(s *session.Session) *cobra.Command {
	c := &nodesCommand{Session: s, notChecked: []string{}}
	command := &cobra.Command{
		Use:   "nodes [POOL|NODE]",
		Short: "List nodes with their problems, and machines that never joined",
		Long: "List the nodes of a pool, or of the whole fleet, with the conditions, taints and events of those that need a look.\n" +
			"It writes nothing, and a kubeconfig is enough. It exits 3 if something could not be read.",
		Example:           "  poolguard nodes prod/workers\n  poolguard nodes -o json",
		Args:              atMostOnePool,
		ValidArgsFunction: s.Complete(session.OnePoolFor(upgrade.ActionWatch)),
		RunE:              s.WithApp(c.run),
	}
	command.Flags().BoolVarP(&c.verbose, "verbose", "v", false, "show the taints and events of healthy nodes too")
	return command
}

func (c *nodesCommand) run(ctx context.Context, opened *app.App, args []string, asJSON bool) error {
	if len(args) == 0 {
		nodes, exit := eachCluster(c.Session, opened.Poll(ctx), func(cluster *fleet.Cluster) ([]report.Node, error) {
			return c.keepOmissions(opened.Nodes(ctx, cluster, cluster.Rows...))
		})
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return errors.Join(c.print(nodes, asJSON), exit)
	}
	cluster, row, err := opened.FindInCluster(ctx, args[0])
	if errors.Is(err, fleet.ErrNoMatch) {
		return c.showNode(ctx, opened, args[0], asJSON, err)
	}
	if err != nil {
		return err
	}
	nodes, err := c.keepOmissions(opened.Nodes(ctx, cluster, row))
	if err != nil {
		return err
	}
	return c.print(nodes, asJSON)
}

// showNode takes a name with or without its domain, and returns notFound if no node has it.
func (c *nodesCommand) showNode(ctx context.Context, opened *app.App, name string, asJSON bool, notFound error) error {
	isNamed := func(node string) bool { return node == name || strings.HasPrefix(node, name+".") }
	var found []report.Node
	for _, cluster := range opened.Poll(ctx).Clusters {
		for _, row := range cluster.Rows {
			if !slices.ContainsFunc(row.Nodes, func(node model.Node) bool { return isNamed(node.Name) }) {
				continue
			}
			nodes, err := c.keepOmissions(opened.Nodes(ctx, cluster, row))
			if err != nil {
				return err
			}
			found = append(found, slices.DeleteFunc(nodes, func(node report.Node) bool { return !isNamed(node.Name) })...)
		}
	}
	if len(found) == 0 {
		return notFound
	}
	c.verbose = true
	return c.print(found, asJSON)
}

func (c *nodesCommand) keepOmissions(nodes []report.Node, notChecked []string, err error) ([]report.Node, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notChecked = append(c.notChecked, notChecked...)
	return nodes, err
}

func (c *nodesCommand) print(nodes []report.Node, asJSON bool) (err error) {
	slices.Sort(c.notChecked)
	switch {
	case asJSON:
		err = c.PrintJSON(struct {
			Schema     int           `json:"schema"`
			Nodes      []report.Node `json:"nodes"`
			NotChecked []string      `json:"notChecked"`
		}{session.Schema, append([]report.Node{}, nodes...), c.notChecked})
	case len(nodes) == 0:
		c.Infof("No node is listed.")
	default:
		err = report.WriteNodes(c.Out, nodes, time.Now(), c.verbose)
	}
	for _, omission := range c.notChecked {
		c.Infof("poolguard: not checked: %s", omission)
	}
	return errors.Join(err, partialIf(len(c.notChecked) > 0))
}
