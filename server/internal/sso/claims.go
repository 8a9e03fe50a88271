package sso

import (
	"context"
	"maps"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/borescope/borescope/server/internal/access"
	"github.com/borescope/borescope/server/internal/problem"
)

// claims are what a provider says of a person.
type claims map[string]any

func (p *Provider) person(ctx context.Context, found *discovered, grant *oauth2.Token, token *oidc.IDToken) (access.Person, error) {
	said := claims{}
	if err := token.Claims(&said); err != nil {
		return access.Person{}, unavailable(err)
	}
	// A provider may leave all but the subject out of the ID token (OpenID Connect Core, 5.4).
	if (said[p.GroupsClaim] == nil || said.name() == "") && found.UserInfoEndpoint() != "" {
		info, err := found.UserInfo(ctx, oauth2.StaticTokenSource(grant))
		if err != nil {
			return access.Person{}, unavailable(err)
		}
		if info.Subject != token.Subject {
			return access.Person{}, problem.Unauthorized("the provider's user info is of another subject than its ID token")
		}
		more := claims{}
		if err := info.Claims(&more); err != nil {
			return access.Person{}, unavailable(err)
		}
		maps.Copy(said, more)
	}
	person := access.Person{Subject: token.Subject, Name: said.name(), Groups: said.list(p.GroupsClaim)}
	if person.Name == "" {
		person.Name = token.Subject
	}
	return person, nil
}

// list reads a claim that is a list of strings, or one string. Anyone can type another's
// address into a profile, so an address counts only once the provider has verified it.
func (c claims) list(name string) (all []string) {
	if verified := c["email_verified"]; name == "email" && verified != true && verified != "true" {
		return nil
	}
	items, isList := c[name].([]any)
	if !isList {
		items = []any{c[name]}
	}
	for _, item := range items {
		if text, ok := item.(string); ok {
			all = append(all, text)
		}
	}
	return all
}

func (c claims) name() string {
	for _, claim := range []string{"email", "preferred_username"} {
		if names := c.list(claim); len(names) == 1 && access.GoodName(names[0]) {
			return names[0]
		}
	}
	return ""
}
