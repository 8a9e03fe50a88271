package api

import (
	"net"
	"net/http"
	"sync"

	"golang.org/x/time/rate"
)

const maxLimiters = 10_000

// limiters is a token bucket for each key, which holds two seconds' worth.
type limiters struct {
	mu  sync.Mutex
	all map[string]*rate.Limiter
}

func (ls *limiters) allow(key string, perSecond float64) bool {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.all[key]
	if l == nil {
		if ls.all == nil || len(ls.all) >= maxLimiters { // forgetting them gives each one more burst
			ls.all = map[string]*rate.Limiter{}
		}
		l = rate.NewLimiter(rate.Limit(perSecond), max(1, int(2*perSecond)))
		ls.all[key] = l
	}
	return l.Allow()
}

// gauge counts what is open, in all and by key.
type gauge struct {
	mu    sync.Mutex
	total int
	byKey map[string]int
}

func (g *gauge) take(key string, each, total int) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.total >= total || g.byKey[key] >= each {
		return false
	}
	if g.byKey == nil {
		g.byKey = map[string]int{}
	}
	g.total++
	g.byKey[key]++
	return true
}

func (g *gauge) release(key string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.total--
	if g.byKey[key]--; g.byKey[key] == 0 {
		delete(g.byKey, key)
	}
}

// Streams counts the open streams.
func (a *API) Streams() int {
	a.streams.mu.Lock()
	defer a.streams.mu.Unlock()
	return a.streams.total
}

// Connections that are not WebSockets, which have limits of their own.
const (
	maxConnections     = 16_384
	maxConnectionsEach = 2048 // from one address
)

// LimitConnections returns an http.Server's ConnState, which closes connections past the limits.
func LimitConnections() func(net.Conn, http.ConnState) {
	var open gauge
	var counted sync.Map
	return func(conn net.Conn, state http.ConnState) {
		address, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
		switch state {
		case http.StateNew:
			if open.take(address, maxConnectionsEach, maxConnections) {
				counted.Store(conn, nil)
			} else {
				_ = conn.Close()
			}
		case http.StateHijacked, http.StateClosed:
			if _, ok := counted.LoadAndDelete(conn); ok {
				open.release(address)
			}
		case http.StateActive, http.StateIdle:
		}
	}
}
