package api

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/problem"
)

func (a *API) createToken(c *call) error {
	var ask probes.NewToken
	if _, err := c.body(&ask); err != nil {
		return err
	}
	t, err := a.Access.Create(c.ctx, ask)
	if err != nil {
		return err
	}
	a.auditToken(c, "token.create", t)
	return c.reply(http.StatusCreated, t)
}

func (a *API) listTokens(c *call) error {
	return replyList(c, a.Access.Tokens(), func(t probes.Token) string { return newestKey(t.CreatedAt, t.ID) })
}

func (a *API) deleteToken(c *call) error {
	t, err := a.Access.Revoke(c.ctx, c.param("id"))
	if err != nil {
		return err
	}
	a.auditToken(c, "token.delete", t)
	return c.done()
}

// auditToken names the token's limits too, since nothing else remembers them once it is revoked.
func (a *API) auditToken(c *call, action string, t probes.Token) {
	detail := fmt.Sprintf("%s, with the role %s", t.Name, t.Role)
	if len(t.Services) > 0 {
		detail += ", for " + strings.Join(t.Services, " or ")
	}
	if len(t.Namespaces) > 0 {
		detail += ", in the namespace " + strings.Join(t.Namespaces, " or ")
	}
	if t.Host != "" {
		detail += ", for the host " + t.Host
	}
	a.Access.Audit(c.ctx, c.caller, action, t.ID, detail)
}

func (a *API) backup(c *call) error {
	if err := c.extend(transferTime); err != nil {
		return err
	}
	a.Access.Audit(c.ctx, c.caller, "store.backup", "", "")
	c.w.Header().Set("Content-Type", "application/octet-stream")
	err := a.Store.Backup(c.ctx, c.w)
	if errors.Is(err, errors.ErrUnsupported) {
		return problem.Invalid("", "this server keeps its data in NATS; back that up with `nats account backup`")
	}
	return err
}
