package app

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
)

// FindNodes returns the one pool that has all of the named nodes, and their names.
// A word is a node's name, or that after any tail of its cluster's ref, as in prod/NODE.
func (a *App) FindNodes(ctx context.Context, words []string, use Use) (row *model.Row, names []string, err error) {
	snapshot := a.Poll(ctx)
	for _, word := range words {
		found, name, err := findNode(snapshot, word, use)
		switch {
		case err != nil:
			return nil, nil, err
		case row != nil && found != row:
			return nil, nil, fmt.Errorf("node %s is in %s, and node %s in %s; take one pool at a time", names[0], row.Ref, name, found.Ref)
		}
		row = found
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return row, names, nil
}

func findNode(snapshot *fleet.Snapshot, word string, use Use) (*model.Row, string, error) {
	cluster, name := path.Split(strings.ToLower(word))
	var rows []*model.Row
	var all []string
	for _, row := range snapshot.Rows {
		isInCluster := strings.HasSuffix("/"+strings.ToLower(path.Dir(row.Ref))+"/", "/"+cluster)
		for _, node := range row.Nodes {
			all = append(all, node.Name)
			if node.Name == name && isInCluster {
				rows = append(rows, row)
			}
		}
	}
	silence := whyNodesAreUnknown(snapshot, cluster)
	switch {
	case len(rows) == 0 && silence != "":
		return nil, "", &SilentError{fmt.Sprintf("cannot find node %q, because %s", word, silence)}
	case len(rows) == 0:
		return nil, "", fmt.Errorf("%w: no cluster has a node %q; %s",
			fleet.ErrNoMatch, word, model.Suggest(name, all, "`kubectl get nodes` lists them"))
	case len(rows) > 1:
		return nil, "", fmt.Errorf("both %s and %s have a node %s; put its cluster first, as in %s/%s",
			rows[0].Ref, rows[1].Ref, name, path.Dir(rows[0].Ref), name)
	case use == ToWrite && silence != "" && cluster == "":
		return nil, "", fmt.Errorf("another cluster may have a node %s too, since %s\nGive it as %s/%s",
			name, silence, path.Dir(rows[0].Ref), name)
	}
	return rows[0], name, nil
}

// whyNodesAreUnknown describes the first source or cluster that has not answered, of those that end in a tail.
func whyNodesAreUnknown(snapshot *fleet.Snapshot, tail string) string {
	for _, cluster := range snapshot.Clusters {
		if !cluster.Answered && strings.HasSuffix("/"+strings.ToLower(cluster.Ref)+"/", "/"+tail) {
			return "cluster " + cluster.Ref + " does not answer: " + cluster.Error
		}
	}
	return firstTrouble(snapshot, ToRead)
}

// refuseNodeGroup says why the nodes of a pool that no cloud lists cannot be changed, if so.
func (a *App) refuseNodeGroup(pool model.Pool, use Use) error {
	switch {
	case pool.Name == kube.ControlPlanePool:
		return fmt.Errorf("these nodes run the control plane of %s, which poolguard never changes; use kubectl", path.Dir(pool.Ref))
	case pool.Cloud != kube.Cloud || pool.Name == fleet.UnlabelledPool:
		return fmt.Errorf("the nodes of %s belong to no pool that poolguard knows; use kubectl", pool.Ref)
	case use == ToWrite && a.WhyReadOnly(pool.Source) != "":
		return fmt.Errorf("%s cannot be changed: %s", pool.Ref, a.WhyReadOnly(pool.Source))
	}
	return nil
}
