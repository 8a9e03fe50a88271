package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/borescope/borescope/internal/wire"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/problem"
)

const (
	// AskTime is how long a caller waits for agents. The first dry compile on a large build takes seconds.
	AskTime = 25 * time.Second

	// DebugTime is how long an agent has to fetch and check a debug file.
	DebugTime = 10 * time.Minute

	askNextAfter = 3 * time.Second
	maxAskedOf   = 3
	maxAsked     = 256 // of one agent at once
)

// Ask puts a request to the first of hosts, and to the next if that one is
// slow or cannot answer, until ctx ends.
func (h *Hub) Ask(ctx context.Context, hosts []string, req wire.Request) (*wire.Reply, error) {
	if len(hosts) == 0 {
		return nil, problem.NoAgent("no connected agent runs the build %.12s", req.Build)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	hosts = hosts[:min(len(hosts), maxAskedOf)]
	replies := make(chan *wire.Reply, len(hosts))
	var traced *wire.Reply
	var failures []string
	for started, ended := 0, 0; ended < len(hosts); {
		var next <-chan time.Time
		if started < len(hosts) {
			go func(host string) { replies <- h.ask(ctx, host, req) }(hosts[started])
			started, next = started+1, time.After(askNextAfter)
		}
		select {
		case <-next:
		case r := <-replies:
			switch ended++; {
			case r.Error != "":
				failures = append(failures, r.Error)
			case r.Refusal != nil && r.Refusal.Code == probes.AlreadyTraced:
				traced = r // true of that host's processes, and perhaps not of the next's
			default:
				return r, nil
			}
		}
	}
	if traced != nil {
		return traced, nil
	}
	return nil, problem.NoAgent("no agent answered: %s", strings.Join(failures, "; "))
}

// question is a request on its way to the server that holds the agent.
type question struct {
	Session string        `json:"session"`
	Request wire.Request  `json:"request"`
	Wait    time.Duration `json:"wait"`
}

func (h *Hub) ask(ctx context.Context, host string, req wire.Request) *wire.Reply {
	var reply *wire.Reply
	var err error
	if session, server := h.Fleet.Locate(host); server == "" {
		reply, err = h.askHere(ctx, session, req)
	} else {
		reply, err = h.askThere(ctx, server, question{Session: session, Request: req, Wait: AskTime})
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("it took too long")
	}
	if err != nil {
		reply = &wire.Reply{Error: err.Error()}
	}
	if reply.Error != "" {
		reply.Error = fmt.Sprintf("%s: %.500s", host, reply.Error)
	}
	return reply
}

func (h *Hub) askThere(ctx context.Context, server string, q question) (*wire.Reply, error) {
	if deadline, ok := ctx.Deadline(); ok {
		q.Wait = time.Until(deadline)
	}
	text, err := json.Marshal(q)
	if err != nil {
		return nil, err
	}
	if text, err = h.Store.Peers().Ask(ctx, server, text); err != nil {
		return nil, err
	}
	reply := &wire.Reply{}
	return reply, json.Unmarshal(text, reply)
}

// Answer puts another server's question to an agent of this one.
func (h *Hub) Answer(text []byte) []byte {
	var q question
	var reply *wire.Reply
	err := json.Unmarshal(text, &q)
	if err == nil {
		ctx, cancel := context.WithTimeout(context.Background(), q.Wait)
		defer cancel()
		reply, err = h.askHere(ctx, q.Session, q.Request)
	}
	if err != nil {
		reply = &wire.Reply{Error: err.Error()}
	}
	text, _ = json.Marshal(reply) // it came as JSON
	return text
}

var errGone = errors.New("it has disconnected")

func (h *Hub) askHere(ctx context.Context, session string, req wire.Request) (*wire.Reply, error) {
	h.mu.RLock()
	l := h.links[session]
	h.mu.RUnlock()
	if l == nil {
		return nil, errGone
	}
	reply := make(chan *wire.Reply, 1)
	l.mu.Lock()
	l.lastID++
	req.ID = l.lastID
	l.asked[req.ID] = reply
	busy := len(l.asked) > maxAsked
	l.mu.Unlock()
	defer l.forget(req.ID)
	if busy {
		return nil, errors.New("it has too many requests waiting")
	}
	go func() { // a stalled agent must not hold the caller past its deadline
		if err := l.conn.Send(wire.Message{Request: &req}); err != nil {
			l.end(err)
		}
	}()
	select {
	case r := <-reply:
		return r, nil
	case <-l.ctx.Done():
		return nil, errGone
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *link) forget(id uint64) chan *wire.Reply {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer delete(l.asked, id)
	return l.asked[id]
}

// answer reports whether anyone was waiting for the reply.
func (l *link) answer(r *wire.Reply) bool {
	waiting := l.forget(r.ID)
	if waiting != nil {
		waiting <- r
	}
	return waiting != nil
}
