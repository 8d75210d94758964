package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kwokv1 "sigs.k8s.io/karpenter/kwok/apis/v1alpha1"
	karpenterv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
)

// The annotations of a KWOKNodeClass.
const (
	// versionAnnotation is the kubelet of new nodes. Changing it drifts the others, as a new image does.
	versionAnnotation = "closedloop/kubelet-version"
	// launchErrorAnnotation makes every launch fail with its text.
	launchErrorAnnotation = "closedloop/launch-error"
)

// cloud is Karpenter's cloud provider. The one that comes with it reports neither drift, nor a version, nor a true capacity.
type cloud struct {
	api   client.Client
	types []*cloudprovider.InstanceType
	// register makes a machine's Node after a delay.
	register func(*corev1.Node, time.Duration)

	mu sync.Mutex
	// machines are by provider id.
	machines map[string]*karpenterv1.NodeClaim
}

func newCloud(ctx context.Context, api client.Client) *cloud {
	c := &cloud{api: api, machines: map[string]*karpenterv1.NodeClaim{}}
	c.types = []*cloudprovider.InstanceType{instanceType("small", 2), instanceType("medium", 4), instanceType("large", 8)}
	c.register = func(node *corev1.Node, delay time.Duration) {
		time.AfterFunc(delay, func() {
			if _, err := c.Get(ctx, node.Spec.ProviderID); err != nil {
				return // it was deleted while it booted
			}
			if err := api.Create(ctx, node); err != nil {
				ctrl.Log.Error(err, "registering a node")
			}
		})
	}
	return c
}

func instanceType(name string, cpus int64) *cloudprovider.InstanceType {
	place := scheduling.NewLabelRequirements(map[string]string{
		corev1.LabelTopologyZone: "zone-a", karpenterv1.CapacityTypeLabelKey: karpenterv1.CapacityTypeOnDemand,
	})
	requirements := scheduling.NewLabelRequirements(map[string]string{
		corev1.LabelInstanceTypeStable: name, corev1.LabelArchStable: "amd64", corev1.LabelOSStable: "linux",
	})
	requirements.Add(place.Values()...)
	return &cloudprovider.InstanceType{
		Name: name, Requirements: requirements, Capacity: capacityOf(cpus), Overhead: &cloudprovider.InstanceTypeOverhead{},
		Offerings: cloudprovider.Offerings{{Requirements: place, Price: float64(cpus), Available: true}},
	}
}

func (c *cloud) classOf(ctx context.Context, claim *karpenterv1.NodeClaim) (*kwokv1.KWOKNodeClass, error) {
	class := &kwokv1.KWOKNodeClass{}
	return class, c.api.Get(ctx, client.ObjectKey{Name: claim.Spec.NodeClassRef.Name}, class)
}

// Create launches the cheapest machine that the claim allows.
func (c *cloud) Create(ctx context.Context, claim *karpenterv1.NodeClaim) (*karpenterv1.NodeClaim, error) {
	class, err := c.classOf(ctx, claim)
	if err != nil {
		return nil, err
	}
	if problem := class.Annotations[launchErrorAnnotation]; problem != "" {
		return nil, cloudprovider.NewCreateError(errors.New(problem), "LaunchFailed", problem)
	}
	allowed := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...).Get(corev1.LabelInstanceTypeStable)
	i := slices.IndexFunc(c.types, func(size *cloudprovider.InstanceType) bool { return allowed.Has(size.Name) })
	if i < 0 {
		return nil, cloudprovider.NewInsufficientCapacityError(errors.New("there is no such instance type"))
	}
	size, version := c.types[i], class.Annotations[versionAnnotation]
	node := newNode(claim.Name, version, size.Capacity)
	node.Spec.Taints = []corev1.Taint{karpenterv1.UnregisteredNoExecuteTaint}
	labels := maps.Clone(claim.Labels)
	for key, requirement := range size.Requirements {
		labels[key] = requirement.Any()
	}
	maps.Copy(node.Labels, labels)

	machine := &karpenterv1.NodeClaim{Status: karpenterv1.NodeClaimStatus{
		ProviderID: node.Spec.ProviderID, ImageID: version, Capacity: size.Capacity, Allocatable: size.Capacity,
	}}
	machine.Name, machine.Labels = claim.Name, labels
	c.mu.Lock()
	defer c.mu.Unlock()
	c.machines[node.Spec.ProviderID] = machine
	c.register(node, class.Spec.NodeRegistrationDelay.Duration)
	return machine.DeepCopy(), nil
}

// Delete ends a machine at once.
func (c *cloud) Delete(_ context.Context, claim *karpenterv1.NodeClaim) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.machines, claim.Status.ProviderID)
	return cloudprovider.NewNodeClaimNotFoundError(errors.New("the machine is gone"))
}

func (c *cloud) Get(_ context.Context, providerID string) (*karpenterv1.NodeClaim, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	machine := c.machines[providerID]
	if machine == nil {
		return nil, cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("there is no machine %s", providerID))
	}
	return machine.DeepCopy(), nil
}

func (c *cloud) List(context.Context) ([]*karpenterv1.NodeClaim, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.machines)), nil
}

func (c *cloud) IsDrifted(ctx context.Context, claim *karpenterv1.NodeClaim) (cloudprovider.DriftReason, error) {
	class, err := c.classOf(ctx, claim)
	if err != nil || claim.Status.ImageID == class.Annotations[versionAnnotation] {
		return "", client.IgnoreNotFound(err)
	}
	return "ImageDrift", nil
}

func (c *cloud) GetInstanceTypes(context.Context, *karpenterv1.NodePool) ([]*cloudprovider.InstanceType, error) {
	return slices.Clone(c.types), nil
}

func (*cloud) RepairPolicies() []cloudprovider.RepairPolicy { return nil }

func (*cloud) Name() string { return "closedloop" }

func (*cloud) GetSupportedNodeClasses() []status.Object {
	return []status.Object{&kwokv1.KWOKNodeClass{}}
}
