package upgrade_test

import (
	"fmt"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
)

func TestTheClusterKnowsOfAWriteBeforeItIsSent(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		var seen []record.LoggedWrite
		r.Account.SetHook(func(request sim.Request) sim.Fault {
			if request.Write && seen == nil {
				seen = r.sharedRecord().Log.Writes
			}
			return sim.Fault{}
		})
		_, err := r.runUpgrade(r.ctx(), nil)
		r.Must(err)
		if len(seen) != 1 || seen[0].Answer != record.AnswerUnknown || seen[0].Step != "freeze the pool" {
			r.T.Errorf("at the first write the cluster had %+v", seen)
		}
	})
}

func TestARunThatIsHandedOverHasOneLog(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		r.interruptIn(model.PhaseWatch, func() {})
		r.colleague().resume()
		var writes []string
		for _, write := range r.sharedRecord().Log.Writes {
			writes = append(writes, fmt.Sprint(write.Operator, " ", write.Answer))
		}
		want(r, "the writes", fmt.Sprint(writes), "[oncall@first accepted oncall@first accepted oncall@second accepted]")
	})
}

func TestScalesPushNoRunOutOfEarlier(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		r.upgrade()
		upgraded := r.sharedRecord()
		for n := range 25 {
			r.do(r.planRequest(upgrade.Request{Action: upgrade.ActionScale, Scale: upgrade.ScaleRequest{Max: model.Known(20 + n)}}))
		}
		last := r.sharedRecord()
		want(r, "the record's run", last.Run, upgraded.Run)
		want(r, "the runs kept", len(record.RunsOf(last)), record.RunsKept)
	})
}
