package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	kwokapis "sigs.k8s.io/karpenter/kwok/apis"
	karpenterapis "sigs.k8s.io/karpenter/pkg/apis"
	"sigs.k8s.io/yaml"
)

var clusterAPICRDs = []string{
	"cluster.x-k8s.io_clusters", "cluster.x-k8s.io_clusterclasses", "cluster.x-k8s.io_machinedeployments", "cluster.x-k8s.io_machinesets",
	"cluster.x-k8s.io_machines", "cluster.x-k8s.io_machinepools", "cluster.x-k8s.io_machinehealthchecks",
	"cluster.x-k8s.io_machinedrainrules", "runtime.cluster.x-k8s.io_extensionconfigs",
}

func (l *loop) installCRDs(context.Context) error {
	crds := slices.Concat(karpenterapis.CRDs, kwokapis.CRDs)
	for _, name := range clusterAPICRDs {
		crd, err := clusterAPICRD(name)
		if err != nil {
			return err
		}
		crds = append(crds, crd)
	}
	for _, kind := range []schema.GroupVersionKind{clusterKind, machineKind, controlPlaneKind, bootstrapKind} {
		crds = append(crds, providerCRD(kind.Group, kind.Kind), providerCRD(kind.Group, kind.Kind+"Template"))
	}
	_, err := envtest.InstallCRDs(l.config, envtest.CRDInstallOptions{CRDs: crds, MaxTime: startTimeout})
	return err
}

// clusterAPICRD keeps only the version that the controllers use, so that nothing has to be converted.
func clusterAPICRD(name string) (*apiextensionsv1.CustomResourceDefinition, error) {
	path, err := clusterAPIFile("core/config/crd/bases/" + name + ".yaml")
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := yaml.Unmarshal(text, crd); err != nil {
		return nil, err
	}
	crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return version.Name != clusterv1.GroupVersion.Version
	})
	return crd, nil
}

// clusterAPIFile finds a manifest in the module cache, since Cluster API does not embed them.
func clusterAPIFile(name string) (string, error) {
	const module = "sigs.k8s.io/cluster-api"
	cache, err := exec.Command("go", "env", "GOMODCACHE").Output()
	if err != nil {
		return "", fmt.Errorf("asking Go for its module cache: %w", err)
	}
	build, _ := debug.ReadBuildInfo()
	dependency := build.Deps[slices.IndexFunc(build.Deps, func(m *debug.Module) bool { return m.Path == module })]
	return filepath.Join(strings.TrimSpace(string(cache)), module+"@"+dependency.Version, name), nil
}

// providerCRD takes any fields. Its label tells Cluster API which contract it follows.
func providerCRD(group, kind string) *apiextensionsv1.CustomResourceDefinition {
	plural, version := strings.ToLower(kind)+"s", clusterv1.GroupVersion.Version
	anything := &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group, Labels: map[string]string{clusterv1.GroupVersion.String(): version}},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: version, Served: true, Storage: true,
				Schema:       &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: anything},
				Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
			}},
		},
	}
}
