package ibmsim

import (
	"net/http"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

func done() sim.Reply { return sim.Reply{Status: http.StatusNoContent} }

func updateMaster(r request, c *sim.Cluster) sim.Reply {
	next := c.NextVersions()
	i := slices.IndexFunc(next, r.body.Version.Matches)
	skew := 2
	if platform(c.Version) == "openshift" && c.Yes(OpenShiftSkewIsEnforced) {
		skew = 1
	}
	leftBehind := func(m *sim.Machine) bool { return m.Release.Version.MinorsBehind(next[i]) > skew }
	switch {
	case c.Upgrade().Running():
		return refuse(r.Call, http.StatusConflict, "The master is already being updated.")
	case i < 0:
		return refuse(r.Call, http.StatusBadRequest, "The master cannot be updated to this version.")
	case !r.body.Force && slices.ContainsFunc(workers(c), leftBehind):
		return refuse(r.Call, http.StatusBadRequest, "Workers would be too many minor versions behind the master.")
	}
	c.StartUpgrade(sim.Client, next[i])
	return done()
}

func resize(r request, c *sim.Cluster) sim.Reply {
	p := findPool(c, r.body.Workerpool)
	size, sent := r.body.Size.Get()
	switch {
	case p == nil || !sent:
		return refuse(r.Call, http.StatusBadRequest, "A worker pool and a size are required.")
	case p.AutoscalerOn():
		return refuse(r.Call, http.StatusBadRequest, "The worker pool cannot be resized while autoscaling is enabled.")
	}
	p.Change(sim.Client, "resizeWorkerPool", func() {
		p.SetEveryZone(size)
		p.CopiedSize, p.NoRefill = size, false
	})
	return sim.Reply{Status: http.StatusAccepted}
}

// onWorker takes any number of workers at once, and drains none of them properly.
func onWorker(r request, c *sim.Cluster, kind, id string, act func(*sim.Machine)) sim.Reply {
	all := workers(c)
	i := slices.IndexFunc(all, func(m *sim.Machine) bool { return m.ID == id })
	switch {
	case c.Kind != kind:
		return refuse(r.Call, http.StatusBadRequest, "This operation is not supported for the cluster's infrastructure provider.")
	case i < 0:
		return refuse(r.Call, http.StatusNotFound, "The specified worker could not be found.")
	case all[i].State == model.MachineLeaving, all[i].State == model.MachineStarting, c.Upgrade().Running():
		return refuse(r.Call, http.StatusConflict, "Another operation is in progress on the worker or its master.")
	}
	act(all[i])
	return done()
}

func replaceWorker(r request, c *sim.Cluster) sim.Reply {
	return onWorker(r, c, VPC, r.body.WorkerID, func(old *sim.Machine) {
		p := old.Pool
		p.Change(sim.Client, "replaceWorker", func() {
			old.Delete()
			if p.NoRefill {
				p.Zones[old.Zone].Desired--
				return
			}
			fresh := p.Launch(old.Zone)
			fresh.Doomed = p.TakeRollFailure()
			if !r.body.Update {
				fresh.Release = old.Release
			}
		})
	})
}

func updateWorker(r request, c *sim.Cluster) sim.Reply {
	if r.body.Action != "update" && r.body.Action != "reload" {
		return refuse(r.Call, http.StatusBadRequest, "The action is not valid.")
	}
	return onWorker(r, c, Classic, r.PathValue("worker"), func(m *sim.Machine) {
		m.Pool.Change(sim.Client, "updateWorker", func() {
			m.Doomed = m.Pool.TakeRollFailure()
			release := m.Release
			if r.body.Action == "update" {
				release = m.Pool.ReleaseOf(c.Version)
			}
			m.Reimage(release)
		})
	})
}
