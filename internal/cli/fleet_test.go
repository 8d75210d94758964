package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/demo"
)

// waitTimeout is how long a script waits for a condition, on a machine that may be very busy.
const waitTimeout = 2 * time.Minute

type worldKey struct{}

func startFleet(env *testscript.Env) error {
	fleet, err := demo.Start(demo.Options{Dir: filepath.Join(env.WorkDir, "demo"), Speed: 20})
	if err != nil {
		return err
	}
	env.Defer(func() { _ = fleet.Close() })
	env.Vars = append(env.Vars, fleet.Env()...)
	env.Values[worldKey{}] = fleet.World
	return nil
}

// world outage|logout|cluster-outage SOURCE makes a source misbehave; with ! it recovers.
// world untouched checks that no write has reached any simulated API.
func world(ts *testscript.TestScript, negated bool, args []string) {
	accounts := ts.Value(worldKey{}).(*sim.World).Accounts()
	if args[0] == "untouched" {
		for _, account := range accounts {
			writes := account.Traffic().Writes
			for _, cluster := range account.Clusters {
				writes += cluster.Traffic().Writes
			}
			if writes > 0 {
				ts.Fatalf("%s was sent %d writes", account.Name, writes)
			}
		}
		return
	}
	account := accounts[slices.IndexFunc(accounts, func(a *sim.Account) bool { return a.Name == args[1] })]
	map[string]func(bool){
		"outage": account.SetOutage, "logout": account.ExpireCredentials, "cluster-outage": account.Clusters[0].SetOutage,
	}[args[0]](!negated)
}

// pool REF VERB [ARG] plays the rest of the world on one pool, or with `is`
// waits until the simulator shows it as "SIZE BOUNDS VERSION".
func pool(ts *testscript.TestScript, negated bool, args []string) {
	w := ts.Value(worldKey{}).(*sim.World)
	names := strings.Split(args[0], "/")
	p, argument := w.Pool(names[0], names[1], names[2]), strings.Join(args[2:], " ")
	n, _ := strconv.Atoi(argument)
	var last string
	tries := map[string]func() bool{
		"is": func() bool {
			s := w.Snapshot(p)
			oldest := cmp.Or(cmp.Or(s.Versions...), s.Release.Version)
			last = fmt.Sprintf("%d %s %s", s.Desired(), s.Bounds, oldest.Short())
			return last == argument && !s.Busy
		},
		"foreign-roll": func() bool { return w.ForeignRoll(p, model.Version(argument)) },
		"delete": func() bool {
			w.Do(func() {
				p.Cluster.Pools = slices.DeleteFunc(p.Cluster.Pools, func(other *sim.Pool) bool { return other == p })
			})
			return true
		},
		"stock-out": func() bool {
			w.Do(func() {
				p.StockOut = argument
				p.Change(sim.Foreign, "grow", func() { p.SetDesired(p.Desired() + 1) })
			})
			return true
		},
		"demand":       func() bool { w.SetDemand(p, n); return true },
		"fail-roll":    func() bool { w.FailRoll(p, n); return true },
		"block-drains": func() bool { w.BlockDrains(p, !negated); return true },
	}
	for deadline := time.Now().Add(waitTimeout); !tries[args[1]](); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("gave up; the simulator shows %q", last)
		}
	}
}

// await FILE TEXT waits until a command in the background has written the text.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(waitTimeout); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if text, _ := os.ReadFile(ts.MkAbs(args[0])); strings.Contains(string(text), args[1]) {
			return
		}
	}
	ts.Fatalf("%s never got %q", args[0], args[1])
}
