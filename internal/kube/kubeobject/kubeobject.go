// Package kubeobject reads and patches custom resources, such as those of Karpenter
// and Cluster API, without importing the projects that define them.
package kubeobject

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/poolguard/poolguard/internal/transport"
)

// FieldManager is our name in an object's managedFields.
const FieldManager = "poolguard"

// Resource is a kind of object, in one namespace or, without one, in all.
type Resource struct {
	schema.GroupVersionResource
	Namespace string
}

// In returns the resource in one namespace.
func (r Resource) In(namespace string) Resource {
	r.Namespace = namespace
	return r
}

// API is one Kubernetes API server. Objects travel as JSON, and errors carry a transport.Class.
type API interface {
	// PreferredVersion returns the version of a group that the server prefers.
	PreferredVersion(ctx context.Context, group string) (string, error)
	// List fails with NotFound if the server does not have the resource.
	List(ctx context.Context, resource Resource, labelSelector string) ([]json.RawMessage, error)
	// Get fails with NotFound only if the API server itself says that the object does not exist.
	Get(ctx context.Context, resource Resource, name string) (json.RawMessage, error)
	Patch(ctx context.Context, resource Resource, name string, patch Patch) error
	// Delete fails with Conflict if the object of that name has another UID.
	Delete(ctx context.Context, resource Resource, object Object) error
	MayPatch(ctx context.Context, resource Resource) (bool, error)
}

// Object is the part that every object has.
type Object struct {
	metav1.ObjectMeta `json:"metadata"`
}

func (o Object) isWhole() bool { return o.Name != "" && o.UID != "" && o.ResourceVersion != "" }

// Typed is a struct that embeds Object.
type Typed interface{ isWhole() bool }

// Get reads one object.
func Get[T Typed](ctx context.Context, api API, resource Resource, name string) (object T, err error) {
	text, err := api.Get(ctx, resource, name)
	if err != nil {
		return object, err
	}
	return decode[T](resource, text)
}

// List reads the objects that match a label selector, which may be empty.
func List[T Typed](ctx context.Context, api API, resource Resource, labelSelector string) ([]T, error) {
	texts, err := api.List(ctx, resource, labelSelector)
	if err != nil {
		return nil, err
	}
	objects := make([]T, len(texts))
	for i, text := range texts {
		objects[i], err = decode[T](resource, text)
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func decode[T Typed](resource Resource, text json.RawMessage) (object T, err error) {
	if err := json.Unmarshal(text, &object); err != nil {
		return object, transport.Errorf(transport.Unavailable, "one of the %s cannot be read: %v", resource.Resource, err)
	}
	if !object.isWhole() {
		return object, transport.Errorf(transport.Unavailable, "one of the %s came without its name, uid or version", resource.Resource)
	}
	return object, nil
}

// Condition is an entry of status.conditions.
type Condition struct {
	Type    string      `json:"type"`
	Status  string      `json:"status"`
	Reason  string      `json:"reason"`
	Message string      `json:"message"`
	Since   metav1.Time `json:"lastTransitionTime"`
}

// Text is the condition's message on one line or, without one, its reason.
func (c Condition) Text() string {
	words := slices.DeleteFunc(strings.Fields(c.Message), func(word string) bool { return word == "*" })
	return cmp.Or(strings.Join(words, " "), c.Reason)
}

// Conditions are an object's conditions.
type Conditions []Condition

// Find returns the condition of a type, or one without a Status.
func (conditions Conditions) Find(conditionType string) Condition {
	for _, condition := range conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return Condition{}
}

// IsTrue reports whether a condition is there and holds.
func (conditions Conditions) IsTrue(conditionType string) bool {
	return conditions.Find(conditionType).Status == "True"
}
