package fleet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// These are wrapped by the errors for a word that names nothing, or several things.
var (
	ErrNoMatch   = errors.New("not found")
	ErrAmbiguous = errors.New("is ambiguous")
)

const candidatesShown = 12

// name is one thing that a word can mean.
type name struct {
	ref, id string
	// plain is the ref without what tells its cluster from a namesake.
	plain string
}

// FindPool returns the pool that word names: by its id, its ref, or an
// unambiguous tail of that. exact is false for a tail.
func (s *Snapshot) FindPool(word string) (row *model.Row, exact bool, err error) {
	names := make([]name, len(s.Rows))
	for i, row := range s.Rows {
		names[i] = name{ref: row.Ref, id: string(row.ID), plain: row.Source + "/" + row.Cluster.Name + "/" + row.Name}
	}
	i, exact, err := resolve("pool", word, names)
	if err != nil {
		return nil, false, err
	}
	return s.Rows[i], exact, nil
}

// FindCluster is FindPool for SOURCE/CLUSTER.
func (s *Snapshot) FindCluster(word string) (cluster *Cluster, exact bool, err error) {
	names := make([]name, len(s.Clusters))
	for i, cluster := range s.Clusters {
		names[i] = name{ref: cluster.Ref, id: string(cluster.ID), plain: cluster.Source + "/" + cluster.Name}
	}
	i, exact, err := resolve("cluster", word, names)
	if err != nil {
		return nil, false, err
	}
	return s.Clusters[i], exact, nil
}

// ClusterOf returns the cluster that a row belongs to.
func (s *Snapshot) ClusterOf(row *model.Row) *Cluster {
	for _, cluster := range s.Clusters {
		if cluster.Source == row.Source && cluster.ID == row.Cluster.ID {
			return cluster
		}
	}
	return nil
}

func resolve(kind, word string, names []name) (index int, exact bool, err error) {
	word = strings.TrimSpace(word)
	tailOf := func(ref, word string) bool { return strings.HasSuffix("/"+ref, "/"+word) }
	lower := strings.ToLower(word)
	for step, matches := range []func(name) bool{
		func(n name) bool { return n.ref == word },
		func(n name) bool { return n.id == word },
		func(n name) bool { return tailOf(n.ref, word) || tailOf(n.plain, word) },
		func(n name) bool {
			return strings.EqualFold(n.id, word) || tailOf(strings.ToLower(n.ref), lower) || tailOf(strings.ToLower(n.plain), lower)
		},
	} {
		var found []string
		for i, n := range names {
			if word != "" && matches(n) {
				found, index = append(found, n.ref), i
			}
		}
		if len(found) == 1 {
			return index, step < 2, nil
		}
		if len(found) > 1 {
			return 0, false, ambiguous(kind, word, found)
		}
	}
	refs := make([]string, len(names))
	for i, n := range names {
		refs[i] = n.ref
	}
	return 0, false, fmt.Errorf("%s %q %w; %s", kind, word, ErrNoMatch, model.Suggest(word, refs, "`"+model.Program+" status` lists them"))
}

func ambiguous(kind, word string, refs []string) error {
	slices.Sort(refs)
	list := strings.Join(refs[:min(len(refs), candidatesShown)], "\n  ")
	if more := len(refs) - candidatesShown; more > 0 {
		list += fmt.Sprintf("\n  and %d more", more)
	}
	return fmt.Errorf("%q %w: it could be any of these %ss, so give more of the ref:\n  %s", word, ErrAmbiguous, kind, list)
}
