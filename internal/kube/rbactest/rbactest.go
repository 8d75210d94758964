// Package rbactest reads the Kubernetes roles in docs/policies, so that tests can compare requests with them.
package rbactest

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// The two policies. Each is bound to the group "poolguard-" plus its name.
const (
	ReadOnly  = "read-only"
	ReadWrite = "read-write"
)

// Policy is one file's objects.
type Policy struct {
	ClusterRole        rbacv1.ClusterRole
	Role               rbacv1.Role
	ClusterRoleBinding rbacv1.ClusterRoleBinding
	RoleBinding        rbacv1.RoleBinding
}

// Load reads ReadOnly or ReadWrite.
func Load(t testing.TB, name string) Policy {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	text, err := os.ReadFile(filepath.Join(filepath.Dir(here), "../../../docs/policies", "kubernetes-"+name+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var policy Policy
	objects := []any{&policy.ClusterRole, &policy.Role, &policy.ClusterRoleBinding, &policy.RoleBinding}
	documents := bytes.Split(text, []byte("\n---"))
	if len(documents) < len(objects) {
		t.Fatalf("the %s policy has %d documents, want two roles and two bindings", name, len(documents))
	}
	for i, document := range documents[:len(objects)] { // an admission policy may follow
		if err := yaml.UnmarshalStrict(document, objects[i]); err != nil {
			t.Fatal(err)
		}
	}
	return policy
}

// Allows reports whether the policy grants a request. It knows no wildcards, which the policies do not use.
func (p Policy) Allows(request *http.Request) bool {
	need := NeedOf(request)
	inNamespace := need.Namespace == p.Role.Namespace && slices.ContainsFunc(p.Role.Rules, need.grantedBy)
	return inNamespace || slices.ContainsFunc(p.ClusterRole.Rules, need.grantedBy)
}

// Need is the permission that a request needs. It has either a URL or a Resource.
type Need struct{ Verb, Group, Resource, Namespace, URL string }

func (n Need) grantedBy(rule rbacv1.PolicyRule) bool {
	onResource := slices.Contains(rule.APIGroups, n.Group) && slices.Contains(rule.Resources, n.Resource)
	return slices.Contains(rule.Verbs, n.Verb) && (onResource || slices.Contains(rule.NonResourceURLs, n.URL))
}

var verbs = map[string]string{"GET": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}

// NeedOf reads a request as the API server's authorizer does.
func NeedOf(request *http.Request) Need {
	need := Need{Verb: verbs[request.Method]}
	parts := strings.Split(strings.Trim(request.URL.Path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		parts = parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		need.Group = parts[1]
		parts = parts[3:]
	default:
		need.URL = request.URL.Path
		return need
	}
	if parts[0] == "namespaces" && len(parts) > 2 {
		need.Namespace = parts[1]
		parts = parts[2:]
	}
	need.Resource = parts[0]
	switch {
	case len(parts) > 2:
		need.Resource += "/" + parts[2]
	case request.URL.Query().Get("watch") == "true":
		need.Verb = "watch"
	case len(parts) == 1 && need.Verb == "get":
		need.Verb = "list"
	}
	return need
}
