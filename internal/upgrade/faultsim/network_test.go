package faultsim

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
)

// exchange is one request on its way.
type exchange struct {
	sim.Request
	from            *process
	toCloud, toTwin bool
	request         *http.Request
	// key tells one request from another, and body is what was sent.
	key  string
	body []byte

	mishap mishap
	// sent is what was true when the request left its process.
	sent departure
	// repeat means that this delivery is the gateway's second.
	repeat bool
	// forced, if set, is the fault of a delivery that follows the first.
	forced *sim.Fault
}

// answer is what is known of the last reply to a read.
type answer struct {
	trueAt time.Time
	stale  bool
}

// sizeCalls are the reads that tell a pool's desired size.
var sizeCalls = []string{
	"K8sNodepoolsFindById", "DescribeAutoScalingGroups", "instanceGroupManagers.get", "getWorkerPool", "ManagedClusters_Get",
	"get machinedeployment",
}

var (
	keyPattern        = regexp.MustCompile(`poolguard-(rollout-)?[0-9a-f]{20}`)
	providerIDPattern = regexp.MustCompile(`"providerID":"[^"]*",?`)
)

// recordKey is the record or Lease that a write to the cluster names, if any.
func (x *exchange) recordKey() record.Key {
	if x.toCloud || !x.Write {
		return ""
	}
	return record.Key(keyPattern.Find(x.body))
}

func (x *exchange) ofLease() bool { return strings.HasSuffix(x.Call, " lease") }

// isLogin is true of IBM's kubeconfig call too, which counts as a write.
func isLogin(path string) bool {
	return strings.HasSuffix(path, "/token") || strings.HasSuffix(path, "Kubeconfig")
}

func (x *exchange) changesPool() bool {
	return x.Write && !isLogin(x.Path) && (x.toCloud || x.Call == "patch nodepool" || (x.Call == "update configmap" && x.recordKey() == ""))
}

// outcome is what a client gets for its request.
type outcome struct {
	status int
	header http.Header
	body   []byte
	err    error
}

func (p *process) RoundTrip(request *http.Request) (*http.Response, error) {
	x := p.newExchange(request)
	// Clients log in under a mutex, and the fake clock stands still while anyone waits for one.
	login := isLogin(request.URL.Path)
	if !login {
		p.takeTime(x.identity(), 20*time.Millisecond)
	}
	var got outcome
	var later <-chan outcome
	paused := false
	p.w.locked(func() {
		got, later = p.w.serve(x)
		paused = !login && x.Call != "" && x.toCloud && p.mayPause()
	})
	if later != nil {
		select {
		case got = <-later:
		case <-request.Context().Done():
			got.err = request.Context().Err()
		}
	}
	if paused || later != nil {
		p.takeTime("waking", time.Millisecond)
	}
	if got.err != nil {
		return nil, got.err
	}
	return &http.Response{
		StatusCode: got.status, Status: http.StatusText(got.status), Header: got.header, Request: request,
		Body: io.NopCloser(bytes.NewReader(got.body)), ContentLength: int64(len(got.body)),
	}, nil
}

// identity tells apart the requests that a process sends at one instant. It leaves out what may hold a random id.
func (x *exchange) identity() string {
	request := x.request
	switch {
	case !x.from.w.isRollout:
		return request.Method + request.URL.Path
	case bytes.Contains(x.body, []byte("Action=")):
		return request.URL.Host + x.key
	}
	return request.Method + request.URL.Host + request.URL.RequestURI()
}

func (p *process) newExchange(request *http.Request) *exchange {
	x := &exchange{from: p, toCloud: p.w.Account.Serves(request), request: request.Clone(request.Context())}
	if request.Body != nil {
		x.body, _ = io.ReadAll(request.Body)
	}
	x.key = request.URL.RequestURI() + string(x.body)
	x.toTwin = p.wrongContext && strings.HasSuffix(p.w.Cluster.Address, "//"+request.URL.Host)
	if x.toTwin {
		x.request.URL.Host = strings.TrimPrefix(p.w.twin.Address, "https://")
		x.request.Header.Set("Authorization", "Bearer "+p.w.twin.Token)
		x.key = "twin " + x.key
	}
	return x
}

// serve returns the outcome of a request or, if that comes later, where to wait for it.
func (w *world) serve(x *exchange) (outcome, <-chan outcome) {
	p := x.from
	switch {
	case p.dead:
		return outcome{err: errDead}, nil
	case x.request.Context().Err() != nil:
		return outcome{err: x.request.Context().Err()}, nil
	case !x.toCloud && time.Now().Before(p.cutOffUntil):
		w.judge.disturb()
		return outcome{err: io.ErrUnexpectedEOF}, nil
	}
	got := w.deliver(x)
	if x.Call == "" || got.status == http.StatusUnauthorized || x.mishap != (mishap{}) {
		w.judge.disturb()
	}
	var later <-chan outcome
	switch x.mishap.effect {
	case appliedTwice:
		x.repeat, x.forced = true, &sim.Fault{}
		got = w.deliver(x)
	case appliedLate:
		later = w.deliverLate(x)
	}
	if p.dead || (x.Write && !isLogin(x.Path) && p.crashes("after a write")) {
		return outcome{err: errDead}, nil
	}
	if later != nil && x.mishap.reply.needsTruth() {
		return outcome{}, later
	}
	return w.reply(x, got), nil
}

// deliver hands the request to the simulator once.
func (w *world) deliver(x *exchange) outcome {
	request := x.request.Clone(context.Background())
	request.Body = io.NopCloser(bytes.NewReader(x.body))
	w.serving = x
	var got outcome
	response, err := w.Env.Base.RoundTrip(request)
	if err == nil {
		got.status, got.header = response.StatusCode, response.Header
		got.body, err = io.ReadAll(response.Body)
		_ = response.Body.Close()
	}
	got.err = err
	w.log("%s: %s -> %d", x.from.name, x.Call, got.status)
	if x.Write {
		w.judge.wrote(x, got.status)
	}
	if w.noProviderID && x.Call == "list nodes" && !x.from.wrongContext {
		got.body = bytes.ReplaceAll(providerIDPattern.ReplaceAll(got.body, nil), []byte(",}"), []byte("}"))
	}
	return got
}

// deliverLate applies a write within two polls, whatever has become of its process.
func (w *world) deliverLate(x *exchange) <-chan outcome {
	delay, later := w.dice.between(100*time.Millisecond, 2*refresh), make(chan outcome, 1)
	w.running.Go(func() {
		time.Sleep(delay)
		w.locked(func() {
			w.log("** the late %s arrives", x.Call)
			x.forced = &sim.Fault{}
			w.judge.disturb()
			got := w.deliver(x)
			if x.mishap.reply.needsTruth() {
				later <- w.reply(x, got)
			}
		})
	})
	return later
}

// decide is the hook of every API. It runs within deliver.
func (w *world) decide(request sim.Request) sim.Fault {
	x := w.serving
	x.Request = request
	if x.forced == nil {
		w.drawMishap(x)
		x.sent = w.judge.departure(x)
	}
	if x.Write {
		w.judge.catchUp(nil)
		w.judge.noteUndrained(x)
	}
	switch {
	case x.forced != nil:
		return *x.forced
	case x.mishap.effect == notApplied, x.mishap.effect == appliedLate:
		return x.mishap.refusal()
	}
	return sim.Fault{Stale: x.mishap.reply == staleReply}
}

// noteAnswer remembers when a read's reply was true.
func (w *world) noteAnswer(x *exchange) {
	given := answer{trueAt: time.Now()}
	if x.mishap.reply == staleReply {
		given = answer{trueAt: w.answers[x.key].trueAt, stale: true}
	}
	w.answers[x.key] = given
	if slices.Contains(sizeCalls, x.Call) {
		x.from.sizeReads[x.key] = given.trueAt
	}
}
