package rules

import (
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// match is the live pool of a declared one.
type match struct {
	pool *model.Pool
	// assumed means that only the pool's name agrees.
	assumed bool
	// ofLibrary means that the declaration is in a module that nothing calls.
	ofLibrary bool
	// byPrefix means that only the start of the name does.
	byPrefix bool
	// rivals are the first of several pools that fit equally well.
	rivals []*model.Pool
	// possible means that some live pool could be this one, had it a name.
	possible bool
	// clusterSeen means that the declared cluster is live, and has no such pool.
	clusterSeen bool
}

const rivalsShown = 3

// poolIndex finds live pools by id, and by name or prefix within a scope: a
// cloud, one of its clusters, or all Auto Scaling groups.
type poolIndex struct {
	byID   map[string]*model.Pool
	scopes map[scopeKey][]named
	nodes  nodePools
}

type scopeKey struct {
	cloud   model.Cloud
	cluster string
}

var groupScope = scopeKey{}

type named struct {
	name string
	pool *model.Pool
}

func newPoolIndex(pools []model.Pool) poolIndex {
	index := poolIndex{byID: make(map[string]*model.Pool, len(pools)), scopes: map[scopeKey][]named{}}
	add := func(key scopeKey, name string, pool *model.Pool) {
		index.scopes[key] = append(index.scopes[key], named{strings.ToLower(name), pool})
	}
	for i := range pools {
		pool := &pools[i]
		index.byID[strings.ToLower(string(pool.ID))] = pool
		index.nodes.add(pool)
		add(scopeKey{cloud: pool.Cloud}, pool.Name, pool)
		add(clusterScope(pool.Cloud, pool.Cluster.Name), pool.Name, pool)
		if id := string(pool.Cluster.ID); id != "" && !strings.EqualFold(id, pool.Cluster.Name) {
			add(clusterScope(pool.Cloud, id), pool.Name, pool)
		}
		for _, group := range pool.Groups {
			add(groupScope, group, pool)
		}
	}
	for _, entries := range index.scopes {
		slices.SortStableFunc(entries, func(a, b named) int { return strings.Compare(a.name, b.name) })
	}
	return index
}

func clusterScope(cloud model.Cloud, cluster string) scopeKey {
	return scopeKey{cloud, "/" + strings.ToLower(cluster)}
}

// matchAll matches each declared pool. A weak match yields to a firmer one of
// the same live pool, so that staging's "workers" is not compared with production.
func matchAll(declared []tfmodel.Declared, pools []model.Pool) []match {
	matches := make([]match, len(declared))
	if len(declared) == 0 {
		return matches
	}
	index := newPoolIndex(pools)
	firmest := map[*model.Pool]int{}
	for i := range declared {
		matches[i] = index.match(&declared[i])
		matches[i].ofLibrary = declared[i].Library
		firmest[matches[i].pool] = max(firmest[matches[i].pool], matches[i].firmness())
	}
	for i, found := range matches {
		if found.pool != nil && found.firmness() < firmest[found.pool] {
			matches[i] = match{possible: true}
		}
	}
	return matches
}

func (m match) firmness() int {
	switch {
	case m.ofLibrary:
		return 0
	case m.assumed:
		return 1
	case m.byPrefix:
		return 2
	}
	return 3
}

func (x poolIndex) match(d *tfmodel.Declared) match {
	if pool, ok := x.byID[strings.ToLower(string(d.ID))]; ok && d.ID != "" {
		return match{pool: pool}
	}
	if d.Behaviour.MatchedBy != tfmodel.ByCloud && len(x.scopes[scopeKey{cloud: d.Cloud}]) == 0 {
		return x.nodes.match(d)
	}
	if d.Behaviour.NamedByGroup {
		if found := x.search(groupScope, d, false); found.pool != nil || len(found.rivals) > 0 || d.OnlyIfLive {
			return found
		}
	}
	possible := false
	for _, cluster := range []string{string(d.ClusterID), d.ClusterName} {
		if cluster == "" {
			continue
		}
		found := x.search(clusterScope(d.Cloud, cluster), d, false)
		if found.pool != nil || len(found.rivals) > 0 {
			return found
		}
		possible = possible || found.possible
	}
	if d.ClusterName != "" || possible {
		return match{possible: possible, clusterSeen: possible && !d.Behaviour.NamedByGroup}
	}
	return x.search(scopeKey{cloud: d.Cloud}, d, true)
}

func (x poolIndex) search(scope scopeKey, d *tfmodel.Declared, byNameAlone bool) match {
	entries := x.scopes[scope]
	result := match{possible: len(entries) > 0}
	wanted, exact := strings.ToLower(d.Name), d.Name != ""
	if !exact {
		wanted = strings.ToLower(d.Prefix)
	}
	if wanted == "" {
		return result
	}
	first, _ := slices.BinarySearchFunc(entries, wanted, func(entry named, name string) int { return strings.Compare(entry.name, name) })
	var fits []*model.Pool
	for _, entry := range entries[first:] {
		suffix, ok := strings.CutPrefix(entry.name, wanted)
		if !ok || (exact && suffix != "") || len(fits) == rivalsShown {
			break
		}
		// A generated suffix has no dash: web-gpu-2024 is not from the prefix web-.
		generated := d.PrefixGuessed || !strings.Contains(suffix, "-")
		// A pool that lists its groups is found by them, and not by its own name.
		namesake := d.Behaviour.NamedByGroup && scope != groupScope && len(entry.pool.Groups) > 0
		if generated && !namesake && !contradicts(d, entry.pool, byNameAlone) && !slices.Contains(fits, entry.pool) {
			fits = append(fits, entry.pool)
		}
	}
	if len(fits) == 1 {
		return match{pool: fits[0], assumed: byNameAlone || d.PrefixGuessed, byPrefix: !exact}
	}
	result.rivals = fits
	return result
}

// contradicts reports whether what is known of the two rules out a match.
func contradicts(d *tfmodel.Declared, pool *model.Pool, byNameAlone bool) bool {
	if byNameAlone && (otherID(string(d.ID), string(pool.ID)) || otherID(string(d.ClusterID), string(pool.Cluster.ID))) {
		return true
	}
	return inOtherPlace(d.Region, d.Project, pool)
}

// inOtherPlace reports whether a pool is known to be in another region or project.
func inOtherPlace(region, project string, pool *model.Pool) bool {
	declared, live := strings.ToLower(region), strings.ToLower(pool.Cluster.Region)
	// A zone lies in its region.
	overlap := strings.HasPrefix(declared+"-", live+"-") || strings.HasPrefix(live+"-", declared+"-")
	if !overlap && declared != "" && live != "" {
		return true
	}
	// A project has a name and a number, which cannot be compared.
	liveProject := pool.Cluster.Project
	return project != "" && liveProject != "" && isNumber(project) == isNumber(liveProject) && !strings.EqualFold(project, liveProject)
}

// otherID reports whether two ids are of one form and differ. A saved fleet may
// have refs in place of ids.
func otherID(a, b string) bool { return a != "" && len(a) == len(b) && !strings.EqualFold(a, b) }

func isNumber(text string) bool { return strings.Trim(text, "0123456789") == "" }
