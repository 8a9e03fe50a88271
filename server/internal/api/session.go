package api

import (
	"net/http"
	"strings"
	"time"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/access"
	"github.com/borescope/borescope/server/internal/problem"
)

// providerTime is how long a person may take at the provider.
const providerTime = 15 * time.Minute

func (a *API) signIn(c *call) error {
	if err := checkOrigin(c.r, false); err != nil {
		return err
	}
	var ask struct {
		Token    string `json:"token"`
		Code     string `json:"code"`
		State    string `json:"state"`
		Verifier string `json:"verifier"`
	}
	_, err := c.body(&ask)
	if err != nil {
		return err
	}
	switch code := strings.TrimSpace(ask.Code); {
	case ask.Verifier != "":
		return a.signInCommand(c, code, ask.Verifier)
	case ask.State != "":
		c.caller, err = a.byProvider(c, code, ask.State)
	case code != "":
		c.caller, err = a.Access.ByCode(code)
	default:
		c.caller, err = a.Access.ByToken(strings.TrimSpace(ask.Token))
	}
	if err != nil {
		return a.turnAway(c, err)
	}
	c.caller.Address = c.address()
	if err := a.pace(c); err != nil {
		return err
	}
	cookie, err := a.Access.SignIn(c.ctx, c.caller, c.r.Host)
	if err != nil {
		return err
	}
	detail := ""
	if c.caller.Subject != "" {
		detail = "the provider's subject " + c.caller.Subject + ", with the role " + string(c.caller.Role)
	}
	a.Access.Audit(c.ctx, c.caller, "session.create", "", detail)
	c.setCookie(cookieName, cookie, time.Until(c.caller.Describe().ExpiresAt))
	return whoAmI(c)
}

func (a *API) signInCommand(c *call, code, verifier string) error {
	caller, secret, err := a.Access.TakeOver(c.ctx, code, verifier)
	if err != nil {
		return a.turnAway(c, err)
	}
	caller.Address = c.address()
	a.Access.Audit(c.ctx, caller, "session.create", "", "for a command line")
	who := caller.Describe()
	who.Secret = secret
	return c.reply(http.StatusOK, who)
}

func (a *API) handOver(c *call) error {
	var ask struct {
		Challenge string `json:"challenge"`
	}
	if _, err := c.body(&ask); err != nil {
		return err
	}
	code, err := a.Access.HandOver(c.ctx, c.caller, ask.Challenge)
	if err != nil {
		return err
	}
	return c.reply(http.StatusCreated, map[string]string{"code": code})
}

func (a *API) getProvider(c *call) error {
	var provider struct {
		Issuer string `json:"issuer,omitempty"`
	}
	if a.Provider != nil {
		provider.Issuer = a.Provider.Issuer
	}
	return c.reply(http.StatusOK, provider)
}

// returnTo is the dashboard's page to which the provider sends a browser back. The
// browser's Origin has the scheme, which a proxy that does TLS would hide.
func (a *API) returnTo(c *call) (string, error) {
	if a.Provider == nil {
		return "", problem.NotFound("this server has no sign-in provider; sign in with a token")
	}
	if !a.strangers.allow("provider "+c.address(), providerRate) {
		return "", problem.TooMany("too many sign-ins come from %s; slow down", c.address())
	}
	return c.r.Header.Get("Origin") + "/login", checkOrigin(c.r, true)
}

// providerRate paces what one address can make this server ask of the provider.
const providerRate = 20

func (a *API) startAtProvider(c *call) error {
	returnTo, err := a.returnTo(c)
	if err != nil {
		return err
	}
	url, secret, err := a.Provider.Start(c.ctx, returnTo)
	if err != nil {
		return err
	}
	c.setCookie(c.providerCookie(), secret, providerTime)
	return c.reply(http.StatusOK, map[string]string{"url": url})
}

func (a *API) byProvider(c *call, code, state string) (*access.Caller, error) {
	returnTo, err := a.returnTo(c)
	if err != nil {
		return nil, err
	}
	secret := ""
	if cookie, err := c.r.Cookie(c.providerCookie()); err == nil {
		secret = cookie.Value
	}
	person, err := a.Provider.Finish(c.ctx, returnTo, secret, code, state)
	if err != nil {
		if p := a.explain(c, err); p.Code == probes.Unauthorized || p.Code == probes.ProviderUnavailable {
			a.Log.Warn("a sign-in failed", "address", c.address(), "error", err)
		}
		return nil, err
	}
	c.setCookie(c.providerCookie(), "", 0)
	return a.Access.Admit(c.ctx, person, c.address())
}

// providerCookie names the secret of a sign-in that is under way. A sibling
// domain cannot set a cookie with this prefix, to sign a browser in as someone else.
func (c *call) providerCookie() string {
	if c.secure() {
		return "__Host-borescope_login"
	}
	return "borescope_login"
}

func (c *call) secure() bool {
	return c.r.TLS != nil || strings.HasPrefix(c.r.Header.Get("Origin"), "https:")
}

// setCookie removes a cookie that has no life.
func (c *call) setCookie(name, value string, life time.Duration) {
	seconds := int(life/time.Second) + 1
	if life <= 0 {
		seconds = -1
	}
	http.SetCookie(c.w, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: c.secure(),
	})
}

func whoAmI(c *call) error { return c.reply(http.StatusOK, c.caller.Describe()) }

func (a *API) signOut(c *call) error {
	if err := a.Access.SignOut(c.ctx, c.caller); err != nil {
		return err
	}
	c.setCookie(cookieName, "", 0)
	return c.done()
}
