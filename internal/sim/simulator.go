package sim

import (
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
)

// Simulator describes one cloud's simulator. It is all that the demo and the conformance suite know of it.
type Simulator struct {
	Name model.Cloud
	// New adds an account to a world.
	New func(world *World, name string) *Account
	// Variants are the kinds of cluster that each pass the conformance suite. A generated fleet has the first.
	Variants []Variant

	// LoginByVariable returns a source's own keys, and the environment that they need. A secret goes
	// into the named variable, unless the vendor's tools fix the names.
	LoginByVariable func(account *Account, variable string) (config.Source, map[string]string)
	// LoginByFile, if set, returns a source's own keys and the text of its credentialsFile. The demo prefers it.
	LoginByFile func(account *Account) (config.Source, string)
	// NeedsContexts means that the cloud hands out no kubeconfig in read-only mode.
	NeedsContexts bool

	// SelfHosted means that the API is a management cluster, and upgrades no control plane. A generated fleet has none.
	SelfHosted bool
	// MostGeneratedPools caps a generated cluster, on a cloud where each pool costs a request.
	MostGeneratedPools int
	Wire               Wire
}

// Variant is a kind of cluster.
type Variant struct {
	// Name is what tests ask for, and Kind is the ClusterSpec's.
	Name, Kind string
	// Sizes is the size of a test's pool in each zone.
	Sizes []int
}

// Wire is what a test must know of an API's format to forge its replies.
type Wire struct {
	// ErrorFormat takes an error's code and its message.
	ErrorFormat string
	// EmptyList is the whole reply for a list without items, if that is as bare as {} or [].
	EmptyList string
	// OmittedWhenOff names the fields that a reply leaves out when they are zero or off.
	OmittedWhenOff []string
	// WritesHaveNoReply means that a write is accepted with an empty body.
	WritesHaveNoReply bool
}
