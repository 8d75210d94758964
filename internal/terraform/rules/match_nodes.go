package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// kubeconfigCloud is the cloud of the pools that a kubeconfig source finds.
const kubeconfigCloud = "kube"

// nodePools indexes the pools that only their nodes' labels show.
type nodePools struct {
	// byLabel is keyed by both names and ids.
	byLabel  map[string][]*model.Pool
	managers map[string]bool
}

func (n *nodePools) add(pool *model.Pool) {
	if pool.Manager == "" && pool.Cloud != kubeconfigCloud {
		return
	}
	if n.byLabel == nil {
		n.byLabel, n.managers = map[string][]*model.Pool{}, map[string]bool{}
	}
	n.managers[pool.Manager] = true
	for _, label := range slices.Compact([]string{pool.Name, pool.LabelID}) {
		if label != "" {
			n.byLabel[label] = append(n.byLabel[label], pool)
		}
	}
}

func (n *nodePools) match(d *tfmodel.Declared) match {
	result := match{possible: n.managers[string(d.Cloud)]}
	// Scaleway's ids start with their region.
	id := path.Base(string(d.ID))
	if byID := n.labelled(id, d); len(byID) > 0 {
		return oneOf(result, byID, false)
	}
	if d.Behaviour.MatchedBy == tfmodel.ByNodePoolID {
		return result
	}
	byName := slices.DeleteFunc(n.labelled(d.Name, d), func(pool *model.Pool) bool { return d.ID != "" && pool.LabelID != "" })
	if d.ClusterName == "" {
		return oneOf(result, byName, true)
	}
	var inCluster, unsure []*model.Pool
	for _, pool := range byName {
		name, generated := clusterOfContext(pool.Cluster.Name)
		if strings.EqualFold(name, d.ClusterName) {
			inCluster = append(inCluster, pool)
		} else if !generated {
			unsure = append(unsure, pool)
		}
	}
	if len(inCluster) > 0 {
		return oneOf(result, inCluster, false)
	}
	return oneOf(result, unsure, true)
}

// labelled returns the pools with a name or an id, apart from those that another vendor labelled.
func (n *nodePools) labelled(label string, d *tfmodel.Declared) []*model.Pool {
	return slices.DeleteFunc(slices.Clone(n.byLabel[label]), func(pool *model.Pool) bool {
		return pool.Manager != string(d.Cloud) && pool.Manager != model.UnknownManager && pool.Manager != ""
	})
}

func oneOf(result match, pools []*model.Pool, assumed bool) match {
	if len(pools) == 1 {
		return match{pool: pools[0], assumed: assumed}
	}
	result.rivals = pools[:min(len(pools), rivalsShown)]
	return result
}

// generatedContext is how vendors name a context: do-fra1-CLUSTER or admin@CLUSTER.
var generatedContext = regexp.MustCompile(`^(?:do-[a-z]+\d+-|[\w-]*admin@)(.+)$`)

func clusterOfContext(context string) (name string, generated bool) {
	if match := generatedContext.FindStringSubmatch(context); match != nil {
		return match[1], true
	}
	return context, false
}
