package kubesim

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/poolguard/poolguard/internal/sim"
)

// admit checks a create or an update against the stored resourceVersion, which
// is empty if there is no such object. A status below 300 admits it.
func admit(call sim.Call, resource string, meta metav1.ObjectMeta, stored string) sim.Reply {
	meta.Namespace = metav1.NamespaceSystem
	creating := call.Method == http.MethodPost
	switch faults := validation.ValidateObjectMeta(&meta, true, validation.NameIsDNSSubdomain, field.NewPath("metadata")); {
	case len(faults) > 0:
		return failure(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, faults.ToAggregate().Error())
	case creating && stored != "":
		return failure(http.StatusConflict, metav1.StatusReasonAlreadyExists, fmt.Sprintf("%s %q already exists", resource, meta.Name))
	case creating && meta.ResourceVersion != "":
		return refuse(call, http.StatusInternalServerError, "resourceVersion should not be set on objects to be created")
	case creating:
		return sim.Reply{Status: http.StatusCreated}
	case stored == "":
		return notFound(call, resource)
	case meta.ResourceVersion != "" && meta.ResourceVersion != stored:
		return modified(call, resource)
	}
	return sim.Reply{Status: http.StatusOK}
}

func modified(call sim.Call, resource string) sim.Reply {
	message := fmt.Sprintf("Operation cannot be fulfilled on %s %q: the object has been modified", resource, call.PathValue("name"))
	return refuse(call, http.StatusConflict, message)
}

// remove deletes an object unless the request's precondition fails.
func remove[T any](call sim.Call, resource string, objects map[string]T, stored string) sim.Reply {
	var options metav1.DeleteOptions
	if len(call.Payload) > 0 {
		if err := decode(call, &options); err != nil {
			return refuse(call, http.StatusBadRequest, err.Error())
		}
	}
	if stored == "" {
		return notFound(call, resource)
	}
	if p := options.Preconditions; p != nil && p.ResourceVersion != nil && *p.ResourceVersion != stored {
		return modified(call, resource)
	}
	delete(objects, call.PathValue("name"))
	return success(http.StatusOK)
}

func (s *server) configMapVersion(name string) string {
	if stored := s.cluster.ConfigMaps[name]; stored != nil {
		return strconv.Itoa(stored.Revision)
	}
	return ""
}

func (s *server) configMap(name string) *corev1.ConfigMap {
	stored := s.cluster.ConfigMaps[name]
	if stored == nil && name == statusConfigMap {
		stored = autoscalerStatus(s.cluster)
	}
	if stored == nil {
		return nil
	}
	return &corev1.ConfigMap{
		TypeMeta: kind("v1", "ConfigMap"), Data: maps.Clone(stored.Data),
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: metav1.NamespaceSystem, ResourceVersion: strconv.Itoa(stored.Revision),
			Labels: maps.Clone(stored.Labels), Annotations: maps.Clone(stored.Annotations),
		},
	}
}

func (s *server) getConfigMap(call sim.Call) sim.Reply {
	if found := s.configMap(call.PathValue("name")); found != nil {
		return sim.OK(found)
	}
	return notFound(call, "configmaps")
}

func (s *server) listConfigMaps(call sim.Call) sim.Reply {
	return selecting(call, func(sel selection) sim.Reply {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.cluster.ConfigMaps)), func(name string) bool {
			return !sel.labels.Matches(labels.Set(s.cluster.ConfigMaps[name].Labels))
		})
		return list(s, call, kind("v1", "ConfigMap"), names, s.configMap)
	})
}

func (s *server) putConfigMap(call sim.Call) sim.Reply {
	var sent corev1.ConfigMap
	if err := decode(call, &sent); err != nil {
		return refuse(call, http.StatusBadRequest, err.Error())
	}
	reply := admit(call, "configmaps", sent.ObjectMeta, s.configMapVersion(sent.Name))
	if reply.Status >= http.StatusMultipleChoices {
		return reply
	}
	s.cluster.ConfigMaps[sent.Name] = &sim.ConfigMap{
		Revision: s.cluster.NextRevision(), Labels: sent.Labels, Annotations: sent.Annotations, Data: sent.Data,
	}
	reply.Body = s.configMap(sent.Name)
	if written := s.cluster.Account.Traits.ConfigMapWritten; written != nil {
		written(s.cluster, sent.Name)
	}
	return reply
}

func (s *server) deleteConfigMap(call sim.Call) sim.Reply {
	return remove(call, "configmaps", s.cluster.ConfigMaps, s.configMapVersion(call.PathValue("name")))
}

func (s *server) leaseVersion(name string) string {
	if stored := s.leases[name]; stored != nil {
		return stored.ResourceVersion
	}
	return ""
}

func (s *server) getLease(call sim.Call) sim.Reply {
	if found := s.leases[call.PathValue("name")]; found != nil {
		return sim.OK(found)
	}
	return notFound(call, "leases.coordination.k8s.io")
}

func (s *server) listLeases(call sim.Call) sim.Reply {
	return selecting(call, func(sel selection) sim.Reply {
		leases := slices.SortedFunc(maps.Values(s.leases), func(a, b *coordinationv1.Lease) int { return strings.Compare(a.Name, b.Name) })
		leases = slices.DeleteFunc(leases, func(lease *coordinationv1.Lease) bool { return !sel.labels.Matches(labels.Set(lease.Labels)) })
		return list(s, call, kind("coordination.k8s.io/v1", "Lease"), leases, (*coordinationv1.Lease).DeepCopy)
	})
}

func (s *server) putLease(call sim.Call) sim.Reply {
	sent := &coordinationv1.Lease{}
	if err := decode(call, sent); err != nil {
		return refuse(call, http.StatusBadRequest, err.Error())
	}
	if seconds := sent.Spec.LeaseDurationSeconds; seconds != nil && *seconds <= 0 {
		return failure(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, "spec.leaseDurationSeconds: must be greater than 0")
	}
	if call.Method == http.MethodPut && sent.ResourceVersion == "" {
		const message = "metadata.resourceVersion: must be specified for an update"
		return failure(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, message)
	}
	reply := admit(call, "leases.coordination.k8s.io", sent.ObjectMeta, s.leaseVersion(sent.Name))
	if reply.Status < http.StatusMultipleChoices {
		sent.TypeMeta = kind("coordination.k8s.io/v1", "Lease")
		sent.Namespace = metav1.NamespaceSystem
		sent.ResourceVersion = strconv.Itoa(s.cluster.NextRevision())
		s.leases[sent.Name], reply.Body = sent, sent
	}
	return reply
}

func (s *server) deleteLease(call sim.Call) sim.Reply {
	return remove(call, "leases.coordination.k8s.io", s.leases, s.leaseVersion(call.PathValue("name")))
}
