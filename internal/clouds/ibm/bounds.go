package ibm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	configMapName    = "iks-ca-configmap"
	poolsKey         = "workerPoolsConfig.json"
	statusAnnotation = "workerPoolsConfigStatus"
)

// entry is one pool's bounds, per zone. Its name may be the pool's id.
type entry struct {
	Name             string
	MinSize, MaxSize int
	Enabled          bool
}

// autoscalerConfig is the add-on's ConfigMap. raw and entries run in parallel.
type autoscalerConfig struct {
	clouds.ConfigMap
	raw     []json.RawMessage
	entries []entry
}

func (c *client) readConfig(ctx context.Context, cluster model.Cluster) (config autoscalerConfig, err error) {
	if c.env.ConfigMaps == nil {
		return config, cloudkit.Unsupported("the bounds are kept in the cluster, and there is no way into it")
	}
	config.ConfigMap, err = c.env.ConfigMaps.ConfigMap(ctx, cluster, configMapName)
	if err != nil {
		return config, fmt.Errorf("the bounds in kube-system/%s cannot be read: %w", configMapName, err)
	}
	value, present := config.Data[poolsKey]
	required := cloudkit.Fields{poolsKey: present}
	if err = cmp.Or(cloudkit.SameObject(configMapName, config.Name), required.Require(configMapName)); err != nil {
		return autoscalerConfig{}, err
	}
	text := bytes.TrimSpace([]byte(value))
	if len(text) > 0 && (json.Unmarshal(text, &config.raw) != nil || json.Unmarshal(text, &config.entries) != nil) {
		return config, cloudkit.Rejected("%s in kube-system/%s is not a valid list of pools: fix it with kubectl", poolsKey, configMapName)
	}
	return config, nil
}

// find returns the index of the pool's entry, or -1. An enabled one counts first.
func (a autoscalerConfig) find(pool model.Pool) int {
	names := func(e entry) bool { return e.Name == pool.Name || e.Name == string(pool.ID) }
	if i := slices.IndexFunc(a.entries, func(e entry) bool { return names(e) && e.Enabled }); i >= 0 {
		return i
	}
	return slices.IndexFunc(a.entries, names)
}

func (a autoscalerConfig) bounds(pool model.Pool) model.Bounds {
	i := a.find(pool)
	if i < 0 || !a.entries[i].Enabled {
		return model.Bounds{}
	}
	entry, zones := a.entries[i], pool.ZoneCount()
	return model.Bounds{Set: true, PerZone: true, Min: entry.MinSize * zones, Max: entry.MaxSize * zones}
}

// verdict returns the add-on's word on the pool's present bounds, which is empty
// while it has not seen them. Words on earlier bounds linger, so the key must be exact.
func (a autoscalerConfig) verdict(pool model.Pool) string {
	var verdicts map[string]string
	i := a.find(pool)
	if i < 0 || !a.entries[i].Enabled || json.Unmarshal([]byte(a.Annotations[statusAnnotation]), &verdicts) != nil {
		return accepted // there is nothing to acknowledge, or this add-on never does
	}
	key := fmt.Sprintf("%d:%d:", a.entries[i].MinSize, a.entries[i].MaxSize)
	return strings.TrimSpace(verdicts[key+pool.Name] + verdicts[key+string(pool.ID)])
}

const accepted = "SUCCESS"

// with returns the list with one pool's entry changed. The other entries keep
// their text, and this one its unknown fields.
func (a autoscalerConfig) with(pool model.Pool, change map[string]any) string {
	raw, i := slices.Clone(a.raw), a.find(pool)
	fields := map[string]any{"name": pool.Name}
	if i < 0 {
		raw, i = append(raw, nil), len(raw)
	} else {
		_ = json.Unmarshal(raw[i], &fields) // it has been read as an entry
	}
	maps.Copy(fields, change)
	raw[i], _ = json.Marshal(fields)
	lines := make([]string, len(raw))
	for i, text := range raw {
		lines[i] = string(text)
	}
	return "[\n " + strings.Join(lines, ",\n ") + "\n]\n"
}

func (c *client) planBounds(pool model.Pool, bounds model.Bounds) (cloudkit.Request, error) {
	change := map[string]any{"enabled": bounds.Set}
	if bounds.Set {
		shares, err := cloudkit.PerZone(pool, bounds.Min, bounds.Max)
		if err != nil {
			return cloudkit.Request{}, err
		}
		change["minSize"], change["maxSize"] = shares[0], shares[1]
	}
	send := func(ctx context.Context) error {
		config, err := c.readConfig(ctx, pool.Cluster)
		if transport.ClassOf(err) == transport.NotFound {
			const format = "cluster %s has no autoscaler: run `ibmcloud ks cluster addon enable cluster-autoscaler` for it first"
			return cloudkit.Unsupported(format, pool.Cluster.Name)
		}
		if err != nil {
			return err
		}
		if !pool.HasBounds(config.bounds(pool)) {
			return cloudkit.Changed(pool)
		}
		return c.env.ConfigMaps.SetConfigMapKey(ctx, pool.Cluster, config.ConfigMap, poolsKey, config.with(pool, change))
	}
	line := cloudkit.Line("update ConfigMap "+configMapName+", entry "+pool.Name+":", change)
	return cloudkit.Request{Line: line, Send: send}, cloudkit.CheckSize(bounds, model.Count{})
}
