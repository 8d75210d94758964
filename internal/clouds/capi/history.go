package capi

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/poolguard/poolguard/internal/kube/kubeobject"
	"github.com/poolguard/poolguard/internal/model"
)

// eventLife is how long an API server keeps events by default.
const eventLife = time.Hour

type event struct {
	kubeobject.Object
	InvolvedObject        struct{ Kind, Name string }
	Type, Reason, Message string
	LastTimestamp         time.Time
}

// History implements clouds.Histories, with the events of the pool's objects in the management cluster.
func (c *client) History(ctx context.Context, pool model.Pool, _ time.Time) model.ActivityLog {
	log := model.ActivityLog{Name: "the management cluster's events", Reach: time.Now().Add(-eventLife)}
	read, err := c.read(ctx, pool)
	var events []event
	if err == nil {
		resource := kubeobject.Resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("events")}
		events, err = kubeobject.List[event](ctx, read.api, resource.In(pool.Cluster.Project), "")
	}
	log.Err = c.explain("list the events of "+pool.Name, err)
	for _, found := range events {
		if read.owns(found.InvolvedObject.Kind, found.InvolvedObject.Name) {
			log.Activities = append(log.Activities, model.Activity{
				At:      cmp.Or(found.LastTimestamp, found.CreationTimestamp.Time),
				Message: found.Reason + ": " + found.Message, Failed: found.Type == corev1.EventTypeWarning,
			})
		}
	}
	return log
}

// owns tells a Machine that has gone by its name, which begins with that of its MachineSet.
func (r reading) owns(kind, name string) bool {
	switch kind {
	case "MachineDeployment":
		return name == r.group.Name && r.pool.ID == poolID(r.pool.Cluster, machineDeployments, name)
	case "MachinePool":
		return name == r.group.Name && r.pool.ID == poolID(r.pool.Cluster, machinePools, name)
	case "MachineSet":
		return slices.ContainsFunc(r.sets, func(set machineGroup) bool { return set.Name == name })
	case "Machine":
		return slices.ContainsFunc(r.machines, func(one machine) bool { return one.Name == name }) ||
			slices.ContainsFunc(r.sets, func(set machineGroup) bool { return strings.HasPrefix(name, set.Name+"-") })
	}
	return false
}
