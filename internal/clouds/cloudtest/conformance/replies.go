package conformance

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/transport"
)

var twoClusters = cloudtest.Spec{Clusters: 1, Pools: []sim.PoolSpec{{Name: "workers"}, {Name: "other", Sizes: []int{1}}}}

var replies = []scenario{
	{name: "a false reply to a read is never believed", test: falseReads, spec: twoClusters},
	{name: "an empty reply to a listing is not an empty account", test: falseListings},
	{name: "a false reply to a write is an unknown answer", test: falseWriteAnswers},
	{name: "a write sends back no partial object", test: partialObjects},
	{name: "only the API says that a pool is gone", test: deletedPool},
	{name: "a repeated page token ends a listing", test: repeatedTokens, spec: twoClusters},
	{name: "an echoed secret is not shown", test: echoedSecret},
	{name: "login advice is given once", test: loginAdvice},
}

// evidence is what the engine's decisions rest on.
func evidence(pool model.Pool) string {
	bounds, known := pool.Bounds()
	cluster := pool.Cluster
	text := fmt.Sprint(pool.ID, pool.Name, pool.Version, pool.State, pool.ZoneCount())
	text += fmt.Sprint(" sized ", pool.Desired, bounds.Set, bounds.Min, bounds.Max, known)
	text += fmt.Sprint(" in ", cluster.ID, cluster.Name, cluster.Version, cluster.State)
	for _, machine := range pool.Machines {
		text += fmt.Sprint(" ", machine.ID, machine.Version, machine.State)
	}
	return text
}

func falseReads(t *trial) {
	pools, err := t.Client.Pools(t.context())
	t.Must(err)
	other := pools[slices.IndexFunc(pools, func(p model.Pool) bool { return p.Cluster.Name != "prod" && p.Name == "other" })]
	spoiler := newSpoiler(t)
	truth := evidence(t.Read())
	own := spoiler.record(func() { t.Read() })
	foreign := spoiler.record(func() {
		_, err := t.Client.ReadPool(t.context(), other)
		t.Must(err)
	})
	for call, exchange := range own {
		another := falseReply{"another pool's reply", http.StatusOK, foreign[call].Reply}
		for _, reply := range slices.Concat(emptyReplies, withoutEachField(exchange.Reply), []falseReply{another}) {
			spoiler.once(call, reply)
			pool, err := t.Client.ReadPool(t.context(), t.Known())
			meansOff := slices.Contains(t.Wire.OmittedWhenOff, strings.TrimPrefix(reply.name, "no "))
			switch {
			case transport.ClassOf(err) == transport.Unavailable, meansOff:
			case err != nil:
				t.T.Errorf("%s with %s: got %v of class %q", call, reply.name, err, transport.ClassOf(err))
			case evidence(pool) != truth && !pool.State.InFlight():
				t.T.Errorf("%s with %s:\n got %s\nwant %s", call, reply.name, evidence(pool), truth)
			}
		}
	}
}

func falseListings(t *trial) {
	spoiler := newSpoiler(t)
	truth := t.Listed()
	for call := range spoiler.record(func() { t.Listed() }) {
		for _, reply := range emptyReplies {
			spoiler.once(call, reply)
			pools, err := t.Client.Pools(t.context())
			if err == nil && len(pools) == 0 && reply.name != t.Wire.EmptyList {
				t.T.Errorf("%s with %s: no pool and no error", call, reply.name)
			}
			for _, pool := range pools {
				equal(t, call+" with "+reply.name+": desired", cmp.Or(pool.Desired, truth.Desired), truth.Desired)
				equal(t, call+" with "+reply.name+": live", cmp.Or(pool.Live, truth.Live), truth.Live)
				equal(t, call+" with "+reply.name+": version", cmp.Or(pool.Version, truth.Version), truth.Version)
			}
		}
	}
}

func falseWriteAnswers(t *trial) {
	var answer falseReply
	t.Account.SetHook(func(r sim.Request) sim.Fault {
		if r.Write && r.Call != "applyRBACAndGetKubeconfig" {
			return sim.Fault{Status: http.StatusTeapot}
		}
		return sim.Fault{}
	})
	t.Intercept(func(exchange *cloudtest.Exchange) {
		if exchange.Status == http.StatusTeapot {
			exchange.Status, exchange.Header, exchange.Reply = answer.status, http.Header{}, answer.body
		}
	})
	for _, answer = range emptyReplies {
		if answer.body == nil && t.Wire.WritesHaveNoReply {
			continue
		}
		writes := []model.Write{t.rollWrite(t.Read())}
		if t.Client.ControlPlanes != nil {
			writes = append(writes, cloudtest.UpgradeControlPlane(t.Next))
		}
		for _, write := range writes {
			equal(t, string(write.Kind)+" answered with "+answer.name, transport.ClassOf(t.Send(write)), transport.Unavailable)
		}
	}
}

func partialObjects(t *trial) {
	spoiler := newSpoiler(t)
	write := model.Write{Kind: model.WriteSize, Bounds: t.before.Bounds}
	pool := t.Read()
	send := func() { _ = t.Client.Send(t.context(), pool, write) }
	for call, exchange := range spoiler.record(send) {
		if exchange.Write {
			continue
		}
		for nth := range withoutEachField(exchange.Reply) {
			time.Sleep(time.Minute)
			spoiler.onceWithout(call, nth)
			send()
		}
	}
	equal(t, "the first write was applied", t.Writes() > 0 || pool.BoundsInCluster, true)
	equal(t, "bounds", t.Truth().Bounds, t.before.Bounds)
	t.wantHarmless()
}

func deletedPool(t *trial) {
	known := t.Known()
	t.World.Do(func() { t.Cluster.Pools = nil })
	_, err := t.Client.ReadPool(t.context(), known)
	t.WantError(err, transport.NotFound)
}

var pageToken = regexp.MustCompile(`(?i)nextToken|nextPageToken|nextLink|"continue"`)

func repeatedTokens(t *trial) {
	t.World.Do(func() { t.Account.PageSize = 1 })
	known := t.Known()
	var stuck cloudtest.Exchange
	paged, requests := map[string]cloudtest.Exchange{}, 0
	t.Intercept(func(exchange *cloudtest.Exchange) {
		if _, seen := paged[exchange.Call]; !seen && pageToken.Match(exchange.Reply) {
			paged[exchange.Call] = *exchange
		}
		if exchange.Call == stuck.Call {
			requests++
			exchange.Reply = stuck.Reply
		}
		if requests > 50 {
			exchange.Status = http.StatusTeapot
		}
	})
	readAll := func() {
		t.Reopen()
		_, _ = t.Client.Pools(t.context())
		_, _ = t.Client.ReadPool(t.context(), known)
	}
	readAll()
	for _, stuck = range maps.Clone(paged) {
		requests = 0
		readAll()
		equal(t, stuck.Call+" went round and round", requests > 50, false)
	}
}

func echoedSecret(t *trial) {
	t.Read()
	var secret string
	t.Intercept(func(exchange *cloudtest.Exchange) {
		_, secret, _ = strings.Cut(exchange.Request.Header.Get("Authorization"), " ")
		secret = cmp.Or(secret, t.Account.Secret)
		exchange.Reply = bytes.ReplaceAll(exchange.Reply, []byte("Bad Request"), []byte("cannot use "+secret))
	})
	t.Account.SetHook(func(r sim.Request) sim.Fault {
		if r.Call == "token" {
			return sim.Fault{}
		}
		return sim.Fault{Status: http.StatusBadRequest}
	})
	_, err := t.Client.ReadPool(t.context(), t.Known())
	t.WantError(err, transport.Rejected, "cannot use [redacted]")
	equal(t, "the error shows the secret", strings.Contains(err.Error(), secret), false)
}

func loginAdvice(t *trial) {
	t.Account.ExpireCredentials(true)
	login, text := t.Client.Login(), fmt.Sprint(t.ListError())
	equal(t, "times that the advice is in: "+text, strings.Count(text, login.Hint), 1)
	equal(t, "it tells a waiting run to start again", strings.Contains(text, "again"), false)
	equal(t, "a new variable reaches only a new process", login.NeedsRestart, len(t.Variables) > 0)
}
