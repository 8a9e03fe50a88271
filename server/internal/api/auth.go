package api

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/access"
	"github.com/borescope/borescope/server/internal/problem"
)

const cookieName = "borescope_session"

func (a *API) authorize(c *call, role probes.Role) (err error) {
	if c.caller, err = a.identify(c); err != nil {
		return a.turnAway(c, err)
	}
	c.caller.Address = c.address()
	if !c.caller.May(role) {
		return problem.Forbidden("this needs the role %s, and %q has the role %s", role, c.caller.Name, c.caller.Role)
	}
	if role == probes.RoleAgent {
		return nil // a fleet shares its token, and the hub paces each agent by itself
	}
	return a.pace(c)
}

func (a *API) pace(c *call) error {
	if !a.callers.allow(c.caller.ID, a.Rate) {
		return problem.TooMany("this token may make %g requests a second; slow down", a.Rate)
	}
	return nil
}

// strangerRate paces failed sign-ins from one address. Good tokens from there are not held up.
const strangerRate = 100

func (a *API) turnAway(c *call, err error) error {
	if !a.strangers.allow(c.address(), strangerRate) {
		return problem.TooMany("too many requests from %s had no valid token; slow down", c.address())
	}
	return err
}

func (a *API) identify(c *call) (*access.Caller, error) {
	if header := c.r.Header.Get("Authorization"); header != "" {
		scheme, secret, _ := strings.Cut(header, " ")
		if !strings.EqualFold(scheme, "Bearer") {
			return nil, problem.Unauthorized("write the token as Authorization: Bearer TOKEN")
		}
		return a.Access.ByToken(strings.TrimSpace(secret))
	}
	cookie, err := c.r.Cookie(cookieName)
	if err != nil {
		return nil, problem.Unauthorized("send a token, as Authorization: Bearer TOKEN")
	}
	// SameSite lets in other ports and sibling domains, so the origin is checked too.
	reads := c.r.Method == http.MethodGet && c.r.Header.Get("Upgrade") == ""
	if err := checkOrigin(c.r, !reads); err != nil {
		return nil, err
	}
	return a.Access.ByCookie(cookie.Value, c.r.Host)
}

func checkOrigin(r *http.Request, required bool) error {
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	if origin == "" && required {
		return problem.Forbidden("with a cookie, this request needs an Origin header; scripts should send a token")
	}
	u, err := url.Parse(origin)
	if site == "cross-site" || site == "same-site" || origin != "" && (err != nil || !strings.EqualFold(u.Host, r.Host)) {
		return problem.Forbidden("the request comes from another origin than %.100q; a proxy must pass on the Host header", r.Host)
	}
	return nil
}
