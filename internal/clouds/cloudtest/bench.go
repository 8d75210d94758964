package cloudtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

// waitTimeout is how long, on the fake clock, a test waits for anything.
const waitTimeout = 3 * time.Hour

// Bench is a fixture and a client inside a test. Its methods end the test when
// a step that should work does not.
type Bench struct {
	*Fixture
	Client *Client
	T      *testing.T

	known model.Pool
}

// Run runs a test on a fake clock, in a new world.
func Run(t *testing.T, cloud string, spec Spec, test func(*Bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := &Bench{Fixture: New(cloud, spec), T: t}
		b.Reopen()
		test(b)
	})
}

// BothWays runs a test once for each answer to an open question.
func BothWays(t *testing.T, cloud string, spec Spec, question sim.Question, test func(b *Bench, yes bool)) {
	t.Helper()
	for _, yes := range []bool{false, true} {
		t.Run(fmt.Sprint("answer=", yes), func(t *testing.T) {
			Run(t, cloud, spec, func(b *Bench) {
				b.World.Answer(question, yes)
				test(b, yes)
			})
		})
	}
}

// Roll is the write that has the cloud roll a pool to a version.
func Roll(to model.Version) model.Write {
	return model.Write{Kind: model.WriteRoll, Target: model.Target{Version: to}}
}

// UpgradeControlPlane is the write that moves a control plane to a version.
func UpgradeControlPlane(to model.Version) model.Write {
	return model.Write{Kind: model.WriteControlPlane, Target: model.Target{Version: to}}
}

// Must ends the test on an error.
func (b *Bench) Must(err error) {
	b.T.Helper()
	if err != nil {
		b.T.Fatal(err)
	}
}

// Reopen replaces the client, after a change of Source or Env.
func (b *Bench) Reopen() {
	b.T.Helper()
	client, err := b.Open()
	b.Must(err)
	b.Client = client
}

// Listed returns the first pool as a listing shows it.
func (b *Bench) Listed() model.Pool {
	b.T.Helper()
	pool, err := b.Client.Find(b.T.Context(), b.Pool.Name)
	b.Must(err)
	return pool
}

// ListError returns what a listing fails with, or nil.
func (b *Bench) ListError() error {
	_, err := b.Client.Pools(b.T.Context())
	return err
}

// Known returns as little of the first pool as a record keeps.
func (b *Bench) Known() model.Pool {
	b.T.Helper()
	if b.known.ID == "" {
		p := b.Listed()
		c := p.Cluster
		cluster := model.Cluster{ID: c.ID, Name: c.Name, Region: c.Region, Project: c.Project, Kind: c.Kind, Management: c.Management}
		b.known = model.Pool{ID: p.ID, Name: p.Name, Source: p.Source, Cloud: p.Cloud, Ref: p.Ref, Cluster: cluster}
	}
	return b.known
}

// Read reads the first pool again.
func (b *Bench) Read() model.Pool {
	b.T.Helper()
	pool, err := b.Client.ReadPool(b.T.Context(), b.Known())
	b.Must(err)
	return pool
}

// Send reads the first pool and sends one write.
func (b *Bench) Send(write model.Write) error {
	b.T.Helper()
	if write.Token == "" {
		write.Token = sim.UUID(uint64(b.Writes() + 1))
	}
	return b.Client.Send(b.T.Context(), b.Read(), write)
}

// Apply sends a write and returns the pool once it is at rest again.
func (b *Bench) Apply(write model.Write) model.Pool {
	b.T.Helper()
	b.Must(b.Send(write))
	return b.Settled()
}

// Settled waits until the first pool has no operation in flight.
func (b *Bench) Settled() (pool model.Pool) {
	b.T.Helper()
	b.Eventually("the pool comes to rest", func() bool {
		pool = b.Read()
		return !pool.State.InFlight()
	})
	return pool
}

// Progress reads the first pool and says how far it is from target.
func (b *Bench) Progress(target model.Target) clouds.Progress {
	b.T.Helper()
	progress, err := b.Client.Progress(b.T.Context(), b.Read(), target)
	b.Must(err)
	return progress
}

// Set replaces one of the first pool's other fields with JSON.
func (b *Bench) Set(name, value string) { b.World.Do(func() { b.Pool.SetSetting(name, value) }) }

// SetOnCluster replaces one of the first cluster's other fields with JSON.
func (b *Bench) SetOnCluster(name, value string) {
	b.World.Do(func() { b.Cluster.Settings[name] = value })
}

// Eventually lets the fake clock run until done is true.
func (b *Bench) Eventually(what string, done func() bool) {
	b.T.Helper()
	for start := time.Now(); !done(); time.Sleep(max(time.Since(start)/20, 250*time.Millisecond)) {
		if time.Since(start) > waitTimeout {
			b.T.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Truth is the first pool as the simulator has it.
func (b *Bench) Truth() sim.Snapshot { return b.World.Snapshot(b.Pool) }

// Writes counts the writes that the simulator has applied for a client.
func (b *Bench) Writes() int { return len(b.World.Ledger(sim.Client)) }

// Refuse makes the cloud answer one call with an error status.
func (b *Bench) Refuse(call string, status int) {
	b.Account.SetHook(func(r sim.Request) sim.Fault {
		if r.Call == call {
			return sim.Fault{Status: status}
		}
		return sim.Fault{}
	})
}

// WindowsFile writes a file under a home folder of the test's own, with a byte
// order mark and CRLF line ends, and returns its path.
func (b *Bench) WindowsFile(name, text string) string {
	b.T.Helper()
	if _, err := os.Stat(b.Env.Home); err != nil {
		b.Env.Home = b.T.TempDir()
		b.Env.ConfigDir = filepath.Join(b.Env.Home, ".config")
	}
	path := filepath.Join(b.Env.Home, name)
	b.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	b.Must(os.WriteFile(path, []byte("\xef\xbb\xbf"+strings.ReplaceAll(text, "\n", "\r\n")), 0o600))
	return path
}
