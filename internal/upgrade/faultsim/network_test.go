package faultsim

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
)

// exchange is the request that is being served.
type exchange struct {
	sim.Request
	from    *process
	toCloud bool
	// key tells one read from another, and body is what was sent.
	key   string
	body  []byte
	fault sim.Fault
	// replyLost is done here and not by the simulator, since the judge needs the reply.
	replyLost bool
}

// answer is what is known of the last reply to a read.
type answer struct {
	trueAt time.Time
	stale  bool
}

// sizeCalls are the reads that tell a pool's desired size.
var sizeCalls = []string{"K8sNodepoolsFindById", "DescribeAutoScalingGroups", "instanceGroupManagers.get", "getWorkerPool", "ManagedClusters_Get"}

var keyPattern = regexp.MustCompile(`poolguard-[0-9a-f]{20}`)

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
	return x.Write && !isLogin(x.Path) && (x.toCloud || (x.Call == "update configmap" && x.recordKey() == ""))
}

func (p *process) RoundTrip(request *http.Request) (response *http.Response, err error) {
	x := &exchange{from: p, toCloud: request.URL.Host == p.w.cloudHost}
	if request.Body != nil {
		x.body, _ = io.ReadAll(request.Body)
		request = request.Clone(request.Context())
		request.Body = io.NopCloser(bytes.NewReader(x.body))
	}
	x.key = request.URL.RequestURI() + string(x.body)
	// Clients log in under a mutex, and the fake clock stands still while anyone waits for one.
	login := isLogin(request.URL.Path)
	if !login {
		p.takeTime(request.Method+request.URL.Path, 20*time.Millisecond)
	}
	paused := false
	p.w.locked(func() {
		response, err = p.w.serve(x, request) //nolint:bodyclose // the client closes it
		paused = !login && x.Call != "" && x.toCloud && p.mayPause()
	})
	if paused {
		p.takeTime("waking", time.Millisecond)
	}
	return response, err
}

func (w *world) serve(x *exchange, request *http.Request) (*http.Response, error) {
	p := x.from
	switch {
	case p.dead:
		return nil, errDead
	case request.Context().Err() != nil:
		return nil, request.Context().Err()
	case !x.toCloud && time.Now().Before(p.cutOffUntil):
		return nil, io.ErrUnexpectedEOF
	}
	w.serving = x
	response, err := w.Env.Base.RoundTrip(request)
	status := 0
	if err == nil {
		status = response.StatusCode
	}
	if x.Call == "" || status == http.StatusUnauthorized || x.fault.Status != 0 || x.replyLost || x.fault.Stale {
		w.judge.disturb()
	}
	w.log("%s: %s -> %d", p.name, x.Call, status)
	if x.Write {
		w.judge.wrote(x, status)
	} else if status == http.StatusOK {
		w.noteAnswer(x)
	}
	if p.dead || (x.Write && !isLogin(x.Path) && p.crashes("after a write")) {
		return nil, errDead
	}
	if x.replyLost {
		return nil, io.ErrUnexpectedEOF
	}
	return response, err
}

func (w *world) noteAnswer(x *exchange) {
	given := answer{trueAt: time.Now()}
	if x.fault.Stale {
		given = answer{trueAt: w.answers[x.key].trueAt, stale: true}
	}
	w.answers[x.key] = given
	if slices.Contains(sizeCalls, x.Call) {
		x.from.sizeReads[x.key] = given.trueAt
	}
}

// decide is the hook of both APIs. It runs within serve.
func (w *world) decide(request sim.Request) sim.Fault {
	x := w.serving
	x.Request = request
	if !isLogin(request.Path) {
		x.fault = w.drawFault(x)
	}
	if x.Write {
		w.judge.catchUp(nil)
	}
	return x.fault
}

func (w *world) drawFault(x *exchange) sim.Fault {
	if x.Write && x.from.crashes("before a write") {
		return sim.Fault{Status: http.StatusServiceUnavailable}
	}
	if x.changesPool() {
		w.mayRace()
	}
	// Kubernetes answers a read of one object from etcd, so that is never stale.
	last, asked := w.answers[x.key]
	mayBeStale := !x.Write && (x.toCloud || x.Call == "list nodes") && asked && !last.stale
	switch {
	case w.strikes("429", w.odds.refuse/2):
		return sim.Fault{Status: http.StatusTooManyRequests, RetryAfter: oneOf(w.dice, 0, time.Second, 8*time.Second)}
	case w.strikes("5xx", w.odds.refuse/2):
		return sim.Fault{Status: oneOf(w.dice, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable)}
	case x.Write && w.strikes("lost reply", w.odds.loseReply):
		x.replyLost = true
	case mayBeStale && w.strikes("stale read", w.odds.stale):
		return sim.Fault{Stale: true}
	}
	return sim.Fault{}
}
