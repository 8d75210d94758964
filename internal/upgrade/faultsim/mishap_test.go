package faultsim

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/poolguard/poolguard/internal/sim"
)

// mishap is what goes wrong with one request. Its effect and its reply are
// drawn independently. The zero value is a request that goes well.
type mishap struct {
	effect effect
	reply  reply
	// status and retryAfter go with errorStatus.
	status     int
	retryAfter time.Duration
}

type effect string

const (
	applied      effect = ""
	notApplied   effect = "not applied"
	appliedTwice effect = "applied twice"
	appliedLate  effect = "applied late"
)

type reply string

const (
	trueReply     reply = ""
	errorStatus   reply = "status"
	emptyObject   reply = "{}"
	emptyList     reply = "empty list"
	htmlPage      reply = "HTML"
	missingField  reply = "missing field"
	otherObject   reply = "another object's reply"
	repeatedToken reply = "repeated page token"
	cutConnection reply = "cut connection"
	staleReply    reply = "stale read"
)

var (
	errorStatuses = []int{400, 401, 403, 404, 409, 412, 422, 429, 500, 502, 503}
	falseReplies  = []reply{
		emptyObject, emptyList, htmlPage, missingField, missingField, missingField, otherObject, repeatedToken, cutConnection,
	}
)

// needsTruth reports whether a reply is made from the true one.
func (r reply) needsTruth() bool {
	return r == trueReply || r == missingField || r == emptyList || r == repeatedToken
}

// misleads reports whether a client could take the reply for the truth.
func (m mishap) misleads() bool {
	if m.reply == errorStatus {
		return m.status < http.StatusInternalServerError && m.status != http.StatusTooManyRequests
	}
	return m.reply != trueReply && m.reply != cutConnection
}

func (m mishap) refusal() sim.Fault {
	return sim.Fault{Status: cmp.Or(m.status, http.StatusServiceUnavailable), RetryAfter: m.retryAfter}
}

// subject is the same for a request and for its repeat.
func (x *exchange) subject() string {
	if x.Write {
		return x.Method + x.Path
	}
	return x.key
}

func (w *world) drawMishap(x *exchange) {
	if x.Write && !isLogin(x.Path) && x.from.crashes("before a write") {
		x.mishap = mishap{effect: notApplied, reply: cutConnection}
		return
	}
	if x.from.isBlindTo(x) {
		w.judge.disturb()
		x.mishap = mishap{effect: notApplied, reply: errorStatus, status: http.StatusForbidden}
		return
	}
	if x.changesPool() {
		w.mayRace()
	}
	if w.refusesRecords && x.recordKey() != "" && !x.ofLease() {
		w.judge.lostCopy[x.recordKey()] = true
		x.mishap = mishap{effect: notApplied, reply: errorStatus, status: http.StatusForbidden}
		return
	}
	drawn := w.drawAny(x)
	// A false reply never comes twice in a row, so a surprise can be confirmed by asking again.
	if drawn.misleads() && x.from.misled[x.subject()] {
		return
	}
	x.mishap = drawn
	for _, what := range []string{string(drawn.effect), string(drawn.reply)} {
		if what == string(errorStatus) {
			what = fmt.Sprint("status ", drawn.status)
		}
		if what != "" {
			w.happened(what)
		}
	}
}

func (w *world) drawAny(x *exchange) mishap {
	d, odds := w.dice, w.odds.badRead
	switch {
	case !w.stormy():
		return mishap{}
	case isLogin(x.Path):
		return w.drawForLogin()
	case x.changesPool():
		odds = w.odds.badPoolWrite
	case x.Write:
		odds = w.odds.badWrite
	}
	// Kubernetes answers a read of one object from etcd, so that is never stale.
	last, asked := w.answers[x.key]
	mayBeStale := !x.Write && (x.toCloud || x.Call == "list nodes") && asked && !last.stale
	switch {
	case d.chance(odds):
		return w.drawEffectAndReply(x)
	case d.chance(w.odds.refuse):
		return w.withRetryAfter(mishap{effect: notApplied, reply: errorStatus, status: oneOf(d, 429, 429, 429, 500, 502, 503)})
	case x.Write && d.chance(w.odds.loseReply):
		return mishap{reply: cutConnection}
	case mayBeStale && d.chance(w.odds.stale):
		return mishap{reply: staleReply}
	}
	return mishap{}
}

func (w *world) drawEffectAndReply(x *exchange) mishap {
	var drawn mishap
	d := w.dice
	if x.Write {
		drawn.effect = oneOf(d, applied, notApplied, appliedTwice, appliedLate)
	}
	switch {
	case x.Write && d.chance(0.2):
	case d.chance(0.45):
		drawn.reply, drawn.status = errorStatus, oneOf(d, errorStatuses...)
	default:
		drawn.reply = oneOf(d, falseReplies...)
	}
	if drawn.effect == notApplied && drawn.reply.needsTruth() {
		drawn.reply = emptyObject // a write that never ran has no true reply
	}
	return w.withRetryAfter(drawn)
}

// drawForLogin leaves out the replies that a client waits and retries on, which the fake clock cannot follow under a mutex.
func (w *world) drawForLogin() mishap {
	d := w.dice
	if !d.chance(w.odds.badRead) {
		return mishap{}
	}
	return oneOf(d, mishap{reply: errorStatus, status: oneOf(d, 400, 401, 403, 404)}, mishap{reply: emptyObject}, mishap{reply: htmlPage})
}

func (w *world) withRetryAfter(m mishap) mishap {
	if m.status == http.StatusTooManyRequests {
		m.retryAfter = oneOf(w.dice, 0, time.Second, 8*time.Second)
	}
	return m
}
