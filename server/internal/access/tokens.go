package access

import (
	"context"
	"crypto/rand"
	"strings"
	"time"
	"unicode"

	"github.com/borescope/borescope/internal/duration"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/mirror"
	"github.com/borescope/borescope/server/internal/problem"
)

const (
	maxTokens = 200_000 // room for one on each host
	maxName   = 253
)

type token struct {
	probes.Token

	// First marks a token that the server was started with. Revoking one keeps
	// its record, or the next start would bring it back.
	First   bool `json:"first,omitempty"`
	Revoked bool `json:"revoked,omitempty"`

	// A person's role comes from these.
	Issuer string   `json:"issuer,omitempty"`
	Groups []string `json:"groups,omitempty"`
}

func (t *token) isPerson() bool { return t.Subject != "" }

func (t *token) expired() bool { return !t.ExpiresAt.IsZero() && time.Now().After(t.ExpiresAt) }

// NewSecret makes a token's secret. The prefix lets secret scanners know it.
func NewSecret() string { return "bsc_" + rand.Text() }

// SetFirst makes secret a token of this role. With only, it takes the place of
// those that earlier starts set.
func (a *Access) SetFirst(ctx context.Context, role probes.Role, secret string, only bool) error {
	key := hash(secret)
	err := a.tokens.Update(ctx, key, func(old *token) (*token, error) {
		if old != nil {
			if old.Role != role {
				return nil, problem.Invalid("", "the %s token is already a token with the role %s; give each its own", role, old.Role)
			}
			if old.Revoked {
				a.log.Warn("the token that the server was started with has been revoked; set another", "role", role)
			}
			return old, nil
		}
		return &token{
			First: true, Token: probes.Token{ID: mirror.NewID(), Name: string(role), Role: role, CreatedAt: time.Now().UTC()},
		}, nil
	})
	if err != nil || !only {
		return err
	}
	return a.tokens.Sweep(ctx, func(k string, t *token) bool {
		replaced := t.First && !t.Revoked && t.Role == role && k != key
		if replaced {
			a.log.Warn("the first token differs from the last start's, which no longer works; "+
				"if that was not meant, as after a restore, start again with the old one", "role", role)
		}
		return replaced
	})
}

// Create makes a token. Its secret is in the result and nowhere else.
func (a *Access) Create(ctx context.Context, ask probes.NewToken) (probes.Token, error) {
	t, err := newToken(ask)
	if err != nil {
		return t, err
	}
	if a.tokens.Len() >= maxTokens {
		return t, problem.TooMany("there are %d tokens, which is the limit; revoke some", maxTokens)
	}
	secret := NewSecret()
	err = a.tokens.Set(ctx, hash(secret), &token{Token: t})
	t.Secret = secret
	return t, err
}

func newToken(ask probes.NewToken) (probes.Token, error) {
	t := probes.Token{
		ID: mirror.NewID(), CreatedAt: time.Now().UTC(), Name: strings.TrimSpace(ask.Name),
		Role: probes.Role(strings.ToLower(strings.TrimSpace(string(ask.Role)))), Host: strings.TrimSpace(ask.Host),
	}
	person := t.Role == probes.RoleViewer || t.Role == probes.RoleProber
	switch {
	case !GoodName(t.Name):
		return t, problem.Invalid("name", "a token needs a name of 1 to %d printable characters", maxName)
	case !person && t.Role != probes.RoleAdmin && t.Role != probes.RoleAgent:
		return t, problem.Invalid("role", "the role is %q; it must be viewer, prober, admin or agent", ask.Role)
	case t.Host != "" && (t.Role != probes.RoleAgent || !GoodName(t.Host)):
		return t, problem.Invalid("host", "only an agent's token can be limited to a host, of up to %d printable characters", maxName)
	}
	if err := limit(&t, ask); err != nil {
		return t, err
	}
	if ask.TTL != "" {
		ttl, err := ParseTTL(ask.TTL)
		if err != nil {
			return t, err
		}
		t.ExpiresAt = t.CreatedAt.Add(ttl)
	}
	return t, nil
}

// ParseTTL reads how long a token or a probe is to last.
func ParseTTL(text string) (time.Duration, error) {
	ttl, err := duration.Parse(text)
	switch {
	case err != nil:
		return 0, problem.Invalid("ttl", "ttl is %.40q; %v", text, err)
	case ttl <= 0:
		return 0, problem.Invalid("ttl", "ttl is %.40q; it must be more than zero", text)
	}
	return ttl, nil
}

// GoodName reports whether text can name a token, a host or a service.
func GoodName(text string) bool {
	return text != "" && len(text) <= maxName && !strings.ContainsFunc(text, unicode.IsControl)
}

// Tokens lists the tokens that were not revoked, and the people who are signed in.
func (a *Access) Tokens() []probes.Token {
	inSession := map[string]bool{}
	for _, s := range a.sessions.All() {
		if !s.ended() {
			inSession[s.Token] = true
		}
	}
	var list []probes.Token
	for key, t := range a.tokens.All() {
		shown := a.shown(t)
		signedOut := t.isPerson() && (t.expired() || shown.Role == "" || !inSession[key])
		if !t.Revoked && !signedOut {
			list = append(list, shown)
		}
	}
	return list
}

// Revoke ends a token or a person's sign-in, with its sessions and sockets.
func (a *Access) Revoke(ctx context.Context, id string) (probes.Token, error) {
	var key string
	var found *token
	admins := 0
	for k, t := range a.tokens.All() {
		switch {
		case t.Revoked:
		case t.ID == id:
			key, found = k, t
		case t.Role == probes.RoleAdmin && !t.expired() && !t.isPerson():
			admins++
		}
	}
	if found == nil {
		return probes.Token{}, problem.NotFound("there is no token %q", id)
	}
	if found.isPerson() {
		return found.Token, a.endPerson(ctx, key)
	}
	if found.Role == probes.RoleAdmin && admins == 0 {
		return probes.Token{}, problem.Invalid("", "this is the last admin token; make another before revoking it")
	}
	var remains *token
	if found.First {
		remains = &token{Token: found.Token, First: true, Revoked: true}
	}
	return found.Token, a.tokens.Set(ctx, key, remains)
}
