package kube

import (
	"context"
	"encoding/json"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// workloadList is what Deployments, StatefulSets and DaemonSets say of their availability.
type workloadList struct {
	Kind     string
	Metadata metav1.ListMeta
	Items    []struct {
		Metadata metav1.ObjectMeta
		Spec     struct{ Replicas int }
		Status   struct{ AvailableReplicas, DesiredNumberScheduled, NumberAvailable int }
	}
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
