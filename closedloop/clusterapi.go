package main

import (
	"context"
	"errors"
	"os"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // the webhooks do not start without it
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/core/reconcilers/cluster"
	"sigs.k8s.io/cluster-api/core/reconcilers/clusterclass"
	"sigs.k8s.io/cluster-api/core/reconcilers/machine"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinedeployment"
	"sigs.k8s.io/cluster-api/core/reconcilers/machineset"
	topologycluster "sigs.k8s.io/cluster-api/core/reconcilers/topology/cluster"
	topologydeployment "sigs.k8s.io/cluster-api/core/reconcilers/topology/machinedeployment"
	topologyset "sigs.k8s.io/cluster-api/core/reconcilers/topology/machineset"
	"sigs.k8s.io/cluster-api/core/setup"
	"sigs.k8s.io/cluster-api/core/webhooks/admission"
	"sigs.k8s.io/cluster-api/feature"
	"sigs.k8s.io/cluster-api/util/index"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

const clusterAPIManager = "cluster-api-controller-manager"

// startClusterAPI runs the core controllers and their webhooks, with our stand-ins for the providers and the autoscaler.
func (l *loop) startClusterAPI(ctx context.Context) error {
	scheme := runtime.NewScheme()
	err := errors.Join(
		feature.MutableGates.Set("ClusterTopology=true"),
		clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme),
		clusterv1.AddToScheme(scheme), clusterv1beta1.AddToScheme(scheme), runtimev1.AddToScheme(scheme),
	)
	if err != nil {
		return err
	}
	server, err := l.installWebhooks()
	if err != nil {
		return err
	}
	manager, err := ctrl.NewManager(l.config, ctrl.Options{
		Scheme: scheme, Metrics: noMetrics, WebhookServer: server,
		Cache: setup.ManagerCacheOptions(scheme, clusterAPIManager, "", 10*time.Minute), Client: setup.ManagerClientOptions(),
		Controller: config.Controller{UsePriorityQueue: new(true), CacheSyncTimeout: startTimeout},
	})
	if err != nil {
		return err
	}
	if err := addClusterAPI(ctx, manager); err != nil {
		return err
	}
	if err := errors.Join(l.addProviders(manager), addAutoscaler(manager)); err != nil {
		return err
	}
	l.manage(ctx, manager)
	return waitFor(ctx, "Cluster API's webhooks", func(context.Context) error { return server.StartedChecker()(nil) })
}

func (l *loop) installWebhooks() (webhook.Server, error) {
	manifests, err := clusterAPIFile("core/config/webhook/manifests.yaml")
	if err != nil {
		return nil, err
	}
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	hooks := envtest.WebhookInstallOptions{
		Paths: []string{manifests}, LocalServingHost: loopback, LocalServingPort: ports[0], MaxTime: startTimeout,
	}
	if err := hooks.Install(l.config); err != nil {
		return nil, err
	}
	certificates := l.path("webhook")
	err = errors.Join(os.RemoveAll(certificates), os.CopyFS(certificates, os.DirFS(hooks.LocalServingCertDir)), hooks.Cleanup())
	return webhook.NewServer(webhook.Options{Host: loopback, Port: ports[0], CertDir: certificates}), err
}

func addClusterAPI(ctx context.Context, manager ctrl.Manager) error {
	if err := index.AddDefaultIndexes(ctx, manager); err != nil {
		return err
	}
	secrets, err := setup.CreateSecretCachingClient(manager)
	if err != nil {
		return err
	}
	workers := controller.Options{MaxConcurrentReconciles: 4}
	workloads, err := clustercache.SetupWithManager(ctx, manager, clustercache.Options{
		SecretClient: secrets, Cache: setup.ClusterCacheCacheOptions(),
		Client: setup.ClusterCacheClientOptions(clusterAPIManager, 200, 300),
	}, workers)
	if err != nil {
		return err
	}
	api, reader := manager.GetClient(), manager.GetAPIReader()
	allChecks := sets.New(clusterv1.MachineSetPreflightCheckAll)
	var errs []error
	for _, reconciler := range []interface {
		SetupWithManager(context.Context, ctrl.Manager, controller.Options) error
	}{
		&cluster.Reconciler{Client: api, APIReader: reader, ClusterCache: workloads, RemoteConnectionGracePeriod: startTimeout},
		&machine.Reconciler{Client: api, APIReader: reader, ClusterCache: workloads, RemoteConditionsGracePeriod: 2 * startTimeout},
		&machineset.Reconciler{Client: api, APIReader: reader, ClusterCache: workloads, PreflightChecks: allChecks},
		&machinedeployment.Reconciler{Client: api, APIReader: reader},
		&clusterclass.Reconciler{Client: api},
		&topologycluster.Reconciler{Client: api, APIReader: reader, ClusterCache: workloads},
		&topologydeployment.Reconciler{Client: api, APIReader: reader},
		&topologyset.Reconciler{Client: api, APIReader: reader},
	} {
		errs = append(errs, reconciler.SetupWithManager(ctx, manager, workers))
	}
	for _, hook := range []interface{ SetupWebhookWithManager(ctrl.Manager) error }{
		&admission.Cluster{Client: api, ClusterCacheReader: workloads}, &admission.ClusterClass{Client: api},
		&admission.MachineDeployment{}, &admission.MachineSet{}, &admission.Machine{},
		&admission.MachinePool{}, &admission.MachineHealthCheck{}, &admission.MachineDrainRule{},
	} {
		errs = append(errs, hook.SetupWebhookWithManager(manager))
	}
	return errors.Join(errs...)
}
