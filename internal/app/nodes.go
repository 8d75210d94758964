package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/report"
)

// Nodes describes the nodes of some of a cluster's pools. notChecked says what is missing from them.
func (a *App) Nodes(ctx context.Context, cluster *fleet.Cluster, rows ...*model.Row) (nodes []report.Node, notChecked []string, err error) {
	client, err := a.clientOf(ctx, cluster)
	if err != nil {
		return nil, nil, err
	}
	details, err := client.NodeDetails(ctx)
	if err != nil {
		return nil, nil, &SilentError{fmt.Sprintf("cluster %s cannot be read: %v", cluster.Ref, err)}
	}
	events, err := client.Events(ctx, "Node", "")
	if err != nil {
		notChecked = append(notChecked, fmt.Sprintf("the events of %s: %v", cluster.Ref, err))
	}
	eventsByNode := map[string][]model.Event{}
	for _, event := range events {
		eventsByNode[event.Name] = append(eventsByNode[event.Name], event)
	}
	rows, errs := slices.Clone(rows), make([]error, len(rows))
	_ = parallel.Each(rows, func(i int, row *model.Row) error { // errs keeps each error
		// In a whole fleet, only a pool that lacks nodes is worth the cloud's calls.
		if len(rows) == 1 || row.Live != row.Desired {
			rows[i], errs[i] = a.withMachines(ctx, row)
		}
		return nil
	})
	for i, row := range rows {
		if errs[i] != nil {
			notChecked = append(notChecked, fmt.Sprintf("the machines of %s: %v", row.Ref, errs[i]))
		}
		nodes = append(nodes, report.NodesOf(row, details, eventsByNode)...)
	}
	return nodes, notChecked, nil
}

// withMachines asks the cloud for the machines, if its listing has left them out.
func (a *App) withMachines(ctx context.Context, row *model.Row) (*model.Row, error) {
	reader, canRead := a.source(row.Source).Client.(clouds.PoolReader)
	if row.Machines != nil || row.Manager != "" || !canRead {
		return row, nil
	}
	pool, err := reader.ReadPool(ctx, row.Pool)
	if err != nil {
		return row, err
	}
	copied := *row
	copied.Machines = pool.Machines
	return &copied, nil
}
