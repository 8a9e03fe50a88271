// Package sso asks an OpenID Connect provider who a person is, by the
// authorization code flow with PKCE.
//
// It keeps nothing between the two halves of a sign-in, so they may go through
// different replicas. The browser holds one secret in a cookie: it is the PKCE
// verifier, and the state and the nonce are hashes of it.
package sso

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/access"
	"github.com/borescope/borescope/server/internal/problem"
)

// Provider needs its exported fields set, but for the secret of a public client.
type Provider struct {
	Issuer, ClientID, ClientSecret string
	GroupsClaim                    string

	// Discovery waits for the first use, so that tokens work while the provider is away.
	found   atomic.Pointer[discovered]
	finding singleflight.Group
}

type discovered struct {
	*oidc.Provider
	scopes []string
}

var web = &http.Client{Timeout: 10 * time.Second}

func (p *Provider) discover(ctx context.Context) (*discovered, error) {
	if found := p.found.Load(); found != nil {
		return found, nil
	}
	_, err, _ := p.finding.Do("", func() (any, error) {
		provider, err := oidc.NewProvider(oidc.ClientContext(context.WithoutCancel(ctx), web), p.Issuer)
		if err != nil {
			return nil, err
		}
		var offered struct {
			Scopes []string `json:"scopes_supported"`
		}
		if err := provider.Claims(&offered); err != nil {
			return nil, err
		}
		// Some providers give groups only to this scope, and others refuse it as unknown.
		scopes := []string{oidc.ScopeOpenID, "profile", "email"}
		if slices.Contains(offered.Scopes, "groups") {
			scopes = append(scopes, "groups")
		}
		p.found.Store(&discovered{provider, scopes})
		return nil, nil
	})
	if err != nil {
		return nil, unavailable(err)
	}
	return p.found.Load(), nil
}

func unavailable(err error) error {
	return problem.New(http.StatusBadGateway, probes.ProviderUnavailable,
		"the sign-in provider cannot be used, though tokens still can: %.300v", err)
}

// Check reports whether the provider can be reached, and is the issuer that was named.
func (p *Provider) Check(ctx context.Context) error {
	_, err := p.discover(ctx)
	return err
}

func (p *Provider) client(found *discovered, returnTo string) *oauth2.Config {
	return &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret,
		Endpoint: found.Endpoint(), Scopes: found.scopes, RedirectURL: returnTo,
	}
}

func derive(purpose, secret string) string {
	sum := sha256.Sum256([]byte(purpose + " " + secret))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// Start returns where to send a browser, and the secret that it must bring to Finish.
func (p *Provider) Start(ctx context.Context, returnTo string) (url, secret string, err error) {
	found, err := p.discover(ctx)
	if err != nil {
		return "", "", err
	}
	secret = oauth2.GenerateVerifier()
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(secret), oidc.Nonce(derive("nonce", secret))}
	return p.client(found, returnTo).AuthCodeURL(derive("state", secret), options...), secret, nil
}

// Finish says who signed in, given the code and the state with which the provider sent the browser back.
func (p *Provider) Finish(ctx context.Context, returnTo, secret, code, state string) (access.Person, error) {
	if secret == "" || subtle.ConstantTimeCompare([]byte(state), []byte(derive("state", secret))) != 1 {
		return access.Person{}, problem.Unauthorized("this sign-in was not started in this browser, or took too long; sign in again")
	}
	found, err := p.discover(ctx)
	if err != nil {
		return access.Person{}, err
	}
	ctx = oidc.ClientContext(ctx, web)
	grant, err := p.client(found, returnTo).Exchange(ctx, code, oauth2.VerifierOption(secret))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The rest of the provider's answer may quote the client's secret.
		return access.Person{}, problem.Unauthorized(
			"the provider refused the sign-in with %.60q; if it does so again, check the server's client ID and secret",
			cmp.Or(refused.ErrorCode, refused.Response.Status))
	} else if err != nil {
		return access.Person{}, unavailable(err)
	}
	token, err := p.verify(ctx, found, grant, derive("nonce", secret))
	if err != nil {
		return access.Person{}, problem.Unauthorized("the provider's ID token is not valid: %.300v", err)
	}
	return p.person(ctx, found, grant, token)
}

func (p *Provider) verify(ctx context.Context, found *discovered, grant *oauth2.Token, nonce string) (*oidc.IDToken, error) {
	text, _ := grant.Extra("id_token").(string)
	token, err := found.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, text)
	if err != nil {
		return nil, err
	}
	// The library checks the signature, the issuer, the audience and the expiry, and leaves these.
	var issued struct {
		To string `json:"azp"`
	}
	switch err := token.Claims(&issued); {
	case err != nil:
		return nil, err
	case token.Nonce != nonce:
		return nil, errors.New("its nonce is not that of this sign-in")
	case issued.To != "" && issued.To != p.ClientID:
		return nil, errors.New("it was issued to another client")
	case token.Subject == "":
		return nil, errors.New("it has no subject")
	}
	return token, nil
}
