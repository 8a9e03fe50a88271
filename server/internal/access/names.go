package access

import (
	"context"
	"time"

	"github.com/borescope/borescope/server/internal/mirror"
	"github.com/borescope/borescope/server/internal/problem"
)

// claim says which agent last had a name.
type claim struct {
	Key   string    `json:"key"`   // the hash of the agent's
	Token string    `json:"token"` // the key of its token
	Seen  time.Time `json:"seen"`
}

// Claim gives an agent its name, unless that is another's. The agent that had
// it knows its key. One that has lost its data folder does not, and is audited.
func (a *Access) Claim(ctx context.Context, c *Caller, name, key string, connected bool) error {
	if c.Host != "" && c.Host != name {
		return problem.Forbidden("this token is for the host %q, not for %q", c.Host, name)
	}
	var replaced bool
	err := a.names.Update(ctx, mirror.Key(name), func(old *claim) (*claim, error) {
		now := &claim{Key: hash(key), Token: c.key, Seen: time.Now().UTC()}
		switch replaced = old != nil && old.Key != now.Key; {
		case old == nil || replaced:
			return now, a.mayTake(c, name, old, connected)
		case old.Token == now.Token && time.Since(old.Seen) < 24*time.Hour:
			return old, nil
		}
		return now, nil
	})
	if err == nil && replaced {
		a.Audit(ctx, c, "agent.replace", name, "")
	}
	return err
}

// mayTake says why a new key cannot have a name. A token that was made for the
// host comes before any that was not, whichever connected first.
func (a *Access) mayTake(c *Caller, name string, old *claim, connected bool) error {
	var holder *Caller
	if old != nil {
		holder, _ = a.byKey(old.Token) // one that has ended holds nothing
	}
	switch {
	case c.Host != "" && (holder == nil || holder.Host == ""):
		return nil
	case old != nil && connected:
		return problem.Forbidden("another agent is connected as %q; give this one its own --name", name)
	case c.Host != "":
		return nil
	case holder != nil && holder.key != c.key:
		return problem.Forbidden("the name %q belongs to an agent with the token %q; "+
			"give this one its own --name, or a token made for that host", name, holder.Name)
	}
	for _, t := range a.tokens.All() {
		if t.Host == name && !t.expired() {
			return problem.Forbidden("the name %q is kept for the token %q; give this agent that token, or its own --name", name, t.Name)
		}
	}
	return nil
}

// KeepName stops a connected agent's name from being forgotten.
func (a *Access) KeepName(ctx context.Context, name string) error {
	return a.names.Update(ctx, mirror.Key(name), func(old *claim) (*claim, error) {
		if old == nil || time.Since(old.Seen) < 24*time.Hour {
			return old, nil
		}
		return &claim{old.Key, old.Token, time.Now().UTC()}, nil
	})
}
