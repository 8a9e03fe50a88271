package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/access"
	"github.com/borescope/borescope/server/internal/sso"
)

// What an OIDC's zero values mean.
const (
	DefaultGroupsClaim = "groups"
	DefaultSessionLife = 12 * time.Hour
)

// OIDC lets people sign in through an OpenID Connect provider. Without an Issuer it is off.
type OIDC struct {
	Issuer, ClientID string
	ClientSecret     string                 // empty for a public client
	Roles            map[string]probes.Role // by group; someone in none of them is refused
	GroupsClaim      string
	SessionLife      time.Duration
}

// Check says what is wrong with the settings. It does not call the provider.
func (o OIDC) Check() error {
	if o.Issuer == "" {
		if o.ClientID != "" || o.ClientSecret != "" || len(o.Roles) > 0 {
			return errors.New("sign-in needs the provider's URL, as --oidc-issuer")
		}
		return nil
	}
	u, err := url.Parse(o.Issuer)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return fmt.Errorf("--oidc-issuer is %q; write a URL such as https://id.example.com", o.Issuer)
	}
	loopback := strings.EqualFold(u.Hostname(), "localhost") || net.ParseIP(u.Hostname()).IsLoopback()
	switch {
	case u.Scheme == "http" && !loopback:
		return errors.New("--oidc-issuer must be https://, or anyone on the network could sign in as anyone")
	case o.ClientID == "":
		return errors.New("--oidc-issuer needs --oidc-client-id")
	case len(o.Roles) == 0:
		return errors.New("--oidc-issuer needs an --oidc-role GROUP=ROLE, or nobody could sign in")
	case o.SessionLife < 0:
		return errors.New("--oidc-session must be above zero")
	}
	for group, role := range o.Roles {
		if group == "" || !slices.Contains([]probes.Role{probes.RoleViewer, probes.RoleProber, probes.RoleAdmin}, role) {
			return fmt.Errorf("--oidc-role is %q; write GROUP=ROLE, with viewer, prober or admin", group+"="+string(role))
		}
	}
	return nil
}

func (o OIDC) people() access.People {
	return access.People{Issuer: o.Issuer, Roles: o.Roles, Life: cmp.Or(o.SessionLife, DefaultSessionLife)}
}

func (o OIDC) provider() *sso.Provider {
	if o.Issuer == "" {
		return nil
	}
	return &sso.Provider{
		Issuer: o.Issuer, ClientID: o.ClientID, ClientSecret: o.ClientSecret, GroupsClaim: cmp.Or(o.GroupsClaim, DefaultGroupsClaim),
	}
}

// checkProvider tells the operator of a wrong issuer before someone tries to sign in.
func (s *Server) checkProvider(ctx context.Context) {
	if s.api.Provider == nil {
		return
	}
	if err := s.api.Provider.Check(ctx); err != nil {
		s.config.Log.Warn("people cannot sign in yet", "error", err)
	}
}
