package conformance

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

var faults = []scenario{
	{name: "429", test: func(t *trial) {
		failing(t, sim.Fault{Status: http.StatusTooManyRequests, RetryAfter: 20 * time.Second}, transport.Throttled)
	}},
	{name: "5xx", test: func(t *trial) { failing(t, sim.Fault{Status: http.StatusServiceUnavailable}, transport.Unavailable) }},
	{name: "a write to a busy pool is Busy", test: busyWrite},
	{name: "lost replies", test: lostReplies},
	{name: "expired credentials", test: func(t *trial) { pausing(t, t.Account.ExpireCredentials, transport.LoggedOut) }},
	{name: "an outage", test: func(t *trial) { pausing(t, t.Account.SetOutage, transport.Unavailable) }},
}

// rollWrite is the write that begins to replace nodes.
func (t *trial) rollWrite(pool model.Pool) model.Write {
	write := model.Write{Kind: model.WriteRoll, Target: model.Target{Version: t.To}}
	if t.Client.Capabilities(pool).ClientReplacesNodes {
		write.Kind, write.Machine = model.WriteReplace, pool.Machines[0].ID
	}
	return write
}

// failing checks the class of the error, that a write is sent once, and that an
// upgrade gets through when every other write and some reads meet the fault.
func failing(t *trial, fault sim.Fault, class transport.Class) {
	pool, sent := t.Read(), t.Account.Traffic().Writes
	t.Account.SetHook(func(r sim.Request) sim.Fault {
		if r.Write {
			return fault
		}
		return sim.Fault{}
	})
	err := t.Client.Send(t.context(), pool, t.rollWrite(pool))
	t.WantError(err, class)
	equal(t, "the wait that was asked for", transport.RetryAfterOf(err), fault.RetryAfter)
	equal(t, "times sent", t.Account.Traffic().Writes-sent, 1)

	t.Account.SetHook(func(sim.Request) sim.Fault { return fault })
	t.WantError(t.ListError(), class)
	t.Account.SetHook(nil)
	time.Sleep(time.Minute)

	var reads, writes atomic.Int32
	fault.RetryAfter = min(fault.RetryAfter, time.Second)
	t.watch = func(progress.Event) {
		t.Account.SetHook(func(r sim.Request) sim.Fault {
			if (r.Write && writes.Add(1)%2 == 1) || (!r.Write && reads.Add(1)%7 == 0) {
				return fault
			}
			return sim.Fault{}
		})
	}
	plainUpgrade(t)
	equal(t, "writes met the fault", writes.Load() > 1, true)
}

func busyWrite(t *trial) {
	pool := t.Read()
	t.World.Do(func() { t.Cluster.StartUpgrade(sim.Foreign, t.To) })
	err := t.Client.Send(t.context(), pool, t.rollWrite(pool))
	if transport.ClassOf(err) != transport.Conflict { // which also means: read again, then retry
		t.WantError(err, transport.Busy)
	}
	equal(t, "writes", t.Writes(), 0)
}

func lostReplies(t *trial) {
	t.Read()
	t.Account.SetHook(func(r sim.Request) sim.Fault { return sim.Fault{LoseReply: r.Write} })
	plainUpgrade(t)
	rolls := 0
	for _, entry := range t.World.Ledger(sim.Client) {
		if entry.Before.Bounds == entry.After.Bounds {
			rolls++
		}
	}
	want := 1
	if t.Client.Capabilities(t.Read()).ClientReplacesNodes {
		want = t.before.Desired()
	}
	equal(t, "writes that replace nodes", rolls, want)
}

// pausing checks that the trouble has its class and passes without a restart,
// and that an upgrade sits it out.
func pausing(t *trial, trouble func(bool), class transport.Class) {
	t.Read()
	trouble(true)
	t.WantError(t.ListError(), class)
	if class == transport.LoggedOut {
		t.WantError(t.ListError(), class, t.Client.Login().Hint)
	}
	trouble(false)
	t.Must(t.ListError())

	length := 5 * time.Minute
	if class == transport.LoggedOut && t.Client.Login().NeedsRestart {
		length = 45 * time.Second // after a minute the run stops, since such a login cannot be renewed
	}
	begun, paused := false, false
	t.watch = func(event progress.Event) {
		paused = paused || event.Kind == progress.EventPaused
		if event.Phase == model.PhaseWatch && !begun {
			begun = true
			trouble(true)
			time.AfterFunc(length, func() { trouble(false) })
		}
	}
	plainUpgrade(t)
	equal(t, "it paused", paused, true)
}
