// Package access decides who is calling and what they may do: tokens, people,
// sessions, agents' names, and the audit log.
package access

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/mirror"
	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/store"
)

// Access is safe for concurrent use.
type Access struct {
	store    store.Store
	log      *slog.Logger
	people   People
	tokens   *mirror.Table[token]   // by the hash of the secret
	sessions *mirror.Table[session] // likewise
	names    *mirror.Table[claim]

	mu      sync.Mutex
	codes   map[string]code // by hash
	sockets map[*socket]struct{}
	reads   map[read]struct{} // audited since readsAt
	readsAt time.Time
}

// New adds its tables to m.
func New(m *mirror.Mirror, people People) *Access {
	a := &Access{store: m.Store, log: m.Log, people: people, codes: map[string]code{}, sockets: map[*socket]struct{}{}}
	a.tokens = mirror.NewTable(m, "tokens", func(key string, old, _ *token) { a.recheck(key, old != nil) })
	a.sessions = mirror.NewTable(m, "sessions", func(key string, old, _ *session) { a.recheck(key, old != nil) })
	a.names = mirror.NewTable[claim](m, "names", nil)
	return a
}

// Caller is whoever presented a token, or a session of a token or a person.
type Caller struct {
	probes.Token
	Address string

	key     string
	session string
	until   time.Time // zero for ever
}

// Describe says who the caller is, and until when.
func (c *Caller) Describe() probes.Caller {
	return probes.Caller{Name: c.Name, Role: c.Role, Services: c.Services, Namespaces: c.Namespaces, ExpiresAt: c.until}
}

var ranks = []probes.Role{probes.RoleViewer, probes.RoleProber, probes.RoleAdmin}

// May reports whether the caller has a role, or one above it.
func (c *Caller) May(role probes.Role) bool {
	need := slices.Index(ranks, role)
	return c.Role == role || need >= 0 && slices.Index(ranks, c.Role) > need
}

// A secret is 130 random bits, so a fast hash with no salt is enough.
func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// ByToken finds the caller with this secret, which is a token's or a command line's.
func (a *Access) ByToken(secret string) (*Caller, error) {
	key := hash(secret)
	if s := a.sessions.Get(key); s != nil && s.Bearer {
		return a.bySession(key, s)
	}
	return a.byKey(key)
}

func (a *Access) byKey(key string) (*Caller, error) {
	t := a.tokens.Get(key)
	switch {
	case t == nil || t.Revoked:
		return nil, problem.Unauthorized("the token is not known, or was revoked")
	case t.isPerson() && t.expired():
		return nil, errSessionEnded
	case t.isPerson() && a.shown(t).Role == "":
		return nil, problem.Unauthorized("%s is no longer in a group that has a role here", t.Name)
	case t.expired():
		return nil, problem.Unauthorized("the token expired at %s", t.ExpiresAt.Format(time.RFC3339))
	}
	return &Caller{Token: a.shown(t), key: key, until: t.ExpiresAt}, nil
}

// ErrEnded is the cause of a bound context whose token or session has ended.
var ErrEnded = errors.New("the token or session was revoked, or expired")

type socket struct {
	caller *Caller
	cancel context.CancelCauseFunc
}

// Bind returns a context that ends when the caller's token or session does.
func (a *Access) Bind(ctx context.Context, c *Caller) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	s := &socket{c, cancel}
	a.mu.Lock()
	a.sockets[s] = struct{}{}
	a.mu.Unlock()
	a.check(s)
	stopTimer := func() bool { return false }
	if !c.until.IsZero() {
		stopTimer = time.AfterFunc(time.Until(c.until), func() { cancel(ErrEnded) }).Stop
	}
	return ctx, func() {
		cancel(nil)
		stopTimer()
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.sockets, s)
	}
}

func (a *Access) check(s *socket) {
	if _, err := a.byKey(s.caller.key); err != nil || s.caller.session != "" && a.sessions.Get(s.caller.session) == nil {
		s.cancel(ErrEnded)
	}
}

func (a *Access) recheck(key string, existed bool) {
	if !existed {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for s := range a.sockets {
		if s.caller.key == key || s.caller.session == key {
			a.check(s)
		}
	}
}

// forgetAfter is how long expired tokens, and the names of absent agents, are kept.
const forgetAfter = 30 * 24 * time.Hour

// Sweep removes what has long been of no use.
func (a *Access) Sweep(ctx context.Context) error {
	return errors.Join(
		a.sessions.Sweep(ctx, func(_ string, s *session) bool { return s.ended() }),
		a.tokens.Sweep(ctx, func(_ string, t *token) bool { return t.expired() && time.Since(t.ExpiresAt) > forgetAfter }),
		a.names.Sweep(ctx, func(_ string, c *claim) bool { return time.Since(c.Seen) > forgetAfter }),
	)
}
