package inventory

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"
)

// Resources is what a node offers or a pod requests.
type Resources struct {
	MilliCPU, Memory, Storage, Pods int64
	// Extended holds GPUs, huge pages and the like.
	Extended map[corev1.ResourceName]int64
}

// ResourcesOf converts a list of quantities.
func ResourcesOf(list corev1.ResourceList) (r Resources) {
	for name, quantity := range list {
		switch {
		case name == corev1.ResourceCPU:
			r.MilliCPU = quantity.MilliValue()
		case name == corev1.ResourceMemory:
			r.Memory = quantity.Value()
		case name == corev1.ResourceEphemeralStorage:
			r.Storage = quantity.Value()
		case name == corev1.ResourcePods:
			r.Pods = quantity.Value()
		case !quantity.IsZero():
			if r.Extended == nil {
				r.Extended = map[corev1.ResourceName]int64{}
			}
			r.Extended[name] = quantity.Value()
		}
	}
	return r
}

// RequestsOf is what the scheduler reserves for a pod, with its init containers, sidecars and overhead.
func RequestsOf(pod *corev1.Pod) Resources {
	requests := ResourcesOf(resource.PodRequests(pod, resource.PodResourcesOptions{UseStatusResources: true}))
	requests.Pods = 1
	// Dynamic resource allocation can serve a plain request, on a node that lists no such resource.
	if claim := pod.Status.ExtendedResourceClaimStatus; claim != nil {
		for _, served := range claim.RequestMappings {
			delete(requests.Extended, corev1.ResourceName(served.ResourceName))
		}
	}
	return requests
}

// Add adds other so many times, which may be negative.
func (r *Resources) Add(other Resources, times int64) {
	r.MilliCPU += other.MilliCPU * times
	r.Memory += other.Memory * times
	r.Storage += other.Storage * times
	r.Pods += other.Pods * times
	for name, amount := range other.Extended {
		if r.Extended == nil {
			r.Extended = map[corev1.ResourceName]int64{}
		}
		r.Extended[name] += amount * times
	}
}

// Lacks returns a resource of which r has less than is wanted, or "".
func (r *Resources) Lacks(wanted *Resources) corev1.ResourceName {
	switch {
	case wanted.MilliCPU > 0 && wanted.MilliCPU > r.MilliCPU:
		return corev1.ResourceCPU
	case wanted.Memory > 0 && wanted.Memory > r.Memory:
		return corev1.ResourceMemory
	case wanted.Pods > r.Pods:
		return corev1.ResourcePods
	case wanted.Storage > 0 && wanted.Storage > r.Storage:
		return corev1.ResourceEphemeralStorage
	case wanted.Extended == nil:
		return ""
	}
	var lacking corev1.ResourceName
	for name, amount := range wanted.Extended {
		if amount > r.Extended[name] && name > lacking { // the same one, whatever the map's order
			lacking = name
		}
	}
	return lacking
}
