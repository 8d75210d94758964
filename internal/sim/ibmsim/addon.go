package ibmsim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

// Where the autoscaler add-on keeps its pools, and its answers to them.
const (
	ConfigMapName    = "iks-ca-configmap"
	PoolsKey         = "workerPoolsConfig.json"
	statusAnnotation = "workerPoolsConfigStatus"
)

type entry struct {
	Name    string `json:"name"`
	MinSize int    `json:"minSize"`
	MaxSize int    `json:"maxSize"`
	Enabled bool   `json:"enabled"`
}

func (e entry) bounds(p *sim.Pool) model.Bounds {
	if !e.Enabled {
		return model.Bounds{}
	}
	return model.Bounds{Set: true, PerZone: true, Min: e.MinSize * len(p.Zones), Max: e.MaxSize * len(p.Zones)}
}

func entries(c *sim.Cluster) (list []entry) {
	_ = json.Unmarshal([]byte(c.ConfigMaps[ConfigMapName].Data[PoolsKey]), &list)
	return list
}

// changed writes bounds that did not come through the ConfigMap into it.
func changed(p *sim.Pool, by sim.Actor) {
	if by == sim.Creation {
		// The pool-level size is per zone, and the autoscaler never updates it.
		p.CopiedSize, p.FollowsControlPlane = p.Zones[0].Desired, true
		if p.Bounds.Set {
			p.CopiedSize = p.Bounds.Min / len(p.Zones)
		}
	}
	c := p.Cluster
	if by == sim.Autoscaler && c.Kind == VPC && p.Desired() < len(p.Machines) && c.Yes(ScaleDownStopsRebalancing) {
		p.NoRefill = true
	}
	if (by != sim.Creation && by != sim.Foreign) || (!p.Bounds.Set && c.ConfigMaps[ConfigMapName] == nil) {
		return
	}
	if c.ConfigMaps[ConfigMapName] == nil {
		c.ConfigMaps[ConfigMapName] = &sim.ConfigMap{Data: map[string]string{"scanInterval": "1m"}}
	}
	own := entry{Name: p.Name, MinSize: p.Bounds.Min / len(p.Zones), MaxSize: p.Bounds.Max / len(p.Zones), Enabled: p.Bounds.Set}
	p.Bounds = own.bounds(p)
	text, _ := json.Marshal(append(slices.DeleteFunc(entries(c), func(e entry) bool { return e.Name == p.Name }), own))
	c.ConfigMaps[ConfigMapName].Data[PoolsKey] = string(text)
	acknowledge(c, own, "SUCCESS")
}

// configMapWritten lets the add-on find new bounds at its next scan.
func configMapWritten(c *sim.Cluster, name string) {
	if name != ConfigMapName {
		return
	}
	list := entries(c)
	for _, p := range c.ManagedPools() {
		var own entry
		if i := slices.IndexFunc(list, func(e entry) bool { return e.Name == p.Name || e.Name == poolID(p) }); i >= 0 {
			own = list[i]
		}
		if own.bounds(p) == p.Bounds {
			continue
		}
		verdict := "SUCCESS:"
		if own.Enabled && (own.MinSize < lowestMinimum(c) || own.MinSize > own.MaxSize) {
			verdict = "FAILED CODE: 400, minSize is too low, or above maxSize"
		} else {
			p.Change(sim.Client, "update "+ConfigMapName, func() { p.Bounds = own.bounds(p) })
		}
		c.After(c.World.Pace.Lag, func() { acknowledge(c, own, verdict) })
	}
}

// acknowledge adds to the annotation, in which earlier answers linger.
func acknowledge(c *sim.Cluster, e entry, verdict string) {
	stored := c.ConfigMaps[ConfigMapName]
	if stored == nil {
		return
	}
	verdicts := map[string]string{}
	_ = json.Unmarshal([]byte(stored.Annotations[statusAnnotation]), &verdicts)
	verdicts[fmt.Sprintf("%d:%d:%s", e.MinSize, e.MaxSize, e.Name)] = verdict
	text, _ := json.Marshal(verdicts)
	stored.Annotations = map[string]string{statusAnnotation: string(text)}
	stored.Revision = c.NextRevision()
}

func addOnVersion(c *sim.Cluster) string { return cmp.Or(c.Notes[AddOnNote], "2.0.0") }
func oldAddOn(c *sim.Cluster) bool       { return strings.HasPrefix(addOnVersion(c), "1.") }

func lowestMinimum(c *sim.Cluster) int {
	if oldAddOn(c) {
		return 1
	}
	return 0
}
