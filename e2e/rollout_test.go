//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/demo"
)

// webhook keeps each notice's event and ref.
type webhook struct {
	mu      sync.Mutex
	notices []string
}

func (h *webhook) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	var notice struct{ Text, Event, Ref string }
	_ = json.NewDecoder(request.Body).Decode(&notice)
	h.mu.Lock()
	defer h.mu.Unlock()
	if strings.Contains(notice.Text, notice.Ref) {
		h.notices = append(h.notices, strings.TrimSpace(notice.Event+" "+notice.Ref))
	}
}

func TestARolloutKilledInMidRollIsContinuedAndTellsTheTeam(t *testing.T) {
	t.Parallel()
	fleet, hook := startFleet(t, demo.Options{Speed: 20}), &webhook{}
	receiver := httptest.NewServer(hook)
	defer receiver.Close()
	writeFile(t, fleet.ConfigPath, readFile(t, fleet.ConfigPath)+"notify: [{urlEnv: HOOK}]\n")
	file := filepath.Join(t.TempDir(), "rollout.yaml")
	writeFile(t, file, `{name: test, to: 1.24.9, accept: [terraform-downscale], stages: [
  {name: first, pools: [ionos/prod/workers-0]}, {name: second, pools: [ionos/prod/workers-1], approval: true}]}`)
	env, args := append(fleet.Env(), "HOOK="+receiver.URL), []string{"rollout", "run", file, "--yes", "--refresh", "100ms"}
	pool := fleet.World.Pool("ionos", "prod", "workers-0")
	before := fleet.World.Snapshot(pool)

	k := newKiller(killPoint{nth: 2, after: true})
	pool.Cluster.Account.SetHook(func(request sim.Request) sim.Fault {
		if request.Write {
			return k.atWrite()
		}
		return sim.Fault{}
	})
	k.run(t, poolguard(t, fleet.Env(), args...), 3, false)
	mustSay(t, poolguard(t, env, args...), 4, "Resume the upgrade of ionos/prod/workers-0", "needs an approval")
	wantWholeUpgrade(t, fleet.World, pool, before, "1.24.9", 3)

	colleague := append(slices.Clone(env), "XDG_STATE_HOME="+t.TempDir())
	mustSay(t, poolguard(t, colleague, args...), 4, "needs an approval")
	mustSay(t, poolguard(t, colleague, append(args, "--approve", "second")...), 0, "Rollout test to 1.24.9: done")

	const first, second = " ionos/prod/workers-0", " ionos/prod/workers-1"
	want := []string{"started" + first, "ended" + first, "approval-needed", "started" + second, "ended" + second}
	hook.mu.Lock()
	defer hook.mu.Unlock()
	if got := fmt.Sprint(hook.notices); got != fmt.Sprint(want) {
		t.Errorf("the notices were %s, want %s", got, want)
	}
}
