package main

import (
	"context"
	"errors"
	"flag"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	karpenterv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/options"
)

// noMetrics keeps a manager from listening on every address.
var noMetrics = metricsserver.Options{BindAddress: "0"}

// startKarpenter runs all of Karpenter's controllers. Its own operator cannot be kept to loopback, so they get a manager of ours.
func (l *loop) startKarpenter(ctx context.Context) error {
	settings, flags := &options.Options{}, &options.FlagSet{FlagSet: flag.NewFlagSet("karpenter", flag.ContinueOnError)}
	settings.AddFlags(flags)
	err := settings.Parse(flags, "--feature-gates=StaticCapacity=true", "--batch-max-duration=3s", "--disable-cluster-state-observability")
	if err != nil {
		return err
	}
	ctx = settings.ToContext(ctx)
	manager, err := ctrl.NewManager(l.config, ctrl.Options{Metrics: noMetrics, BaseContext: func() context.Context { return ctx }})
	if err != nil {
		return err
	}
	if err := addKarpenterIndexes(ctx, manager.GetFieldIndexer()); err != nil {
		return err
	}
	api, now := manager.GetClient(), clock.RealClock{}
	provider := newCloud(ctx, api)
	recorder := events.NewRecorder(manager.GetEventRecorderFor("karpenter")) //nolint:staticcheck // Karpenter takes only this kind
	cluster := state.NewCluster(now, api, provider)
	all := controllers.NewControllers(ctx, manager, now, api, recorder, provider, provider, cluster, nodeoverlay.NewInstanceTypeStore())
	for _, controller := range all {
		if err := controller.Register(ctx, manager); err != nil {
			return err
		}
	}
	l.manage(ctx, manager)
	return nil
}

// addKarpenterIndexes adds the fields that its controllers list by.
func addKarpenterIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	errs := []error{
		addIndex(ctx, indexer, &corev1.Pod{}, "spec.nodeName", func(pod *corev1.Pod) string { return pod.Spec.NodeName }),
		addIndex(ctx, indexer, &corev1.Node{}, "spec.providerID", func(node *corev1.Node) string { return node.Spec.ProviderID }),
		addIndex(ctx, indexer, &storagev1.VolumeAttachment{}, "spec.nodeName", func(a *storagev1.VolumeAttachment) string {
			return a.Spec.NodeName
		}),
		addIndex(ctx, indexer, &karpenterv1.NodeClaim{}, "status.providerID", func(claim *karpenterv1.NodeClaim) string {
			return claim.Status.ProviderID
		}),
	}
	for field, of := range map[string]func(*karpenterv1.NodeClassReference) string{
		"group": func(class *karpenterv1.NodeClassReference) string { return class.Group },
		"kind":  func(class *karpenterv1.NodeClassReference) string { return class.Kind },
		"name":  func(class *karpenterv1.NodeClassReference) string { return class.Name },
	} {
		ofClaim := func(claim *karpenterv1.NodeClaim) string { return of(claim.Spec.NodeClassRef) }
		ofPool := func(pool *karpenterv1.NodePool) string { return of(pool.Spec.Template.Spec.NodeClassRef) }
		errs = append(errs,
			addIndex(ctx, indexer, &karpenterv1.NodeClaim{}, "spec.nodeClassRef."+field, ofClaim),
			addIndex(ctx, indexer, &karpenterv1.NodePool{}, "spec.template.spec.nodeClassRef."+field, ofPool))
	}
	return errors.Join(errs...)
}

func addIndex[T client.Object](ctx context.Context, indexer client.FieldIndexer, kind T, field string, value func(T) string) error {
	return indexer.IndexField(ctx, kind, field, func(object client.Object) []string { return []string{value(object.(T))} })
}
