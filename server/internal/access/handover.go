package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"time"

	"github.com/borescope/borescope/server/internal/problem"
)

// A browser hands its identity to a command line as a provider does to a client,
// by a code and PKCE (RFC 7636): the code is no use without the command's verifier.

const handoverLife = 5 * time.Minute

// handover is kept in place of a session until a command takes it up.
type handover struct {
	Challenge string    `json:"challenge"`
	Until     time.Time `json:"until"` // when the command's session will end
}

// HandOver returns a code for the command that made this challenge. Its session ends no later than the caller's.
func (a *Access) HandOver(ctx context.Context, c *Caller, challenge string) (string, error) {
	if sum, err := base64.RawURLEncoding.DecodeString(challenge); err != nil || len(sum) != sha256.Size {
		return "", problem.Invalid("challenge",
			"the challenge is not a SHA-256 in base64url; open the whole link that borescope login printed")
	}
	code := rand.Text()
	waiting := &session{Token: c.key, ExpiresAt: time.Now().Add(handoverLife).UTC(), Handover: &handover{challenge, c.sessionEnd()}}
	return code, a.addSession(ctx, code, waiting)
}

// TakeOver uses up a code, and starts a session whose secret is sent as a token is.
func (a *Access) TakeOver(ctx context.Context, code, verifier string) (c *Caller, secret string, err error) {
	sum := sha256.Sum256([]byte(verifier))
	var waiting *session
	err = a.sessions.Update(ctx, hash(code), func(s *session) (*session, error) {
		if s.ended() || s.Handover == nil || s.Handover.Challenge != base64.RawURLEncoding.EncodeToString(sum[:]) {
			return nil, problem.Unauthorized("the code was used already, is too old, or is for another borescope login")
		}
		waiting = s
		return nil, nil
	})
	if err != nil {
		return nil, "", err
	}
	secret = NewSecret()
	if err := a.addSession(ctx, secret, &session{Token: waiting.Token, Bearer: true, ExpiresAt: waiting.Handover.Until}); err != nil {
		return nil, "", err
	}
	c, err = a.ByToken(secret)
	return c, secret, err
}
