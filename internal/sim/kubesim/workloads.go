package kubesim

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/sim"
)

// listDeployments gives each pool one Deployment, which owns its application pods.
func (s *server) listDeployments(call sim.Call) sim.Reply {
	return list(s, call, kind("apps/v1", "Deployment"), s.cluster.Pools, func(pool *sim.Pool) appsv1.Deployment {
		replicas := int32(pool.Live() * (slotsPerNode - 1))
		return appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: workload(pool), Namespace: workloadNamespace},
			Spec:       appsv1.DeploymentSpec{Replicas: &replicas},
			Status:     appsv1.DeploymentStatus{Replicas: replicas, AvailableReplicas: max(replicas-int32(pool.CrashingPods), 0)},
		}
	})
}

func (s *server) listStatefulSets(call sim.Call) sim.Reply {
	return list(s, call, kind("apps/v1", "StatefulSet"), nil, func(*sim.Pool) appsv1.StatefulSet { return appsv1.StatefulSet{} })
}

func (s *server) listDaemonSets(call sim.Call) sim.Reply {
	return list(s, call, kind("apps/v1", "DaemonSet"), nil, func(*sim.Pool) appsv1.DaemonSet { return appsv1.DaemonSet{} })
}
