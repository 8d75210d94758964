package conformance

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/kube/rbactest"
	"github.com/poolguard/poolguard/internal/transport"
)

// Witness compares an exchange with what the vendor has published. It returns each disagreement.
type Witness func(cloudtest.Exchange) []error

// audit checks all traffic of a suite: the cloud's with the witnesses, and the clusters' with the RBAC policy.
type audit struct {
	witnesses []Witness
	policy    rbactest.Policy

	mu       sync.Mutex
	checked  map[[sha256.Size]byte]bool
	problems map[string]bool
}

func newAudit(t *testing.T, witnesses []Witness) *audit {
	return &audit{
		witnesses: witnesses, policy: rbactest.Load(t, rbactest.ReadWrite),
		checked: map[[sha256.Size]byte]bool{}, problems: map[string]bool{},
	}
}

func (a *audit) attach(b *cloudtest.Bench) {
	network := b.Env.Base
	b.Env.Base = transport.Func(func(request *http.Request) (*http.Response, error) {
		toCluster := !b.Account.Serves(request)
		if toCluster && !a.policy.Allows(request) {
			a.note("the Kubernetes read-write policy does not grant %+v", rbactest.NeedOf(request))
		}
		return network.RoundTrip(request)
	})
	b.Intercept(a.checkExchange)
}

func (a *audit) note(format string, args ...any) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.problems[fmt.Sprintf(format, args...)] = true
}

func (a *audit) checkExchange(exchange *cloudtest.Exchange) {
	request := exchange.Request
	if exchange.Call == "" {
		a.note("the simulator has no route for %s %s, so no policy is known to cover it", request.Method, request.URL.Path)
	}
	// Polls repeat most exchanges many times.
	digest := sha256.Sum256(slices.Concat([]byte(request.Method+request.URL.String()), exchange.Payload, exchange.Reply))
	if a.checked[digest] {
		return
	}
	a.checked[digest] = true
	for _, witness := range a.witnesses {
		for _, err := range witness(*exchange) {
			a.note("%s: %v", exchange.Call, err)
		}
	}
}

// report fails the test once for each problem.
func (a *audit) report(t *testing.T) {
	for _, problem := range slices.Sorted(maps.Keys(a.problems)) {
		t.Error(problem)
	}
}
