package upgrade_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// sleepyDisk falls asleep once, right after it has journalled a pool's record.
type sleepyDisk struct {
	*store.Disk
	sleep func()
}

func (d *sleepyDisk) Append(r record.Record) error {
	err := d.Disk.Append(r)
	if sleep := d.sleep; sleep != nil && r.Pool != "" {
		d.sleep = nil
		sleep()
	}
	return err
}

// withOwnNetwork returns the first operator again, behind a switch that cuts only it off.
func (r *rig) withOwnNetwork() (*rig, *atomic.Bool) {
	cutOff := new(atomic.Bool)
	return r.behindProxy(func(p passage) (*http.Response, error) {
		if cutOff.Load() {
			return nil, io.ErrUnexpectedEOF
		}
		return p.forward()
	}), cutOff
}

func (r *rig) journal() *record.Record {
	last, err := r.disk.Last(record.Key(r.key()))
	r.Must(err)
	return last
}

func TestAnAbortEndsATurnThatTheClusterNeverHeardOf(t *testing.T) {
	run(t, "aks", twoPools, func(r *rig) {
		r, cutOff := r.withOwnNetwork()
		second, writes := r.colleague(), 0
		r.Local = &sleepyDisk{Disk: r.disk, sleep: func() {
			cutOff.Store(true)
			time.Sleep(store.LeaseLength + time.Second)
			second.do(second.planClusterAction(upgrade.ActionAbort))
			writes = r.Writes()
			cutOff.Store(false)
		}}
		_, err := r.try(r.planCluster())
		want(r, "taken over", errors.Is(err, store.ErrTakenOver), true)
		want(r, "writes", r.Writes(), writes)
		want(r, "the cluster's last word on the pool", r.sharedRecord().Outcome, record.Unchanged)

		r.do(r.planClusterAction(upgrade.ActionResume))
		want(r, "the pool's journal", r.journal().Outcome, record.Superseded)
	})
}

func TestNoPoolIsWrittenOnceTheClustersLeaseIsLost(t *testing.T) {
	run(t, "eks", twoPools, func(r *rig) {
		writes := 0
		r.once(model.PhaseFreeze, func() {
			writes = r.Writes()
			client, err := r.Clusters.Client(r.ctx(), r.pool.Cluster)
			r.Must(err)
			lease, err := client.Lease(r.ctx(), string(record.Subject{Cloud: r.pool.Cloud, Cluster: r.pool.Cluster}.Key()))
			r.Must(err)
			lease.Holder = "oncall@second elsewhere/1"
			r.Must(client.PutLease(r.ctx(), lease))
		})
		_, err := r.try(r.planCluster())
		want(r, "taken over", errors.Is(err, store.ErrTakenOver), true)
		want(r, "writes", r.Writes(), writes)
	})
}

func TestAClusterRunTellsTheClusterOfATurnsEndThatItMissed(t *testing.T) {
	run(t, "eks", twoPools, func(r *rig) {
		second, missed := r.Cluster.Pools[1], 0
		r.Cluster.SetHook(func(request sim.Request) sim.Fault {
			ofFirstPool := request.Call == "update configmap" && strings.HasSuffix(request.Path, r.key())
			if !ofFirstPool || r.journal().Open() || r.World.Snapshot(second).Versions[0].Matches(r.Next) {
				return sim.Fault{}
			}
			missed++
			return sim.Fault{Status: http.StatusServiceUnavailable}
		})
		r.do(r.planCluster(), nil)
		want(r, "the end was missed", missed > 0, true)
		want(r, "the cluster's last word on the pool", r.sharedRecord().Outcome, record.Upgraded)
	})
}
