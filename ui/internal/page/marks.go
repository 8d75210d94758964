package page

import (
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// Mark is a pool or, without Pool, a whole cluster.
type Mark struct{ Cluster, Pool string }

// Ref is that of the pool or the cluster.
func (m Mark) Ref() string {
	if m.Pool == "" {
		return m.Cluster
	}
	return m.Cluster + "/" + m.Pool
}

// IsMarked reports whether a pool or its cluster is marked.
func (c *Context) IsMarked(row *model.Row) bool {
	return slices.ContainsFunc(c.Marks, func(mark Mark) bool {
		return mark.Cluster == words.ClusterRef(row) && (mark.Pool == "" || mark.Pool == row.Name)
	})
}
