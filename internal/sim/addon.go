package sim

import "github.com/poolguard/poolguard/internal/model"

// AddonRelease is one version of an add-on, as its cloud lists it.
type AddonRelease struct {
	Version string
	// Supports are minor versions of Kubernetes, and DefaultFor those on which the cloud installs it.
	Supports, DefaultFor []model.Version
}

// Addon is one that the cloud manages in a cluster.
type Addon struct {
	Name, Version string
	// Configuration, Role and Associations are what its owners have set. Edited means that they have changed it in the cluster too.
	Configuration, Role string
	Associations        []string
	Edited              bool
	// FailsNext is why the next update fails, and Unhealthy an issue that it has, if so.
	FailsNext, Unhealthy string
	// Operation is the newest update.
	Operation *Operation
}

// Addon finds an add-on by its name.
func (c *Cluster) Addon(name string) *Addon {
	return find(c.Addons, func(a *Addon) bool { return a.Name == name })
}

// StartAddonUpdate begins to move an add-on to a version.
func (c *Cluster) StartAddonUpdate(a *Addon, version string) *Operation {
	o := c.start(AddonUpdate, nil, Release{Image: version})
	o.Addon, a.Operation = a, o
	c.World.ledger = append(c.World.ledger, Entry{At: c.Now(), By: Client, Call: "update-addon", Cluster: c, Addon: a})
	c.After(2*c.World.Pace.Operation, func() {
		o.Done = true
		o.Failure, a.FailsNext = a.FailsNext, ""
		if o.Failure == "" {
			a.Version = version
		}
	})
	return o
}
