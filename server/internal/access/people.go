package access

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/mirror"
	"github.com/borescope/borescope/server/internal/problem"
)

// A person who has signed in is kept as a token that has no secret, so that
// sessions, limits, the audit log and revocation treat both alike.

// People says what those who sign in through a provider may do. Its zero value admits nobody.
type People struct {
	Issuer string
	Roles  map[string]probes.Role // by group
	Life   time.Duration          // of a sign-in
}

// Person is someone whom the provider has vouched for.
type Person struct {
	Subject, Name string
	Groups        []string
}

// role is the highest of the groups' roles, or "". It is worked out for each
// request, so that a change to the server's settings reaches those who are signed in.
func (p People) role(issuer string, groups []string) (highest probes.Role) {
	if issuer != p.Issuer {
		return ""
	}
	for _, group := range groups {
		if role := p.Roles[group]; slices.Index(ranks, role) > slices.Index(ranks, highest) {
			highest = role
		}
	}
	return highest
}

// Admit makes a caller of a person. What the provider says now also holds for the person's earlier sessions.
func (a *Access) Admit(ctx context.Context, p Person, address string) (*Caller, error) {
	if !GoodName(p.Name) {
		return nil, problem.Unauthorized("the provider gave no name of 1 to %d printable characters", maxName)
	}
	key := mirror.Key(a.people.Issuer, p.Subject) // shorter than the hash of any secret
	now := time.Now().UTC()
	t := &token{
		Token:  probes.Token{ID: key[:16], Name: p.Name, Subject: p.Subject, CreatedAt: now, ExpiresAt: now.Add(a.people.Life)},
		Issuer: a.people.Issuer,
		Groups: slices.DeleteFunc(slices.Clone(p.Groups), func(group string) bool { return a.people.Roles[group] == "" }),
	}
	if t.Role = a.people.role(t.Issuer, t.Groups); t.Role == "" {
		groups := fmt.Sprintf("the provider named the groups %.60q", p.Groups[:min(len(p.Groups), 20)])
		if len(p.Groups) == 0 {
			groups = "the provider named no groups"
		}
		a.Audit(ctx, &Caller{Token: t.Token, Address: address}, "session.refuse", "", groups)
		if err := a.endPerson(ctx, key); err != nil {
			return nil, err
		}
		return nil, problem.Forbidden("%s is in no group that has a role here; %s", p.Name, groups)
	}
	if a.tokens.Get(key) == nil && a.tokens.Len() >= maxTokens {
		return nil, problem.TooMany("there are %d tokens and people, which is the limit; revoke some", maxTokens)
	}
	var rankChanged bool
	err := a.tokens.Update(ctx, key, func(old *token) (*token, error) {
		rankChanged = old != nil && a.shown(old).Role != t.Role
		return t, nil
	})
	if err == nil && rankChanged { // an open stream keeps the role with which it began
		err = a.endSessions(ctx, key)
	}
	if err != nil {
		return nil, err
	}
	return a.byKey(key)
}

// endPerson removes the sessions too, or the next sign-in would bring them back.
func (a *Access) endPerson(ctx context.Context, key string) error {
	if err := a.endSessions(ctx, key); err != nil {
		return err
	}
	return a.tokens.Set(ctx, key, nil)
}

func (a *Access) endSessions(ctx context.Context, key string) error {
	return a.sessions.Sweep(ctx, func(_ string, s *session) bool { return s.Token == key })
}

// shown is a token with its present role.
func (a *Access) shown(t *token) probes.Token {
	shown := t.Token
	if t.isPerson() {
		shown.Role = a.people.role(t.Issuer, t.Groups)
	}
	return shown
}
