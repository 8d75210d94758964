package sim

import (
	"sync"
	"time"
)

// Request is what a Hook is told of a request.
type Request struct {
	// Call is the API's own name for the operation.
	Call         string
	Method, Path string
	Write        bool
}

// Fault is what a Hook does to a request. The zero value serves it as usual.
type Fault struct {
	// Status, if set, is answered in the API's own error format, and nothing is applied.
	Status     int
	RetryAfter time.Duration
	// LoseReply applies the request and then drops the connection.
	LoseReply bool
	// Stale answers a read with the reply that it last got while a hook was set.
	Stale bool
	// Before and After run around the request, outside the world's lock.
	Before, After func()
}

// Hook decides the fate of each request. It may be called from several
// goroutines, and may use the world's controls.
type Hook func(Request) Fault

// Gate injects faults into one API, and counts its requests.
type Gate struct {
	World *World

	mu       sync.Mutex
	settings settings
	traffic  Traffic
	previous map[string]Reply
}

// settings are the faults that a gate is set to cause.
type settings struct {
	down, expired bool
	latency       time.Duration
	hook          Hook
}

// Traffic counts the requests that reached a gate, whatever became of them.
type Traffic struct{ Reads, Writes int }

func (g *Gate) locked(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f()
}

// SetOutage sets whether the API drops every connection.
func (g *Gate) SetOutage(down bool) {
	g.locked(func() { g.settings.down = down })
	g.World.Do(g.World.wakeWatches)
}

// ExpireCredentials sets whether the API refuses every login.
func (g *Gate) ExpireCredentials(expired bool) { g.locked(func() { g.settings.expired = expired }) }

// SetLatency delays every request.
func (g *Gate) SetLatency(d time.Duration) { g.locked(func() { g.settings.latency = d }) }

// SetHook installs a hook, or with nil removes it.
func (g *Gate) SetHook(hook Hook) { g.locked(func() { g.settings.hook = hook }) }

// Down reports whether there is an outage.
func (g *Gate) Down() (down bool) {
	g.locked(func() { down = g.settings.down })
	return down
}

// Traffic returns the requests so far.
func (g *Gate) Traffic() (traffic Traffic) {
	g.locked(func() { traffic = g.traffic })
	return traffic
}

func (g *Gate) admit(write bool) (now settings) {
	g.locked(func() {
		if write {
			g.traffic.Writes++
		} else {
			g.traffic.Reads++
		}
		now = g.settings
	})
	return now
}

// remember returns the earlier reply to the same read if stale is set and
// there is one. Otherwise it keeps and returns the fresh one.
func (g *Gate) remember(key string, fresh Reply, stale bool) Reply {
	g.mu.Lock()
	defer g.mu.Unlock()
	if old, seen := g.previous[key]; seen && stale {
		return old
	}
	if g.previous == nil {
		g.previous = map[string]Reply{}
	}
	g.previous[key] = fresh
	return fresh
}
