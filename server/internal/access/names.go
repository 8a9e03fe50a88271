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
// it knows its key. One that has lost its data folder does not, and gets the
// name only while no one is connected under it, and only with a token that
// could speak for that host before.
func (a *Access) Claim(ctx context.Context, c *Caller, name, key string, connected bool) error {
	if c.Host != "" && c.Host != name {
		return problem.Forbidden("this token is for the host %q, not for %q", c.Host, name)
	}
	return a.names.Update(ctx, mirror.Key(name), func(old *claim) (*claim, error) {
		now := &claim{Key: hash(key), Token: c.key, Seen: time.Now().UTC()}
		switch {
		case old == nil:
			return now, nil
		case old.Key == now.Key && old.Token == now.Token && time.Since(old.Seen) < 24*time.Hour:
			return old, nil
		case old.Key == now.Key:
			return now, nil
		case connected:
			return nil, problem.Forbidden("another agent is connected as %q; give this one its own --name", name)
		}
		if holder, err := a.byKey(old.Token); err == nil && holder.key != c.key && c.Host == "" {
			return nil, problem.Forbidden("the name %q belongs to an agent with the token %q; "+
				"give this one its own --name, or a token made for that host", name, holder.Name)
		}
		return now, nil
	})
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
