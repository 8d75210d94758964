package kube

import (
	"cmp"
	"context"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

const unfinished = "status.phase!=Succeeded,status.phase!=Failed"

// Inventory reads what a forecast needs. It fails only without the nodes or the pods;
// any other kind that cannot be listed is noted in the result.
func (c *Client) Inventory(ctx context.Context) (*inventory.Cluster, error) {
	return c.inventory(ctx, func(*corev1.Node) {})
}

// NodesAndInventory is Nodes and Inventory from one list of the nodes.
func (c *Client) NodesAndInventory(ctx context.Context) ([]model.Node, *inventory.Cluster, error) {
	nodes := []model.Node{}
	cluster, err := c.inventory(ctx, func(node *corev1.Node) { nodes = append(nodes, nodeOf(node)) })
	return nodes, cluster, err
}

func (c *Client) inventory(ctx context.Context, visitNode func(*corev1.Node)) (*inventory.Cluster, error) {
	b, all := inventory.NewBuilder(), metav1.ListOptions{}
	b.Now = time.Now()
	var nodesErr error
	var work sync.WaitGroup
	work.Go(func() {
		_, nodesErr = c.eachNode(ctx, func(node *corev1.Node) {
			b.AddNode(node)
			visitNode(node)
		})
	})
	_, podsErr := eachCurrent(ctx, c, podList(unfinished, allPodsTimeout), b.AddPod)
	work.Wait()
	if err := cmp.Or(nodesErr, podsErr); err != nil {
		return nil, err
	}
	read := func(kind inventory.Kind, list func(doing string) error) {
		if !b.Needs(kind) {
			return
		}
		if err := list("listing " + string(kind)); err != nil {
			b.Unread(kind, err)
		}
	}
	read(inventory.Budgets, func(doing string) error {
		return eachItem(ctx, c, doing, all, c.policy.PodDisruptionBudgets(metav1.NamespaceAll).List, b.AddBudget)
	})
	read(inventory.Volumes, func(doing string) error {
		return cmp.Or(
			eachItem(ctx, c, doing, all, c.core.PersistentVolumeClaims(metav1.NamespaceAll).List, b.AddClaim),
			eachItem(ctx, c, doing, all, c.core.PersistentVolumes().List, b.AddVolume),
		)
	})
	read(inventory.Services, func(doing string) error {
		return eachItem(ctx, c, doing, all, c.core.Services(metav1.NamespaceAll).List, b.AddService)
	})
	read(inventory.Webhooks, func(doing string) error {
		return cmp.Or(
			eachItem(ctx, c, doing, all, c.admission.MutatingWebhookConfigurations().List, b.AddMutatingWebhooks),
			eachItem(ctx, c, doing, all, c.admission.ValidatingWebhookConfigurations().List, b.AddValidatingWebhooks),
		)
	})
	read(inventory.Namespaces, func(doing string) error {
		return eachItem(ctx, c, doing, all, c.core.Namespaces().List, b.AddNamespace)
	})
	read(inventory.Jobs, func(doing string) error {
		return eachItem(ctx, c, doing, all, c.batch.Jobs(metav1.NamespaceAll).List, b.AddJob)
	})
	read(inventory.ReplicaSets, func(doing string) error {
		sets := c.metadata.Resource(appsv1.SchemeGroupVersion.WithResource("replicasets"))
		return eachItem(ctx, c, doing, all, sets.List, b.AddReplicaSet)
	})
	return b.Cluster(), ctx.Err()
}
