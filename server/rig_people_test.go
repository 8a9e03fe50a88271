package server_test

import (
	"encoding/json"
	"net/http"
	"net/url"

	"golang.org/x/oauth2"

	"github.com/borescope/borescope/internal/testutil/oidctest"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server"
)

func withProvider(p *oidctest.Provider) func(*rig) {
	return func(r *rig) {
		r.config.OIDC = server.OIDC{
			Issuer: p.Issuer(), ClientID: p.ClientID, ClientSecret: p.ClientSecret,
			Roles: map[string]probes.Role{"viewers": "viewer", "probers": "prober", "admins": "admin"},
		}
	}
}

func bearer(token string) []string {
	if token == "" {
		return nil
	}
	return []string{"Authorization", "Bearer " + token}
}

// browser returns the headers of a page of the dashboard, behind a proxy that
// does TLS for all replicas, with the cookies that some answers have set.
func browser(answers ...answer) []string {
	var jar http.Request
	jar.Header = http.Header{}
	for _, a := range answers {
		for _, cookie := range (&http.Response{Header: a.header}).Cookies() {
			if cookie.MaxAge >= 0 {
				jar.AddCookie(cookie)
			}
		}
	}
	return []string{"Host", "borescope.test", "Origin", "https://borescope.test", "Cookie", jar.Header.Get("Cookie")}
}

func decoded[T any](r *rig, a answer, status int) (value T) {
	r.t.Helper()
	if a.status != status {
		r.t.Fatalf("got %d %s, want %d", a.status, a.body, status)
	}
	must(r.t, json.Unmarshal(a.body, &value))
	return value
}

// trip is a browser that has been to the provider and back.
type trip struct {
	headers     []string
	there       url.Values
	back        *url.URL
	code, state string
}

func (r *rig) visit(p *oidctest.Provider, user oidctest.User) trip {
	r.t.Helper()
	started := r.as("", "POST /session/provider", nil, browser()...)
	link := decoded[struct{ URL string }](r, started, 200).URL
	there, err := url.Parse(link)
	must(r.t, err)
	back := p.Visit(link, user)
	return trip{browser(started), there.Query(), back, back.Query().Get("code"), back.Query().Get("state")}
}

func (r *rig) finish(t trip) answer {
	r.t.Helper()
	return r.as("", "POST /session", obj{"code": t.code, "state": t.state}, t.headers...)
}

// signIn returns the headers of a person's browser.
func (r *rig) signIn(p *oidctest.Provider, email string, groups ...string) []string {
	r.t.Helper()
	a := r.finish(r.visit(p, oidctest.Person(email, groups...)))
	decoded[probes.Caller](r, a, 200)
	return browser(a)
}

func (r *rig) handOver(headers []string) (code, verifier string) {
	r.t.Helper()
	verifier = oauth2.GenerateVerifier()
	made := r.as("", "POST /session/codes", obj{"challenge": oauth2.S256ChallengeFromVerifier(verifier)}, headers...)
	return decoded[struct{ Code string }](r, made, 201).Code, verifier
}

// logIn gives a command line a browser's identity.
func (r *rig) logIn(headers []string) probes.Caller {
	r.t.Helper()
	code, verifier := r.handOver(headers)
	return decoded[probes.Caller](r, r.as("", "POST /session", obj{"code": code, "verifier": verifier}), 200)
}

func (r *rig) who(headers []string) answer {
	r.t.Helper()
	return r.as("", "GET /session", nil, headers...)
}
