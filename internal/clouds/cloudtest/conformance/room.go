package conformance

import (
	"net/http"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

var room = []scenario{{name: "preflight compares the surge with the room that is left", test: surgeNeedsRoom}}

// roomCalls are the simulators' names of the calls that each check cannot do without.
var roomCalls = map[model.CheckID][]string{
	model.CheckSurgeQuota:     {"ContractsGet", "GetServiceQuota", "regions.get", "Usage_List"},
	model.CheckSurgeAddresses: {"DescribeSubnets", "subnetworks.get", "VirtualNetworks_ListUsage"},
}

func surgeNeedsRoom(t *trial) {
	target := model.Target{Version: t.To}
	leave := func(room sim.Room) {
		t.World.Do(func() { t.Account.Room = room })
		time.Sleep(time.Minute)
	}
	for id, exhausted := range map[model.CheckID]sim.Room{
		model.CheckSurgeQuota:     {CPUs: model.Known(sim.CPUsPerMachine - 1)},
		model.CheckSurgeAddresses: {Addresses: model.Known(0)},
	} {
		if !slices.Contains(t.Provider.Checks, id) {
			continue
		}
		leave(sim.Room{CPUs: model.Known(10 * sim.CPUsPerMachine), Addresses: model.Known(10)})
		t.WantCheck(t.Check(id, target), model.CheckPassed, "allows")
		withHeadroom := clouds.PoolUpgrade{Target: target, Hold: t.Read().CurrentSize() + 40}
		t.WantCheck(t.CheckUpgrade(id, withHeadroom), model.CheckFailed, "the roll needs")
		leave(exhausted)
		t.WantCheck(t.Check(id, target), model.CheckFailed, "free, and the roll needs")
		t.Account.SetHook(func(request sim.Request) sim.Fault {
			if slices.Contains(roomCalls[id], request.Call) {
				return sim.Fault{Status: http.StatusForbidden}
			}
			return sim.Fault{}
		})
		t.WantCheck(t.Check(id, target), model.CheckNotChecked)
		t.Account.SetHook(nil)
	}
}
