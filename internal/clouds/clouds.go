// Package clouds defines what a cloud implements. Every error that a method
// returns carries a transport.Class and a message fit for an operator.
package clouds

import (
	"context"
	"time"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
)

// Provider describes a cloud. Each has one line in providers.All.
type Provider struct {
	Cloud model.Cloud
	// Keys are the configuration keys that this cloud takes beside those of every source.
	Keys []string
	// Sample is an entry for the comments of a first configuration file.
	Sample string
	// Open builds a client. It sends no request and does not fail for want of
	// credentials: that is a LoggedOut error of each call, which looks for them
	// again, so that a login takes effect without a restart.
	Open func(config.Source, Env) (Source, error)
	// Detect returns the sources to use when there is no file: what the vendor's
	// own tool would use. With all set it returns every profile or project that
	// this machine knows, for `init`. It reads only files and the environment.
	Detect func(env Env, all bool) []config.Source
	// Roll says how a pool's nodes are replaced. It is pure, and gives the defaults for a pool that is known only from its nodes.
	Roll func(model.Pool) model.Roll
	// Checks are the ids of the preflight checks that this cloud adds.
	Checks []model.CheckID
}

// Source is the reading side of a cloud. It is safe for concurrent use.
type Source interface {
	// List hands over each cluster as soon as it is read, possibly from several
	// goroutines. An error means that clusters may be missing. The caller fills
	// in each pool's Source and Ref.
	List(ctx context.Context, yield func(Listing)) error
	// Access returns the cloud's own way into a cluster's Kubernetes API.
	Access(ctx context.Context, cluster model.Cluster) (Access, error)
	// Login says how an operator logs in again.
	Login() Login
}

// Lifecycles is implemented by a Source that knows what is to become of a cluster's version.
type Lifecycles interface {
	// Lifecycle takes a cluster as it was listed. With an error it still returns the parts that it could read.
	Lifecycle(ctx context.Context, cluster model.Cluster) (model.Lifecycle, error)
}

// Addons is implemented by a Source whose cloud manages add-ons that their users update.
// If one has CanUpdate set, the Writer takes model.WriteAddon, and Progress a target that names it.
type Addons interface {
	// Addons returns those of a cluster as it was read, by name. It fails with Denied if the login may not see them.
	Addons(ctx context.Context, cluster model.Cluster) ([]addon.Addon, error)
}

// ActivityLogs is implemented by a Source that remembers what it did to a pool.
type ActivityLogs interface {
	// ActivityLogs returns each list as far back as since, in any order, or with the reason why it cannot be read.
	ActivityLogs(ctx context.Context, pool model.Pool, since time.Time) []model.ActivityLog
}

// Histories is implemented by a Source that remembers the changes to a pool, but not why a launch failed. Only a timeline asks it.
type Histories interface {
	History(ctx context.Context, pool model.Pool, since time.Time) model.ActivityLog
}

// Autoscalers is implemented by a Source whose cloud sets the cluster autoscaler up itself.
type Autoscalers interface {
	AutoscalerConfig(ctx context.Context, cluster model.Cluster) (model.AutoscalerConfig, error)
}

// Listing is one cluster with its pools.
type Listing struct {
	Cluster model.Cluster
	Pools   []model.Pool
	// Err means that the cluster exists but its pools could not all be read.
	Err error
}

// Login is the vendor's way to renew credentials.
type Login struct {
	// Command runs without a shell. It is empty where no command can help.
	Command []string
	// Hint is one sentence for the operator. Every LoggedOut error has advice in it already.
	Hint string
	// NeedsRestart means that the credentials are in the environment, so that
	// new ones reach only a new process.
	NeedsRestart bool
}

// Access is an address, a CA and a token source.
type Access struct {
	Address string
	// CA is PEM. Empty means the system's roots.
	CA []byte
	// Token is called for every request, so it caches. With renew set the last
	// token was refused. It is nil where ClientCert and ClientKey (PEM) log in.
	Token                 func(ctx context.Context, renew bool) (string, error)
	ClientCert, ClientKey []byte
	// DeniedAdvice is added to a 403, where the address needs a permission beside RBAC.
	DeniedAdvice string
}

// ConfigMaps reads and writes ConfigMaps in kube-system.
type ConfigMaps interface {
	ConfigMap(ctx context.Context, cluster model.Cluster, name string) (ConfigMap, error)
	// SetConfigMapKey changes one key, and fails with Conflict if the ConfigMap
	// has changed since it was read.
	SetConfigMapKey(ctx context.Context, cluster model.Cluster, read ConfigMap, key, value string) error
}

// ConfigMap is a ConfigMap as it was read.
type ConfigMap struct {
	Name, ResourceVersion string
	Data, Annotations     map[string]string
}
