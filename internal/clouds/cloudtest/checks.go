package cloudtest

import (
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// Check returns one of the cloud's own preflight checks of the first pool.
func (b *Bench) Check(id model.CheckID, target model.Target) model.Check {
	b.T.Helper()
	return b.CheckUpgrade(id, clouds.PoolUpgrade{Target: target})
}

// CheckUpgrade is Check for an upgrade with more than a target.
func (b *Bench) CheckUpgrade(id model.CheckID, upgrade clouds.PoolUpgrade) model.Check {
	b.T.Helper()
	return b.pick(id, b.Client.Preflight(b.T.Context(), b.Read(), upgrade))
}

// CheckControlPlane returns one of the cloud's own preflight checks of the first cluster.
func (b *Bench) CheckControlPlane(id model.CheckID, to model.Version) model.Check {
	b.T.Helper()
	pool := b.Read()
	return b.pick(id, b.Client.PreflightControlPlane(b.T.Context(), pool.Cluster, []model.Pool{pool}, to))
}

func (b *Bench) pick(id model.CheckID, checks []model.Check) model.Check {
	b.T.Helper()
	i := slices.IndexFunc(checks, func(check model.Check) bool { return check.ID == id })
	if i < 0 {
		b.T.Fatalf("preflight has no check %s", id)
	}
	if !slices.Contains(b.Provider.Checks, id) && id != model.CheckRemovedAPIs {
		b.T.Errorf("the provider does not list check %s, so --accept would refuse it", id)
	}
	return checks[i]
}

// WantRefused checks that a check failed, cannot be accepted, and says all of words.
func (b *Bench) WantRefused(check model.Check, words ...string) {
	b.T.Helper()
	b.WantCheck(check, model.CheckFailed, words...)
	Equal(b, string(check.ID)+" cannot be accepted", check.Final, true)
}

// WantCheck checks a check's status, and that it says all of words.
func (b *Bench) WantCheck(check model.Check, status model.CheckStatus, words ...string) {
	b.T.Helper()
	Equal(b, string(check.ID)+": "+check.Message, check.Status, status)
	b.WantWords(check.Message+" "+check.Remedy, words...)
}

// WantWords checks that a text says all of words.
func (b *Bench) WantWords(text string, words ...string) {
	b.T.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			b.T.Errorf("%q does not say %q", text, word)
		}
	}
}

// WantError checks an error's class, that it says all of words, and that it keeps the secret.
func (b *Bench) WantError(err error, class transport.Class, words ...string) {
	b.T.Helper()
	if err == nil || transport.ClassOf(err) != class {
		b.T.Fatalf("got error %v of class %q, want class %q", err, transport.ClassOf(err), class)
	}
	b.WantWords(err.Error(), words...)
	if strings.Contains(err.Error(), b.Account.Secret) {
		b.T.Errorf("error %q shows the secret", err)
	}
}

// Equal reports a value that is not the wanted one.
func Equal[T comparable](b *Bench, what string, got, want T) {
	b.T.Helper()
	if got != want {
		b.T.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}
