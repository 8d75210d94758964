package kubesim

import (
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

const (
	statusConfigMap = "cluster-autoscaler-status"
	statusTime      = "2006-01-02 15:04:05.999999999 -0700 MST"
)

// group is one pool as the autoscaler reports it.
type group struct {
	name                                         string
	target, min, max, registered, ready, booting int
	scaleUp, backoff                             string
}

// autoscalerStatus returns the status ConfigMap, or nil if the cluster has none.
func autoscalerStatus(c *sim.Cluster) *sim.ConfigMap {
	var groups []group
	for _, pool := range c.ManagedPools() {
		if pool.AutoscalerOn() && c.Account.Traits.Group != nil {
			groups = append(groups, groupOf(pool))
		}
	}
	if groups == nil {
		return nil
	}
	now, format := c.Now().UTC().Format(statusTime), statusYAML
	if c.Version.Compare("1.30") < 0 {
		format = statusText
	}
	return &sim.ConfigMap{
		Revision:    c.Revision(),
		Annotations: map[string]string{"cluster-autoscaler.kubernetes.io/last-updated": now},
		Data:        map[string]string{"status": string(format(now, groups))},
	}
}

func groupOf(pool *sim.Pool) group {
	g := group{
		name: pool.Cluster.Account.Traits.Group(pool), target: pool.Desired() + pool.Surge(), min: pool.Bounds.Min, max: pool.Bounds.Max,
		registered: pool.Count(func(m *sim.Machine) bool { return m.Registered }),
		ready:      pool.Count(func(m *sim.Machine) bool { return m.Registered && m.Ready }),
		booting:    pool.Count(func(m *sim.Machine) bool { return m.State == model.MachineStarting }),
		scaleUp:    "NoActivity", backoff: pool.StockOut,
	}
	if g.backoff != "" {
		g.scaleUp = "Backoff"
	} else if g.booting > 0 {
		g.scaleUp = "InProgress"
	}
	return g
}

func statusYAML(now string, groups []group) []byte {
	text := fmt.Appendf(nil, "time: %s\nautoscalerStatus: Running\nclusterWide:\n  health:\n    status: Healthy\nnodeGroups:\n", now)
	for _, g := range groups {
		text = fmt.Appendf(text, `- name: %s
  health:
    status: Healthy
    nodeCounts:
      registered:
        total: %d
        ready: %d
        notStarted: 0
      longUnregistered: 0
      unregistered: %d
    cloudProviderTarget: %d
    minSize: %d
    maxSize: %d
  scaleDown:
    status: NoCandidates
  scaleUp:
    status: %s
`, g.name, g.registered, g.ready, g.booting, g.target, g.min, g.max, g.scaleUp)
		if g.backoff != "" {
			text = fmt.Appendf(text, "    backoffInfo:\n      errorCode: OutOfResource\n      errorMessage: %q\n", g.backoff)
		}
	}
	return text
}

func statusText(now string, groups []group) []byte {
	text := fmt.Appendf(nil, "Cluster-autoscaler status at %s:\nCluster-wide:\n  Health:      Healthy\n\nNodeGroups:\n", now)
	for _, g := range groups {
		text = fmt.Appendf(text, `  Name:        %[1]s
  Health:      Healthy (ready=%[2]d unready=%[3]d (resourceUnready=0) notStarted=0 longNotStarted=0 `+
			`registered=%[4]d longUnregistered=0 cloudProviderTarget=%[5]d (minSize=%[6]d, maxSize=%[7]d))
               LastProbeTime:      %[9]s
  ScaleUp:     %[8]s (ready=%[2]d cloudProviderTarget=%[5]d)
               LastProbeTime:      %[9]s
  ScaleDown:   NoCandidates (candidates=0)
               LastProbeTime:      %[9]s

`, g.name, g.ready, g.registered-g.ready, g.registered, g.target, g.min, g.max, g.scaleUp, now)
	}
	return text
}
