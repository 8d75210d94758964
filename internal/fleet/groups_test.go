package fleet

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
)

func TestTheAutoscalersStatusReachesAnAKSPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet := run(t, cloudtest.New("aks", cloudtest.Spec{}))
		time.Sleep(time.Minute)
		rows := fleet.latest.Load().Rows
		if len(rows) != 1 || len(rows[0].Autoscaler) != 1 {
			t.Errorf("got %d rows, the first with the groups %v", len(rows), rows[0].Autoscaler)
		}
	})
}
