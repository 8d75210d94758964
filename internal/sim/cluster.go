package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// Traits is how one cloud's pools differ from another's.
type Traits struct {
	Cloud model.Cloud
	// Versions is what the cloud offers, oldest first.
	Versions []model.Version
	// Region, Zones and MachineType are the defaults of a spec.
	Region      string
	Zones       []string
	MachineType string
	// Settings are a new pool's other fields, as JSON by wire name.
	Settings map[string]string

	// ClusterSettings are a new cluster's.
	ClusterSettings map[string]string

	MachineID func(*Machine) string
	Node      func(*Machine) NodeIdentity
	// LatestImage names the newest node image of a version, and OlderImage one before it. Optional.
	LatestImage, OlderImage func(model.Version) string
	// Group is the name under which the autoscaler's status lists a pool. Where
	// it is nil the autoscaler is hidden and writes no status.
	Group func(*Pool) string
	// AcceptsToken checks a bearer token of the cloud's own making. Optional.
	AcceptsToken func(*Cluster, string) bool
	// ParksMachines reports whether a scale-down stops a pool's machines and keeps their Nodes. Optional.
	ParksMachines func(*Pool) bool
	// Changed is told of a new pool, and of each change of bounds or size. Optional.
	Changed func(*Pool, Actor)
	// InstallAddons gives a cluster add-ons that its cloud can update, of which one must move before the control plane. Optional.
	InstallAddons func(*Cluster)
	// ConfigMapWritten is told of each ConfigMap that a client updates. Optional.
	ConfigMapWritten func(c *Cluster, name string)

	// PerZoneBounds is the form of a new pool's bounds unless its spec says otherwise.
	PerZoneBounds bool
	// Policy is the location policy of a new pool's bounds.
	Policy string
	// LocksPool means that no autoscaling happens during an operation, and that
	// each move of the autoscaler is one.
	LocksPool bool
	// BoundsLag means that the autoscaler sees new bounds only after Pace.Lag.
	BoundsLag bool
	// EnforcesMin means that a pool below its minimum is grown to it.
	EnforcesMin bool
	// SurgesEveryZone adds a surge node to all zones at once, not to one at a time.
	SurgesEveryZone bool
	// KeepsRoomWhenPressed means that a roll which ends while pods are Pending
	// leaves the maximum one higher.
	KeepsRoomWhenPressed bool
	// ForcesDrain means that a blocked drain ends by force, and not in failure.
	ForcesDrain bool
	// PauseKeepsSurge means that a roll which is stopped keeps its surge node.
	PauseKeepsSurge bool
	// WaitsForDrain means that a blocked drain has no time limit.
	WaitsForDrain bool
}

// NodeIdentity is how a machine appears in its cluster.
type NodeIdentity struct {
	Name, ProviderID, Kubelet string
	Labels, Annotations       map[string]string
}

// Account is one login at one cloud.
type Account struct {
	Gate
	Name   string
	Traits *Traits
	// Secret is the token or key that the account accepts.
	Secret   string
	Clusters []*Cluster
	// Handler speaks the cloud's protocol, and Address is where it is served.
	Handler http.Handler
	Address string
	// Management, if set, is served at Address too, and keeps the records of all Clusters.
	Management *Cluster
	// PageSize caps the pages of lists that page. Zero leaves the cloud's own cap.
	PageSize int
	// Lacks is a permission that the login does not have, of those that only some requests need.
	Lacks string
	Room  Room
}

// AddAccount returns a new account without clusters.
func (w *World) AddAccount(name string, traits *Traits) *Account {
	a := &Account{Gate: Gate{World: w}, Name: name, Traits: traits, Secret: "simulated-secret-" + name}
	w.Do(func() { w.accounts = append(w.accounts, a) })
	return a
}

// Cluster finds a cluster by its id or name.
func (a *Account) Cluster(key string) *Cluster {
	return find(a.Clusters, func(c *Cluster) bool { return c.ID == key || c.Name == key })
}

// ClusterSpec describes a new cluster.
type ClusterSpec struct {
	Name, Region, Kind string
	Version            model.Version
}

// Cluster is a control plane with its pools. Its Gate guards the Kubernetes API.
type Cluster struct {
	Gate
	ClusterSpec
	Account *Account
	// ID is a UUID, from which each cloud derives its own form of id.
	ID     string
	Pools  []*Pool
	Addons []*Addon
	// Address is where the Kubernetes API is served, and Token logs in to it.
	Address, Token string
	// Operations holds those of the control plane and of its pools, oldest first.
	Operations []*Operation
	// ForbidWrites makes the Kubernetes API refuse every write.
	ForbidWrites bool
	// ForbidsNodePools makes it refuse patches of NodePools alone.
	ForbidsNodePools bool
	DeprecatedAPIs   []DeprecatedAPI
	ConfigMaps       map[string]*ConfigMap
	// Settings holds the cluster's other fields, as JSON by wire name.
	Settings map[string]string
	// Notes is for a cloud's simulator, which names the keys.
	Notes map[string]string

	failUpgrade bool
	revision    int
	forgotten   int
	changes     []NodeChange
}

// DeprecatedAPI is a use of an API that a later version removes.
type DeprecatedAPI struct {
	Group, Version, Resource string
	RemovedIn                model.Version
}

// ConfigMap is a ConfigMap in kube-system.
type ConfigMap struct {
	Revision                  int
	Labels, Annotations, Data map[string]string
}

// AddCluster returns a new cluster without pools.
func (a *Account) AddCluster(spec ClusterSpec) *Cluster {
	if spec.Region == "" {
		spec.Region = a.Traits.Region
	}
	c := &Cluster{Gate: Gate{World: a.World}, ClusterSpec: spec, Account: a, ConfigMaps: map[string]*ConfigMap{}, revision: 1}
	c.Settings, c.Notes = map[string]string{}, map[string]string{}
	maps.Copy(c.Settings, a.Traits.ClusterSettings)
	c.ID = UUID(a.World.random.Uint64())
	c.Token = "simulated-token-" + c.ID[:8]
	a.Clusters = append(a.Clusters, c)
	return c
}

// AddManagement gives the account a management cluster, which takes the account's Secret.
func (a *Account) AddManagement(name string) {
	a.Management = a.AddCluster(ClusterSpec{Name: name, Version: a.Traits.Versions[len(a.Traits.Versions)-1]})
	a.Management.Token, a.Clusters = a.Secret, a.Clusters[:len(a.Clusters)-1]
}

// Serves reports whether a request is for the account's own API, and not for a cluster's.
func (a *Account) Serves(request *http.Request) bool {
	path := request.URL.Path
	isNamespacesEvents := strings.Contains(path, "/namespaces/") && strings.HasSuffix(path, "/events")
	isCustom := strings.Contains(path, "cluster.x-k8s.io") || strings.Contains(path, "/secrets/") || isNamespacesEvents
	return strings.HasSuffix(a.Address, "//"+cmp.Or(request.URL.Host, request.Host)) && (a.Management == nil || isCustom)
}

// Records returns the cluster that keeps this one's records.
func (c *Cluster) Records() *Cluster { return cmp.Or(c.Account.Management, c) }

// WithSettings adds the cluster's other fields to a reply.
func (c *Cluster) WithSettings(fields Object) Object {
	for name, value := range c.Settings {
		fields[name] = json.RawMessage(value)
	}
	return fields
}

// Pool finds a pool by its id or name.
func (c *Cluster) Pool(key string) *Pool {
	return find(c.Pools, func(p *Pool) bool { return p.ID == key || p.Name == key })
}

// ManagedPools returns the pools that the cloud's API knows.
func (c *Cluster) ManagedPools() []*Pool {
	return slices.DeleteFunc(slices.Clone(c.Pools), func(p *Pool) bool { return p.Labels != nil })
}

// NextVersions returns what the control plane can move to: at most one minor on.
func (c *Cluster) NextVersions() []model.Version {
	return slices.DeleteFunc(slices.Clone(c.Account.Traits.Versions), func(v model.Version) bool {
		return v.Compare(c.Version) <= 0 || c.Version.MinorsBehind(v) > 1
	})
}

// NodeChange is one event of a watch on nodes.
type NodeChange struct {
	// Type is ADDED, MODIFIED or DELETED.
	Type string
	// Machine is a copy, as it was then.
	Machine Machine
}

// keptChanges is how far back a watch can start.
const keptChanges = 1000

// Revision is the cluster's latest resourceVersion.
func (c *Cluster) Revision() int { return c.revision }

// NextRevision returns a new resourceVersion.
func (c *Cluster) NextRevision() int {
	c.revision++
	return c.revision
}

// NodeChanges returns what happened after a revision, or false if that is forgotten.
func (c *Cluster) NodeChanges(after int) ([]NodeChange, bool) {
	first, _ := slices.BinarySearchFunc(c.changes, after+1, func(change NodeChange, revision int) int {
		return change.Machine.Revision - revision
	})
	return c.changes[first:], after >= c.forgotten
}

func (c *Cluster) recordChange(kind string, m *Machine) {
	m.Revision = c.NextRevision()
	if len(c.changes) == keptChanges {
		c.forgotten, c.changes = c.changes[0].Machine.Revision, c.changes[1:]
	}
	c.changes = append(c.changes, NodeChange{Type: kind, Machine: *m})
	c.World.wakeWatches()
	m.Pool.noteLows()
}

// UUID spreads a number over the shape of a UUID.
func UUID(n uint64) string {
	const golden = 0x9e3779b97f4a7c15
	high := n * golden
	low := (high ^ high>>29) * golden
	return fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x", high>>32, high>>16&0xffff, high&0xfff, low>>48&0xfff, low&(1<<48-1))
}

// Timestamp is t as most clouds write it.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func find[T any](items []*T, wanted func(*T) bool) *T {
	if i := slices.IndexFunc(items, wanted); i >= 0 {
		return items[i]
	}
	return nil
}

// AccessToken is what a login service gives for the account's Secret.
func (a *Account) AccessToken() string { return "simulated-access-" + a.Name }
