package upgrade_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

func (r *rig) deleteCopy(key string) { r.World.Do(func() { delete(r.Cluster.ConfigMaps, key) }) }

func (r *rig) hasCopy(key string) (found bool) {
	r.World.Do(func() { found = r.Cluster.ConfigMaps[key] != nil })
	return found
}

func (r *rig) clusterKey() string {
	return string(record.Subject{Cloud: r.pool.Cloud, Cluster: r.pool.Cluster}.Key())
}

func TestACopyThatIsDeletedDuringARollIsPutBack(t *testing.T) {
	run(t, "ionos", twoPools, func(r *rig) {
		checked := false
		r.on = func(event progress.Event) {
			if event.Phase != model.PhaseWatch || event.Done == 0 {
				return
			}
			r.on = nil
			r.World.BlockDrains(r.Pool, true)
			time.AfterFunc(time.Minute, func() {
				r.deleteCopy(r.key())
				r.deleteCopy(r.clusterKey())
				time.Sleep(3 * r.Refresh)
				checked = r.hasCopy(r.key()) && r.hasCopy(r.clusterKey())
				r.World.BlockDrains(r.Pool, false)
			})
		}
		r.do(r.planCluster(), nil)
		want(r, "both copies were back within three polls", checked, true)
		r.wantEvent(progress.EventNotice, "was deleted or changed")
	})
}

// withRecordsRefused returns an operator who may create the cluster's copy, and not update it.
func (r *rig) withRecordsRefused() *rig {
	return r.behindProxy(func(p passage) (*http.Response, error) {
		if p.writesRecord() && p.Method == http.MethodPut {
			const denied = `{"kind":"Status","apiVersion":"v1","status":"Failure","code":403,"message":"denied by policy"}`
			return p.answer(http.StatusForbidden, denied)
		}
		return p.forward()
	})
}

func TestARefusedCopyIsReportedAtOnceAndInTheResult(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		before := r.Truth()
		r = r.withRecordsRefused()
		r.once(model.PhaseWatch, func() { r.wantEvent(progress.EventNotice, "denied by policy", "the original bounds are 3..7") })
		r.wantLine(r.upgrade().Notes, "denied by policy", "3..7", "poolguard resume")
		r.wantUpgraded(r.Pool, before)

		r.colleague().do(r.colleague().planScale(upgrade.ScaleRequest{Max: model.Known(9)}), nil)
		want(r, "the copy is still open", r.sharedRecord().Open(), false)
	})
}

func TestAClusterRunReportsARefusedCopy(t *testing.T) {
	run(t, "ionos", twoPools, func(r *rig) {
		r = r.withRecordsRefused()
		r.wantLine(r.do(r.planCluster(), nil).Notes, "denied by policy", "resume --cluster")
	})
}

func TestAColleagueRestoresTheOriginalBoundsWithoutACurrentCopy(t *testing.T) {
	for loss, lose := range map[string]func(*rig){
		"refused": func(r *rig) { r.withRecordsRefused().interruptIn(model.PhaseWatch, func() {}) },
		"deleted": func(r *rig) {
			r.interruptIn(model.PhaseWatch, func() {})
			r.deleteCopy(r.key())
		},
	} {
		t.Run(loss, func(t *testing.T) {
			runOn(t, cloudtest.Clouds, func(r *rig) {
				before := r.Truth()
				lose(r)
				r.colleague().resume()
				r.wantUpgraded(r.Pool, before)
			})
		})
	}
}

func TestARecordThatWasDeletedAfterAThawByHandStaysDeleted(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		original := r.Truth().Bounds
		r.freeze()
		r.apply(original, model.Count{})
		r.deleteCopy(r.key())
		want(r, "saved bounds", *r.colleague().freeze().Saved, original)
	})
}
