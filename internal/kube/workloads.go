package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/transport"
)

// workloadList is what Deployments, StatefulSets and DaemonSets say of their availability.
type workloadList struct {
	Kind     string
	Metadata metav1.ListMeta
	Items    []struct {
		Metadata metav1.ObjectMeta
		Spec     struct {
			Replicas int
			Template struct {
				Spec struct{ Containers []container }
			}
		}
		Status struct{ AvailableReplicas, DesiredNumberScheduled, NumberAvailable int }
	}
}

type container struct {
	Image         string
	Command, Args []string
	Env           []struct{ Name, Value string }
}

var workloadKinds = []struct{ kind, resource string }{
	{"Deployment", "deployments"}, {"StatefulSet", "statefulsets"}, {"DaemonSet", "daemonsets"},
}

// UnavailableWorkloads lists the workloads that have fewer available pods than they want.
func (c *Client) UnavailableWorkloads(ctx context.Context) ([]model.UnavailableWorkload, error) {
	var found []model.UnavailableWorkload
	for _, of := range workloadKinds {
		err := eachPage(metav1.ListOptions{}, func(options metav1.ListOptions) (string, error) {
			page, err := c.listWorkloads(ctx, of.kind, of.resource, options)
			found = append(found, page.unavailable(of.kind)...)
			return page.Metadata.Continue, err
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (c *Client) listWorkloads(ctx context.Context, kind, resource string, options metav1.ListOptions) (workloadList, error) {
	var page workloadList
	body, err := call(ctx, c, pageTimeout, "listing "+resource, func(ctx context.Context) ([]byte, error) {
		request := c.core.RESTClient().Get().AbsPath("/apis/apps/v1", resource).SetHeader("Accept", "application/json")
		request = request.Param("limit", strconv.FormatInt(options.Limit, 10))
		if options.FieldSelector != "" {
			request = request.Param("fieldSelector", options.FieldSelector)
		}
		if options.Continue != "" {
			request = request.Param("continue", options.Continue)
		}
		result := request.Do(ctx)
		body, _ := result.Raw()
		return body, result.Error()
	})
	if err != nil {
		return page, err
	}
	if err := json.Unmarshal(body, &page); err != nil || page.Kind != kind+"List" {
		return workloadList{}, transport.Errorf(transport.Unavailable, "listing %s: the reply is not such a list", resource)
	}
	return page, nil
}

func (l workloadList) unavailable(kind string) (found []model.UnavailableWorkload) {
	for _, item := range l.Items {
		wanted := item.Spec.Replicas + item.Status.DesiredNumberScheduled
		available := item.Status.AvailableReplicas + item.Status.NumberAvailable
		if available < wanted && item.Metadata.DeletionTimestamp == nil {
			found = append(found, model.UnavailableWorkload{
				Kind: kind, Namespace: item.Metadata.Namespace, Name: item.Metadata.Name,
				Created: item.Metadata.CreationTimestamp.Time, Wanted: wanted, Available: available,
			})
		}
	}
	return found
}

// AutoscalerConfig reads the cluster autoscaler's Deployment. It has no Origin if there is none.
func (c *Client) AutoscalerConfig(ctx context.Context) (model.AutoscalerConfig, error) {
	namespace, _ := c.autoscalerConfigMap()
	found, err := c.autoscalerDeployments(ctx, "metadata.namespace="+namespace)
	if err == nil && len(found) == 0 {
		found, err = c.autoscalerDeployments(ctx, "")
	}
	running := slices.DeleteFunc(slices.Clone(found), func(config model.AutoscalerConfig) bool { return config.Down })
	switch {
	case err != nil || len(found) == 0:
		return model.AutoscalerConfig{}, err
	case len(running) > 1:
		return model.AutoscalerConfig{}, fmt.Errorf("both %s and %s run a cluster autoscaler", running[0].Origin, running[1].Origin)
	case len(running) == 1:
		return running[0], nil
	}
	return found[0], nil
}

// autoscalerImage matches the autoscaler's own image and its mirrors, and captures the version in the tag.
var autoscalerImage = regexp.MustCompile(`cluster-autoscaler(?:-a[mr][dm]64)?(?::v?(1\.\d+\.\d+)|:|@|$)`)

func (c *Client) autoscalerDeployments(ctx context.Context, selector string) (found []model.AutoscalerConfig, err error) {
	err = eachPage(metav1.ListOptions{FieldSelector: selector}, func(options metav1.ListOptions) (string, error) {
		page, err := c.listWorkloads(ctx, "Deployment", "deployments", options)
		for _, item := range page.Items {
			for _, container := range item.Spec.Template.Spec.Containers {
				match := autoscalerImage.FindStringSubmatch(container.Image)
				if match == nil {
					continue
				}
				found = append(found, model.AutoscalerConfig{
					Origin: "Deployment " + item.Metadata.Namespace + "/" + item.Metadata.Name, Version: model.Version(match[1]),
					Flags: container.flags(), IsDeployment: true, Down: item.Status.AvailableReplicas == 0,
				})
			}
		}
		return page.Metadata.Continue, err
	})
	return found, err
}

// flags also finds those in a shell's command line. One without a value is "true".
func (c container) flags() map[string]string {
	flags := map[string]string{}
	line := strings.Join(slices.Concat(c.Command, c.Args), " ")
	for _, variable := range c.Env {
		if variable.Value != "" {
			line = strings.ReplaceAll(line, "$("+variable.Name+")", variable.Value)
		}
	}
	words := strings.Fields(line)
	for i, word := range words {
		flag, isFlag := strings.CutPrefix(word, "--")
		if !isFlag {
			continue
		}
		name, value, hasValue := strings.Cut(flag, "=")
		if !hasValue {
			value = "true"
		}
		if !hasValue && i+1 < len(words) && isNumeric.MatchString(words[i+1]) {
			value = words[i+1]
		}
		flags[name] = strings.Trim(value, `"'`)
	}
	return flags
}

// isNumeric matches the values that may follow a flag after a space. A switch takes none that way.
var isNumeric = regexp.MustCompile(`^-?[\d.]`)

// versionInTag captures an image's version, which a digest may follow.
var versionInTag = regexp.MustCompile(`:v?(\d+\.\d+\.\d+)[^/]*$`)

// SelfManagedAddons finds kube-proxy, the cluster autoscaler and Karpenter among the workloads, whoever installed them.
func (c *Client) SelfManagedAddons(ctx context.Context) (found []addon.SelfManaged, err error) {
	for _, of := range []struct{ kind, resource, selector string }{
		{"DaemonSet", "daemonsets", "metadata.namespace=" + metav1.NamespaceSystem}, {"Deployment", "deployments", ""},
	} {
		err := eachPage(metav1.ListOptions{FieldSelector: of.selector}, func(options metav1.ListOptions) (string, error) {
			page, err := c.listWorkloads(ctx, of.kind, of.resource, options)
			for _, item := range page.Items {
				if one, isAddon := addonOf(item.Metadata, item.Spec.Template.Spec.Containers); isAddon {
					one.Workload = of.kind + " " + item.Metadata.Namespace + "/" + item.Metadata.Name
					found = append(found, one)
				}
			}
			return page.Metadata.Continue, err
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// addonOf goes by the last part of an image's name, since registries are mirrored.
func addonOf(workload metav1.ObjectMeta, containers []container) (one addon.SelfManaged, isAddon bool) {
	for _, running := range containers {
		switch {
		case workload.Labels["app.kubernetes.io/name"] == addon.Karpenter:
			isForAWS := strings.Contains(running.Image, "karpenter/controller") && !strings.Contains(running.Image, "aks/")
			version := model.Version(workload.Labels["app.kubernetes.io/version"])
			return addon.SelfManaged{Name: addon.Karpenter, Version: version, IsForAWS: isForAWS}, true
		case autoscalerImage.MatchString(running.Image):
			one.Name = addon.ClusterAutoscaler
		case strings.HasPrefix(path.Base(running.Image), addon.KubeProxy+":"),
			strings.HasPrefix(path.Base(running.Image), addon.KubeProxy+"@"):
			one.Name = addon.KubeProxy
		default:
			continue
		}
		if match := versionInTag.FindStringSubmatch(running.Image); match != nil {
			one.Version = model.Version(match[1])
		}
		return one, true
	}
	return one, false
}
