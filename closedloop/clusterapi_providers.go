package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// The kinds that stand in for Cluster API's providers. Each has a template kind too.
var (
	clusterKind      = providerKind("infrastructure", "LoopCluster")
	machineKind      = providerKind("infrastructure", "LoopMachine")
	controlPlaneKind = providerKind("controlplane", "LoopControlPlane")
	bootstrapKind    = providerKind("bootstrap", "LoopConfig")
)

func providerKind(role, kind string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: role + "." + clusterv1.GroupVersion.Group, Version: clusterv1.GroupVersion.Version, Kind: kind}
}

// providerObject has the fields of all those kinds.
type providerObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		// Version is a control plane's. The others are a machine's.
		Version    string `json:"version"`
		ProviderID string `json:"providerID"`
		// Pool, if set, becomes the Node's label and taint "nodepool".
		Pool     string          `json:"pool"`
		BootTime metav1.Duration `json:"bootTime"`
		// LaunchError keeps the machine from being made, and NeverJoins its Node.
		LaunchError string `json:"launchError"`
		NeverJoins  bool   `json:"neverJoins"`
	} `json:"spec"`

	stored *unstructured.Unstructured
}

type providers struct {
	*loop
	api client.Client
}

type provide func(context.Context, providerObject) (ctrl.Result, error)

func (l *loop) addProviders(manager ctrl.Manager) error {
	p := providers{loop: l, api: manager.GetClient()}
	return errors.Join(
		p.add(manager, clusterKind, p.provideCluster), p.add(manager, controlPlaneKind, p.provideControlPlane),
		p.add(manager, bootstrapKind, p.provideBootstrap), p.add(manager, machineKind, p.provideMachine),
	)
}

func (p providers) add(manager ctrl.Manager, kind schema.GroupVersionKind, handle provide) error {
	watched := &unstructured.Unstructured{}
	watched.SetGroupVersionKind(kind)
	reconciler := func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		stored := watched.DeepCopy()
		if err := manager.GetCache().Get(ctx, request.NamespacedName, stored); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		object := providerObject{stored: stored}
		text, _ := stored.MarshalJSON() // it has just been decoded from JSON
		if err := json.Unmarshal(text, &object); err != nil {
			return ctrl.Result{}, err
		}
		return handle(ctx, object)
	}
	return ctrl.NewControllerManagedBy(manager).For(watched).Named(strings.ToLower(kind.Kind)).Complete(reconcile.Func(reconciler))
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

func (p providers) setStatus(ctx context.Context, object providerObject, status string, args ...any) (ctrl.Result, error) {
	return ctrl.Result{}, client.IgnoreNotFound(p.api.Status().Patch(ctx, object.stored, mergePatch(`{"status":`+status+`}`, args...)))
}

func (p providers) provideCluster(ctx context.Context, object providerObject) (ctrl.Result, error) {
	endpoint := mergePatch(`{"spec":{"controlPlaneEndpoint":{"host":%q,"port":%d}}}`, loopback, p.port)
	if err := p.api.Patch(ctx, object.stored, endpoint); err != nil {
		return ctrl.Result{}, err
	}
	return p.setStatus(ctx, object, `{"initialization":{"provisioned":true}}`)
}

// provideControlPlane reaches any version at once. It is called external, since only then are Nodes drained without control plane Machines.
func (p providers) provideControlPlane(ctx context.Context, object providerObject) (ctrl.Result, error) {
	owner := object.Labels[clusterv1.ClusterNameLabel]
	if owner == "" {
		return ctrl.Result{}, nil // its Cluster has not adopted it yet
	}
	secret := &corev1.Secret{Type: clusterv1.ClusterSecretType, Data: map[string][]byte{"value": p.kubeconfig}}
	secret.Namespace, secret.Name = object.Namespace, owner+"-kubeconfig"
	secret.Labels = map[string]string{clusterv1.ClusterNameLabel: owner}
	if err := client.IgnoreAlreadyExists(p.api.Create(ctx, secret)); err != nil {
		return ctrl.Result{}, err
	}
	const status = `{"initialization":{"controlPlaneInitialized":true},"externalManagedControlPlane":true,"version":%q}`
	return p.setStatus(ctx, object, status, object.Spec.Version)
}

func (p providers) provideBootstrap(ctx context.Context, object providerObject) (ctrl.Result, error) {
	return p.setStatus(ctx, object, `{"initialization":{"dataSecretCreated":true},"dataSecretName":"unused"}`)
}

func (p providers) provideMachine(ctx context.Context, object providerObject) (ctrl.Result, error) {
	const provisioned = `{"initialization":{"provisioned":true}}`
	spec := object.Spec
	if spec.ProviderID != "" {
		return p.setStatus(ctx, object, provisioned)
	}
	if spec.LaunchError != "" {
		condition, _ := json.Marshal(metav1.Condition{
			Type: "Ready", Status: "False", Reason: "LaunchFailed", Message: spec.LaunchError, LastTransitionTime: object.CreationTimestamp,
		})
		return p.setStatus(ctx, object, `{"conditions":[%s]}`, condition)
	}
	if left := spec.BootTime.Duration - time.Since(object.CreationTimestamp.Time); left > 0 {
		return ctrl.Result{RequeueAfter: left}, nil
	}
	owner, err := util.GetOwnerMachine(ctx, p.api, object.ObjectMeta)
	if err != nil || owner == nil {
		return ctrl.Result{}, err
	}
	node := newNode(owner.Name, owner.Spec.Version, capacityOf(4))
	if spec.Pool != "" {
		node.Labels["nodepool"] = spec.Pool
		node.Spec.Taints = []corev1.Taint{{Key: "nodepool", Value: spec.Pool, Effect: corev1.TaintEffectNoSchedule}}
	}
	if !spec.NeverJoins {
		if err := client.IgnoreAlreadyExists(p.api.Create(ctx, node)); err != nil {
			return ctrl.Result{}, err
		}
	}
	return ctrl.Result{}, p.api.Patch(ctx, object.stored, mergePatch(`{"spec":{"providerID":%q}}`, providerIDOf(owner.Name)))
}
