package kubesim_test

import (
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	core "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
)

func settings(b *cloudtest.Bench) *rest.Config {
	return &rest.Config{Host: b.Cluster.Address, BearerToken: b.Cluster.Token, Transport: b.Env.Base}
}

func run(t *testing.T, cloud string, test func(*cloudtest.Bench, core.CoreV1Interface)) {
	cloudtest.Run(t, cloud, cloudtest.Spec{}, func(b *cloudtest.Bench) { test(b, core.NewForConfigOrDie(settings(b))) })
}

func TestAWatchFromAPagedListMissesNothingAndWakesByItself(t *testing.T) {
	run(t, "ionos", func(b *cloudtest.Bench, client core.CoreV1Interface) {
		ctx := b.T.Context()
		first, err := client.Nodes().List(ctx, metav1.ListOptions{Limit: 3})
		b.Must(err)
		b.World.SetReady(b.Pool, 0, false)
		last, err := client.Nodes().List(ctx, metav1.ListOptions{Limit: 3, Continue: first.Continue})
		b.Must(err)
		cloudtest.Equal(b, "nodes", len(first.Items)+len(last.Items), 5)

		changes, err := client.Nodes().Watch(ctx, metav1.ListOptions{ResourceVersion: last.ResourceVersion})
		b.Must(err)
		defer changes.Stop()
		cloudtest.Equal(b, "the change between the pages", (<-changes.ResultChan()).Type, watch.Modified)
		start := time.Now()
		b.World.SetDemand(b.Pool, 6)
		cloudtest.Equal(b, "the autoscaler's node", (<-changes.ResultChan()).Type, watch.Added)
		cloudtest.Equal(b, "its delay", time.Since(start), b.World.Pace.ScaleUp+b.World.Pace.Boot)
	})
}

func TestAnEvictionHonoursTheBudget(t *testing.T) {
	run(t, "ibm-vpc", func(b *cloudtest.Bench, client core.CoreV1Interface) {
		ctx := b.T.Context()
		workload := metav1.ListOptions{LabelSelector: "app=workers-app"}
		pods, err := client.Pods("").List(ctx, workload)
		b.Must(err)
		evict := func() error {
			return client.Pods(pods.Items[0].Namespace).EvictV1(ctx, &policyv1.Eviction{ObjectMeta: pods.Items[0].ObjectMeta})
		}
		b.World.BlockDrains(b.Pool, true)
		cloudtest.Equal(b, "refused", apierrors.IsTooManyRequests(evict()), true)
		b.World.BlockDrains(b.Pool, false)
		b.Must(evict())
		cloudtest.Equal(b, "gone", apierrors.IsNotFound(evict()), true)
	})
}

func TestDemandAboveTheMaximumLeavesPodsPendingWithEvents(t *testing.T) {
	run(t, "eks", func(b *cloudtest.Bench, client core.CoreV1Interface) {
		ctx := b.T.Context()
		b.World.SetDemand(b.Pool, 11)
		time.Sleep(time.Minute)
		pods, err := client.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Pending"})
		b.Must(err)
		events, err := client.Events("").List(ctx, metav1.ListOptions{FieldSelector: "reason=NotTriggerScaleUp"})
		b.Must(err)
		status, err := client.ConfigMaps("kube-system").Get(ctx, "cluster-autoscaler-status", metav1.GetOptions{})
		b.Must(err)
		cloudtest.Equal(b, "pods and events", [2]int{len(pods.Items), len(events.Items)}, [2]int{2, 2})
		cloudtest.Equal(b, "status", strings.Contains(status.Data["status"], "cloudProviderTarget: 10"), true)
	})
}

func TestWritesNeedPermissionAValidNameAndTheLatestVersion(t *testing.T) {
	run(t, "ionos", func(b *cloudtest.Bench, client core.CoreV1Interface) {
		ctx := b.T.Context()
		leases := coordination.NewForConfigOrDie(settings(b)).Leases("kube-system")
		badName := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "Not/valid"}}
		_, err := client.ConfigMaps("kube-system").Create(ctx, badName, metav1.CreateOptions{})
		cloudtest.Equal(b, "invalid", apierrors.IsInvalid(err), true)
		lease, err := leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "held"}}, metav1.CreateOptions{})
		b.Must(err)
		_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
		b.Must(err)
		_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
		cloudtest.Equal(b, "conflict", apierrors.IsConflict(err), true)
		b.World.ForbidWrites(b.Cluster, true)
		cloudtest.Equal(b, "forbidden", apierrors.IsForbidden(leases.Delete(ctx, "held", metav1.DeleteOptions{})), true)
		b.Cluster.ExpireCredentials(true)
		_, err = leases.Get(ctx, "held", metav1.GetOptions{})
		cloudtest.Equal(b, "unauthorized", apierrors.IsUnauthorized(err), true)
	})
}
