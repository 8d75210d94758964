package kube

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

const (
	leavingTaint   = "ToBeDeletedByClusterAutoscaler"
	disruptedTaint = "karpenter.sh/disrupted"
	unneededTaint  = "DeletionCandidateOfClusterAutoscaler"
	shutdownTaint  = "node.cloudprovider.kubernetes.io/shutdown"
	// watchLength makes a connection that died without a word show up as an error.
	watchLength = 5 * time.Minute
	// WatchAnswerTimeout is how long WatchNodes waits for the server to accept the watch.
	WatchAnswerTimeout = 5 * time.Second
)

// Nodes lists the nodes a page at a time, since one list of a large cluster
// costs several times the memory. It also returns where a watch should begin.
func (c *Client) Nodes(ctx context.Context) (nodes []model.Node, resourceVersion string, err error) {
	list := func(ctx context.Context, options metav1.ListOptions) (*corev1.NodeList, error) {
		page, err := c.core.Nodes().List(ctx, options)
		if err == nil {
			resourceVersion = page.ResourceVersion
		}
		return page, err
	}
	nodes = []model.Node{}
	err = eachItem(ctx, c, "listing nodes", metav1.ListOptions{}, list, func(node *corev1.Node) { nodes = append(nodes, nodeOf(node)) })
	if err != nil {
		return nil, "", err
	}
	return nodes, resourceVersion, nil
}

// NodeMetadata lists the nodes with only their names and pools. It is served
// from the API server's cache, and is much smaller than the full list.
func (c *Client) NodeMetadata(ctx context.Context) ([]model.Node, error) {
	nodes := []model.Node{}
	err := c.eachNodeMetadata(ctx, func(item *metav1.PartialObjectMetadata) {
		pool, manager := poolOf(item.Labels, item.Annotations)
		nodes = append(nodes, model.Node{Name: item.Name, Pool: pool, Manager: manager})
	})
	if err != nil {
		return nil, err
	}
	return nodes, nil
}

// WatchNodes reports each change after resourceVersion. It returns where to go
// on from, which is empty when the nodes must be listed again.
func (c *Client) WatchNodes(ctx context.Context, resourceVersion string, changed func(node model.Node, gone bool)) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, watchLength+pageTimeout)
	defer cancel()
	unanswered := time.AfterFunc(WatchAnswerTimeout, cancel)
	watcher, err := c.core.Nodes().Watch(ctx, metav1.ListOptions{
		ResourceVersion: resourceVersion, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchLength.Seconds())),
	})
	unanswered.Stop()
	if err != nil {
		return "", c.classify("watching nodes", unlessExpired(err))
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		node, ok := event.Object.(*corev1.Node)
		if !ok {
			return "", c.classify("watching nodes", unlessExpired(apierrors.FromObject(event.Object)))
		}
		resourceVersion = node.ResourceVersion
		if event.Type != watch.Bookmark {
			changed(nodeOf(node), event.Type == watch.Deleted)
		}
	}
	return resourceVersion, c.classify("watching nodes", ctx.Err())
}

func unlessExpired(err error) error {
	if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
		return nil
	}
	return err
}

func nodeOf(node *corev1.Node) model.Node {
	pool, manager := poolOf(node.Labels, node.Annotations)
	return model.Node{
		Name:       node.Name,
		ProviderID: node.Spec.ProviderID,
		Address:    internalIP(node),
		Pool:       pool,
		Manager:    manager,
		Group:      groupOf(node.Labels),
		Zone:       node.Labels[zoneLabel],
		Version:    model.Version(strings.TrimPrefix(node.Status.NodeInfo.KubeletVersion, "v")),
		Created:    node.CreationTimestamp.Time,
		BootID:     node.Status.NodeInfo.BootID,
		Cordoned:   node.Spec.Unschedulable,
		Ready: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}),
		Leaving:       hasTaint(node, leavingTaint) || hasTaint(node, disruptedTaint),
		DrainingSince: drainingSince(node), DoNotDisrupt: inventory.NodeIsProtected(node), Shape: inventory.ShapeOf(node),
		Stopped: hasTaint(node, shutdownTaint), Problems: problemsOf(node),
		Usage: model.Usage{Allocatable: amountOf(inventory.ResourcesOf(node.Status.Allocatable))},
	}
}

func problemsOf(node *corev1.Node) string {
	var names []string
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady || !model.IsNodeProblem(string(c.Type), string(c.Status)) {
			continue
		}
		if c.Status == corev1.ConditionFalse {
			names = append(names, string(c.Type)+"=False")
			continue
		}
		names = append(names, string(c.Type))
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// NodeDetails returns, by name, what Nodes leaves out.
func (c *Client) NodeDetails(ctx context.Context) (map[string]model.NodeDetail, error) {
	details := map[string]model.NodeDetail{}
	err := eachItem(ctx, c, "listing nodes", metav1.ListOptions{}, c.core.Nodes().List, func(node *corev1.Node) {
		details[node.Name] = detailOf(node)
	})
	return details, err
}

func detailOf(node *corev1.Node) model.NodeDetail {
	detail := model.NodeDetail{MachineType: node.Labels[corev1.LabelInstanceTypeStable], Removal: removalOf(node)}
	for _, c := range node.Status.Conditions {
		detail.Conditions = append(detail.Conditions, model.NodeCondition{
			Type: string(c.Type), Status: string(c.Status), Reason: c.Reason, Message: c.Message, Since: c.LastTransitionTime.Time,
			Problem: model.IsNodeProblem(string(c.Type), string(c.Status)),
		})
	}
	for _, taint := range node.Spec.Taints {
		detail.Taints = append(detail.Taints, taint.ToString())
	}
	return detail
}

func removalOf(node *corev1.Node) string {
	switch {
	case hasTaint(node, leavingTaint):
		return "the autoscaler is removing it"
	case hasTaint(node, disruptedTaint):
		return "Karpenter is removing it"
	case node.DeletionTimestamp != nil:
		return "its Node is being deleted"
	case hasTaint(node, shutdownTaint):
		return "the cloud has shut its machine down"
	case hasTaint(node, unneededTaint):
		return "the autoscaler has marked it as unneeded"
	}
	return ""
}

// drainingSince goes by the autoscaler's taint, whose value is a Unix time, or else by that of a cordon.
func drainingSince(node *corev1.Node) (since time.Time) {
	for _, taint := range node.Spec.Taints {
		if seconds, err := strconv.ParseInt(taint.Value, 10, 64); err == nil && taint.Key == leavingTaint {
			return time.Unix(seconds, 0)
		}
		if taint.Key == corev1.TaintNodeUnschedulable && taint.TimeAdded != nil {
			since = taint.TimeAdded.Time
		}
	}
	return since
}

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

func internalIP(node *corev1.Node) string {
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			return address.Address
		}
	}
	return ""
}
