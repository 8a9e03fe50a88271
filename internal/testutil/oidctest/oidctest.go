// Package oidctest runs an OpenID Connect provider on loopback, for tests.
package oidctest

import (
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/url"
	"sync"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
)

// Provider signs in whoever is queued, with no questions.
type Provider struct {
	*mockoidc.MockOIDC
	t  testing.TB
	mu sync.Mutex // the library has no locks of its own
}

// Start runs a provider until the test ends.
func Start(t testing.TB) *Provider {
	t.Helper()
	p := &Provider{t: t}
	var err error
	p.MockOIDC, err = mockoidc.NewServer(nil)
	p.must(err)
	p.must(p.AddMiddleware(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			p.mu.Lock()
			defer p.mu.Unlock()
			next.ServeHTTP(w, r)
		})
	}))
	l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	p.must(err)
	p.must(p.Start(l, nil))
	t.Cleanup(func() { _ = p.Server.Close() })
	return p
}

func (p *Provider) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// RotateKey makes the provider sign with a new key, and publish no other.
func (p *Provider) RotateKey() {
	key, err := mockoidc.RandomKeypair(2048)
	p.must(err)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.Keypair = key
}

// Visit is a browser's trip to the provider as a user. It returns where the browser is sent back to.
func (p *Provider) Visit(link string, user User) *url.URL {
	p.t.Helper()
	p.QueueUser(user)
	req, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet, link, nil)
	p.must(err)
	resp, err := http.DefaultTransport.RoundTrip(req)
	p.must(err)
	defer resp.Body.Close()
	back, err := resp.Location()
	p.must(err)
	return back
}

// User is what the provider says of someone.
type User struct {
	Subject string
	Token   map[string]any // claims of the ID token, which replace the provider's own
	Info    map[string]any // and of the user info
}

// Person has a verified address, which is also the subject, and groups.
func Person(email string, groups ...string) User {
	return User{Subject: email, Token: map[string]any{"email": email, "email_verified": true, "groups": groups}}
}

// ID implements mockoidc.User.
func (u User) ID() string { return u.Subject }

// Userinfo implements mockoidc.User.
func (u User) Userinfo([]string) ([]byte, error) {
	info := map[string]any{"sub": u.Subject}
	maps.Copy(info, u.Info)
	return json.Marshal(info)
}

// Claims implements mockoidc.User.
func (u User) Claims(_ []string, own *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	text, err := json.Marshal(own)
	claims := jwt.MapClaims{}
	if err == nil {
		err = json.Unmarshal(text, &claims)
	}
	maps.Copy(claims, u.Token)
	return claims, err
}
