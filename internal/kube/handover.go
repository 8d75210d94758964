package kube

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/transport"
)

// MissingForHandover lists the permissions in kube-system that we lack to share
// a record and a Lease.
func (c *Client) MissingForHandover(ctx context.Context) ([]string, error) {
	ctx = transport.Reading(ctx) // neither a review nor a dry run stores anything
	var missing []string
	for _, need := range []authorizationv1.ResourceAttributes{
		{Verb: "create", Resource: "configmaps"},
		{Verb: "update", Resource: "configmaps"},
		{Verb: "create", Resource: "leases", Group: coordinationv1.GroupName},
		{Verb: "update", Resource: "leases", Group: coordinationv1.GroupName},
	} {
		need.Namespace = Namespace
		allowed, err := c.isAuthorized(ctx, need)
		if err == nil && allowed && need.Verb == "create" && !c.readOnly {
			allowed, err = c.isAdmitted(ctx, need.Resource)
		}
		if err != nil {
			return nil, err
		}
		if !allowed {
			missing = append(missing, need.Verb+" "+need.Resource)
		}
	}
	return missing, nil
}

func (c *Client) isAuthorized(ctx context.Context, need authorizationv1.ResourceAttributes) (bool, error) {
	question := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &need}}
	return call(ctx, c, callTimeout, "asking for our permissions", func(ctx context.Context) (bool, error) {
		review, err := c.authorization.SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed, err
	})
}

// isAdmitted tries a dry run, since an admission policy can forbid what RBAC allows.
func (c *Client) isAdmitted(ctx context.Context, resource string) (bool, error) {
	meta := metav1.ObjectMeta{Name: "poolguard-dry-run", Labels: map[string]string{managedByLabel: managedByUs}}
	dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	_, err := call(ctx, c, callTimeout, "trying to create "+resource, func(ctx context.Context) (metav1.Object, error) {
		if resource == "leases" {
			return c.coordination.Leases(Namespace).Create(ctx, &coordinationv1.Lease{ObjectMeta: meta}, dryRun)
		}
		return c.core.ConfigMaps(Namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: meta}, dryRun)
	})
	switch transport.ClassOf(err) {
	case transport.Denied, transport.Rejected:
		return false, nil
	case transport.Conflict:
		return true, nil
	}
	return err == nil, err
}
