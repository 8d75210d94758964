package preflight

import (
	"fmt"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
)

// Drain returns the checks of a drain, whose pods all have to find a node.
func Drain(forecast Forecast) []model.Check {
	checks := forecast.checks(model.Roll{DrainEnd: model.DrainWaits})
	for i, check := range checks {
		if check.Status == model.CheckNotChecked && forecast.Err != nil {
			checks[i] = model.Failed(check.ID, "it cannot be checked: "+check.Message,
				"Restore access. If accepted, the pods are evicted unchecked.")
		}
	}
	return checks
}

// DeadNodes fails for nodes that are not ready: no kubelet will confirm that their pods have stopped. volumes are those pods'.
func DeadNodes(names, volumes []string) []model.Check {
	if len(names) == 0 {
		return nil
	}
	message := "node " + model.ListSome(names, namesShown) +
		" is not ready, so its pods will never finish terminating; they have no volumes"
	if len(volumes) > 0 {
		message = strings.TrimSuffix(message, "they have no volumes") + "they may still write to " + model.ListSome(volumes, namesShown)
	}
	return []model.Check{model.Failed(model.CheckNodeDead, message,
		"Make sure that the machine is really down. If accepted, its pods are waited for only until their grace period has passed.")}
}

// NewPool checks the pool that a migration fills. It has so many nodes now, and needs size.
func NewPool(pool model.Pool, can clouds.Capabilities, nodes, size int, strandsPods bool) model.Check {
	scale := model.Program + " scale " + model.ShellWord(pool.Ref)
	grows := size > pool.CurrentSize() && !can.Roll.Provisions
	switch {
	case nodes == 0 && strandsPods:
		return model.Failed(model.CheckNewPool, pool.Name+" has no node, so what its nodes can hold is not known",
			"Give it one node first. If accepted, it is not grown, and the pods wait for its autoscaler.")
	case size > pool.CurrentSize() && pool.Max.Below(model.Known(size)):
		return model.Refused(model.CheckNewPool, fmt.Sprintf("%s needs %d nodes, above its maximum of %s", pool.Name, size, pool.Max),
			fmt.Sprintf("Raise that first: %s --max %d", scale, size))
	case grows && (!can.Headroom() || pool.Kind() == model.SubjectNodePool):
		return model.Failed(model.CheckNewPool, fmt.Sprintf("%s needs %d nodes, and a migration cannot add them", pool.Name, size),
			"Grow it first. If accepted, the pods wait for its autoscaler.")
	}
	return model.Passed(model.CheckNewPool, fmt.Sprintf("%s has %s, and needs %d", pool.Name, model.Plural(nodes, "node"), size))
}
