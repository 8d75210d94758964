package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/poolguard/poolguard/internal/model"
)

// PoolNodes lists the nodes that carry a pool's label, or all nodes if no label can name the pool.
func (c *Client) PoolNodes(ctx context.Context, pool model.Pool) ([]model.Node, error) {
	nodes := []model.Node{}
	options := metav1.ListOptions{LabelSelector: poolSelector(pool)}
	err := eachItem(ctx, c, "listing nodes", options, c.core.Nodes().List, func(node *corev1.Node) { nodes = append(nodes, nodeOf(node)) })
	if err != nil {
		return nil, err
	}
	return nodes, nil
}

func poolSelector(pool model.Pool) string {
	manager, name := string(pool.Cloud), pool.Name
	if pool.Karpenter != nil {
		manager, name = model.Karpenter, pool.NodePoolName()
	}
	for _, label := range poolLabels {
		if label.manager != manager {
			continue
		}
		selector, err := labels.ValidatedSelectorFromSet(labels.Set{label.key: name})
		if err == nil {
			return selector.String()
		}
	}
	return ""
}

// Cordon makes a node unschedulable, or schedulable again.
func (c *Client) Cordon(ctx context.Context, node string, cordoned bool) error {
	patch := fmt.Appendf(nil, `{"spec":{"unschedulable":%t}}`, cordoned)
	_, err := callOn(ctx, c, callTimeout, "patching node "+node, node, func(ctx context.Context) (*corev1.Node, error) {
		return c.core.Nodes().Patch(ctx, node, types.MergePatchType, patch, metav1.PatchOptions{})
	})
	return err
}
