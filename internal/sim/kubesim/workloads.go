package kubesim

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/sim"
)

// listDeployments gives each pool one Deployment, which owns its application pods.
func (s *server) listDeployments(call sim.Call) sim.Reply {
	deployments := sim.Map(s.cluster.Pools, func(pool *sim.Pool) appsv1.Deployment {
		replicas := int32(pool.Live() * (slotsPerNode - 1))
		return appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: workload(pool), Namespace: workloadNamespace},
			Spec:       appsv1.DeploymentSpec{Replicas: &replicas},
			Status:     appsv1.DeploymentStatus{Replicas: replicas, AvailableReplicas: max(replicas-int32(pool.CrashingPods), 0)},
		}
	})
	if s.cluster.Account.Traits.Cloud == "eks" {
		deployments = append(deployments, autoscalerDeployment(s.cluster))
	}
	return list(s, call, kind("apps/v1", "Deployment"), deployments, func(d appsv1.Deployment) appsv1.Deployment { return d })
}

// autoscalerDeployment is for a cloud whose users run the autoscaler themselves.
func autoscalerDeployment(c *sim.Cluster) appsv1.Deployment {
	deployment := appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "cluster-autoscaler", Namespace: metav1.NamespaceSystem},
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(1))},
		Status:     appsv1.DeploymentStatus{Replicas: 1, AvailableReplicas: 1},
	}
	deployment.Spec.Template.Spec.Containers = []corev1.Container{{
		Name: "cluster-autoscaler", Image: "registry.k8s.io/autoscaling/cluster-autoscaler:v" + string(c.Version.Minor()) + ".0",
		Command: []string{"./cluster-autoscaler", "--cloud-provider=aws"},
	}}
	return deployment
}

func (s *server) listStatefulSets(call sim.Call) sim.Reply {
	return list(s, call, kind("apps/v1", "StatefulSet"), nil, func(*sim.Pool) appsv1.StatefulSet { return appsv1.StatefulSet{} })
}

func (s *server) listDaemonSets(call sim.Call) sim.Reply {
	return list(s, call, kind("apps/v1", "DaemonSet"), nil, func(*sim.Pool) appsv1.DaemonSet { return appsv1.DaemonSet{} })
}
