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
	sessionLife = 24 * time.Hour // of one that is made from a token
	codeLife    = 24 * time.Hour
	maxSessions = 100 // for each token; the oldest gives way
)

type session struct {
	Token string `json:"token"` // its key

	// Host is the name by which the browser reached the server. The session is
	// no good under another, which is what DNS rebinding would present.
	Host      string    `json:"host"`
	ExpiresAt time.Time `json:"expires_at"`

	Bearer   bool      `json:"bearer,omitempty"` // a command line's, which is sent as a token and has no Host
	Handover *handover `json:"handover,omitempty"`
}

func (s *session) ended() bool { return s == nil || time.Now().After(s.ExpiresAt) }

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

// SignIn starts a session, which becomes the caller's, and returns the value for its cookie.
func (a *Access) SignIn(ctx context.Context, c *Caller, host string) (string, error) {
	if !c.May(probes.RoleViewer) {
		return "", problem.Forbidden("an agent's token cannot sign in")
	}
	cookie := rand.Text()
	c.session, c.until = hash(cookie), c.sessionEnd()
	return cookie, a.addSession(ctx, cookie, &session{Token: c.key, Host: host, ExpiresAt: c.until})
}

// sessionEnd is when a session that the caller starts now will end.
func (c *Caller) sessionEnd() time.Time {
	end := time.Now().Add(sessionLife).UTC()
	if c.Subject != "" || !c.until.IsZero() && c.until.Before(end) {
		return c.until
	}
	return end
}

func (a *Access) addSession(ctx context.Context, secret string, added *session) error {
	var ends []time.Time
	for _, s := range a.sessions.All() {
		if s.Token == added.Token {
			ends = append(ends, s.ExpiresAt)
		}
	}
	if len(ends) >= maxSessions {
		oldest := slices.MinFunc(ends, time.Time.Compare)
		err := a.sessions.Sweep(ctx, func(_ string, s *session) bool { return s.Token == added.Token && !s.ExpiresAt.After(oldest) })
		if err != nil {
			return err
		}
	}
	return a.sessions.Set(ctx, hash(secret), added)
}

var errSessionEnded = problem.Unauthorized("the session has ended; sign in again")

// ByCookie finds the caller with this session.
func (a *Access) ByCookie(cookie, host string) (*Caller, error) {
	s := a.sessions.Get(hash(cookie))
	if s.ended() || s.Bearer || s.Handover != nil {
		return nil, errSessionEnded
	}
	if !strings.EqualFold(s.Host, host) {
		return nil, problem.Unauthorized("the session was made at another address than %.100q; sign in again", host)
	}
	return a.bySession(hash(cookie), s)
}

func (a *Access) bySession(key string, s *session) (*Caller, error) {
	if s.ended() {
		return nil, errSessionEnded
	}
	c, err := a.byKey(s.Token)
	if err != nil {
		return nil, err
	}
	c.session = key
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
