// Package notify posts notices to webhooks. A receiver that is slow or down never holds up the sender.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	queueLength = 1000
	postTimeout = 10 * time.Second
	attempts    = 3
	retryPause  = time.Second
)

// message is a notice as it is posted. Slack reads Text and the three fields after it, and ignores the rest.
type message struct {
	Schema      int    `json:"schema"`
	Text        string `json:"text"`
	Markdown    bool   `json:"mrkdwn"`
	Parse       string `json:"parse"`
	UnfurlLinks bool   `json:"unfurl_links"`
	model.Notice
}

// inert keeps a name or a reason from becoming markup, a link or a mention. U+200B has no width.
var inert = strings.NewReplacer(
	"&", "&amp;", "<", "&lt;", ">", "&gt;",
	"@", "@\u200b", "://", ":\u200b//", "www.", "www\u200b.", "](", "]\u200b(",
)

// Notifier posts to each of its receivers in order. A nil Notifier sends nothing.
type Notifier struct {
	client    *http.Client
	receivers []*receiver
}

type receiver struct {
	// variable names the receiver, since its URL is a secret.
	variable, url string

	mu    sync.Mutex
	queue []*post
	// idle is nil while nothing is being sent, and else is closed when the queue is empty.
	idle    chan struct{}
	problem string
}

// post is a notice on its way to one receiver.
type post struct {
	body []byte
	// taken gets whether the receiver took it.
	taken chan bool
}

// New reads each URL from its environment variable. It returns a warning for each that holds none.
func New(variables []string, getenv func(string) string) (notifier *Notifier, warnings []string) {
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	notifier = &Notifier{client: &http.Client{Timeout: postTimeout, CheckRedirect: noRedirects}}
	for _, variable := range variables {
		address := strings.TrimSpace(getenv(variable))
		parsed, err := url.Parse(address)
		if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
			warnings = append(warnings, "no notice is sent to $"+variable+"; set it to a URL that starts with https:// or http://")
			continue
		}
		notifier.receivers = append(notifier.receivers, &receiver{variable: variable, url: address})
	}
	return notifier, warnings
}

// Send queues a notice, and returns at once.
func (n *Notifier) Send(notice model.Notice) { n.enqueue(notice) }

// Deliver sends a notice, and reports whether there is a receiver and each one took it.
func (n *Notifier) Deliver(ctx context.Context, notice model.Notice) bool {
	posts := n.enqueue(notice)
	for _, sent := range posts {
		select {
		case <-ctx.Done():
			return false
		case taken := <-sent.taken:
			if !taken {
				return false
			}
		}
	}
	return len(posts) > 0
}

func (n *Notifier) enqueue(notice model.Notice) (posts []*post) {
	if n == nil {
		return nil
	}
	text := inert.Replace(model.Printable(notice.Sentence()))
	body, _ := json.Marshal(message{Schema: 1, Text: text, Parse: "none", Notice: notice}) // it has only plain fields
	for _, r := range n.receivers {
		next := &post{body: body, taken: make(chan bool, 1)}
		r.enqueue(n.client, next)
		posts = append(posts, next)
	}
	return posts
}

func (r *receiver) enqueue(client *http.Client, next *post) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.queue) >= queueLength {
		r.problem = "too many notices were waiting"
		next.taken <- false
		return
	}
	r.queue = append(r.queue, next)
	if r.idle == nil {
		r.idle = make(chan struct{})
		go r.deliver(client)
	}
}

func (r *receiver) deliver(client *http.Client) {
	for next := r.dequeue(); next != nil; next = r.dequeue() {
		problem, mayPass := r.post(client, next.body)
		for attempt := 1; mayPass && attempt < attempts; attempt++ {
			_ = transport.Sleep(context.Background(), retryPause)
			problem, mayPass = r.post(client, next.body)
		}
		slog.Debug("notice", "receiver", r.variable, "problem", problem)
		if problem != "" {
			r.mu.Lock()
			r.problem = problem
			r.mu.Unlock()
		}
		next.taken <- problem == ""
	}
}

// dequeue returns nil, and marks the receiver idle, when nothing is left.
func (r *receiver) dequeue() *post {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.queue) == 0 {
		close(r.idle)
		r.idle = nil
		return nil
	}
	next := r.queue[0]
	r.queue = r.queue[1:]
	return next
}

// post never quotes the client's error, which holds the URL.
func (r *receiver) post(client *http.Client, body []byte) (problem string, mayPass bool) {
	response, err := client.Post(r.url, "application/json", bytes.NewReader(body))
	if err != nil {
		return "it did not answer", true
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return "", false
	}
	mayPass = response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError
	return fmt.Sprint("it answered HTTP ", response.StatusCode), mayPass
}

// Flush waits until the queues are empty or ctx ends. It returns a warning for each receiver that missed a notice.
func (n *Notifier) Flush(ctx context.Context) (warnings []string) {
	if n == nil {
		return nil
	}
	for _, r := range n.receivers {
		if problem := r.flush(ctx); problem != "" {
			warnings = append(warnings, fmt.Sprintf("a notice did not reach $%s: %s", r.variable, problem))
		}
	}
	return warnings
}

func (r *receiver) flush(ctx context.Context) (problem string) {
	r.mu.Lock()
	idle := r.idle
	r.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-ctx.Done():
			return "it did not take it in time"
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.problem
}
