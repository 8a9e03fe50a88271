package access

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/problem"
)

const (
	// SessionLife is how long a browser stays signed in.
	SessionLife = 24 * time.Hour
	codeLife    = 24 * time.Hour
	maxSessions = 100 // for each token; the oldest gives way
)

type session struct {
	Token string `json:"token"` // its key

	// Host is the name by which the browser reached the server. The session is
	// no good under another, which is what DNS rebinding would present.
	Host      string    `json:"host"`
	ExpiresAt time.Time `json:"expires_at"`
}

// code is a sign-in link's secret. It lives in the server that printed it.
type code struct {
	token string
	until time.Time
}

// NewCode returns a code that can be traded, once, for a session of this token.
func (a *Access) NewCode(secret string) string {
	text := rand.Text()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.codes[hash(text)] = code{hash(secret), time.Now().Add(codeLife)}
	return text
}

// ByCode uses up a code.
func (a *Access) ByCode(text string) (*Caller, error) {
	a.mu.Lock()
	c := a.codes[hash(text)]
	delete(a.codes, hash(text))
	a.mu.Unlock()
	if time.Now().After(c.until) {
		return nil, problem.Unauthorized("the sign-in link was used already, or is too old; sign in with a token")
	}
	return a.byKey(c.token)
}

// SignIn starts a session, and returns the value for its cookie.
func (a *Access) SignIn(ctx context.Context, c *Caller, host string) (string, error) {
	if !c.May(probes.RoleViewer) {
		return "", problem.Forbidden("an agent's token cannot sign in")
	}
	var ends []time.Time
	for _, s := range a.sessions.All() {
		if s.Token == c.key {
			ends = append(ends, s.ExpiresAt)
		}
	}
	if len(ends) >= maxSessions {
		oldest := slices.MinFunc(ends, time.Time.Compare)
		if err := a.sessions.Sweep(ctx, func(_ string, s *session) bool { return s.Token == c.key && !s.ExpiresAt.After(oldest) }); err != nil {
			return "", err
		}
	}
	cookie := rand.Text()
	return cookie, a.sessions.Set(ctx, hash(cookie), &session{c.key, host, time.Now().Add(SessionLife).UTC()})
}

// ByCookie finds the caller with this session.
func (a *Access) ByCookie(cookie, host string) (*Caller, error) {
	s := a.sessions.Get(hash(cookie))
	if s == nil || time.Now().After(s.ExpiresAt) {
		return nil, problem.Unauthorized("the session has ended; sign in again")
	}
	if !strings.EqualFold(s.Host, host) {
		return nil, problem.Unauthorized("the session was made at another address than %.100q; sign in again", host)
	}
	c, err := a.byKey(s.Token)
	if err != nil {
		return nil, err
	}
	c.session = hash(cookie)
	if c.until.IsZero() || s.ExpiresAt.Before(c.until) {
		c.until = s.ExpiresAt
	}
	return c, nil
}

// SignOut ends the caller's session, if it has one.
func (a *Access) SignOut(ctx context.Context, c *Caller) error {
	if c.session == "" {
		return nil
	}
	return a.sessions.Set(ctx, c.session, nil)
}
