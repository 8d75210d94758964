package kube

import (
	"context"
	"encoding/json"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/poolguard/poolguard/internal/kube/kubeobject"
	"github.com/poolguard/poolguard/internal/transport"
)

// Objects returns a cluster's custom resources.
func Objects(client *Client) kubeobject.API { return objects{client} }

type objects struct{ client *Client }

func (o objects) of(resource kubeobject.Resource) dynamic.ResourceInterface {
	return o.client.dynamic.Resource(resource.GroupVersionResource).Namespace(resource.Namespace)
}

func (o objects) PreferredVersion(ctx context.Context, group string) (string, error) {
	body, err := o.client.getRaw(ctx, "/apis/"+group)
	if err != nil {
		return "", err
	}
	var served metav1.APIGroup
	if json.Unmarshal(body, &served) != nil || served.Name != group || served.PreferredVersion.Version == "" {
		return "", transport.Errorf(transport.Unavailable, "%s does not answer like a Kubernetes API server", o.client.Address)
	}
	return served.PreferredVersion.Version, nil
}

func (o objects) List(ctx context.Context, resource kubeobject.Resource, labelSelector string) ([]json.RawMessage, error) {
	var texts []json.RawMessage
	options := metav1.ListOptions{LabelSelector: labelSelector}
	err := eachItem(ctx, o.client, "listing "+resource.Resource, options, o.of(resource).List, func(item *unstructured.Unstructured) {
		text, _ := item.MarshalJSON() // it has just been decoded from JSON
		texts = append(texts, text)
	})
	return texts, err
}

func (o objects) Get(ctx context.Context, resource kubeobject.Resource, name string) (json.RawMessage, error) {
	get := func(ctx context.Context) (*unstructured.Unstructured, error) {
		object, err := o.of(resource).Get(ctx, name, metav1.GetOptions{})
		return object, o.doubtNotFound(err)
	}
	object, err := callOn(ctx, o.client, callTimeout, "reading "+resource.Resource+"/"+name, name, get)
	if err != nil {
		return nil, err
	}
	return object.MarshalJSON()
}

func (o objects) Patch(ctx context.Context, resource kubeobject.Resource, name string, patch kubeobject.Patch) error {
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	send := func(ctx context.Context) (*unstructured.Unstructured, error) {
		options := metav1.PatchOptions{FieldManager: kubeobject.FieldManager}
		object, err := o.of(resource).Patch(ctx, name, types.JSONPatchType, body, options)
		return object, o.doubtNotFound(err)
	}
	_, err = callOn(ctx, o.client, callTimeout, "patching "+resource.Resource+"/"+name, name, send)
	return err
}

// doubtNotFound keeps a proxy's 404 from passing for a deleted object.
func (o objects) doubtNotFound(err error) error {
	if apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err) {
		return transport.Errorf(transport.Unavailable, "%s answers 404, and not as the Kubernetes API does", o.client.Address)
	}
	return err
}

func (o objects) MayPatch(ctx context.Context, resource kubeobject.Resource) (bool, error) {
	need := authorizationv1.ResourceAttributes{
		Verb: "patch", Group: resource.Group, Resource: resource.Resource, Namespace: resource.Namespace,
	}
	return o.client.isAuthorized(transport.Reading(ctx), need)
}

func (o objects) Delete(ctx context.Context, resource kubeobject.Resource, object kubeobject.Object) error {
	options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(object.UID))}
	_, err := call(ctx, o.client, callTimeout, "deleting "+resource.Resource+"/"+object.Name, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, o.doubtNotFound(o.of(resource).Delete(ctx, object.Name, options))
	})
	return err
}
