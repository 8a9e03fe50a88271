package main

import (
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server"
)

// oidcFlags are the server's flags for signing people in.
type oidcFlags struct {
	server.OIDC
	roles []string
}

func (f *oidcFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.Issuer, "oidc-issuer", "", "let people sign in through the OpenID Connect provider at this `URL`")
	flags.StringVar(&f.ClientID, "oidc-client-id", "", "this server's client `ID` there")
	flags.StringVar(&f.ClientSecret, "oidc-client-secret", "", "its `secret`, best set by BORESCOPE_OIDC_CLIENT_SECRET")
	flags.StringArrayVar(&f.roles, "oidc-role", nil, "give a group the role viewer, prober or admin, as `GROUP=ROLE` (repeats)")
	flags.StringVar(&f.GroupsClaim, "oidc-groups-claim", server.DefaultGroupsClaim, "the `claim` that lists a person's groups")
	flags.DurationVar(&f.SessionLife, "oidc-session", server.DefaultSessionLife, "how long a sign-in lasts")
}

// A group from LDAP has commas of its own, so only one that follows a role shows a list.
var severalRoles = regexp.MustCompile(`(?i)=\s*(viewer|prober|admin)\s*,[^,]*=\s*(viewer|prober|admin)\s*$`)

func (f *oidcFlags) settings() (server.OIDC, error) {
	o := f.OIDC
	o.Issuer = strings.TrimSuffix(strings.TrimSpace(o.Issuer), "/.well-known/openid-configuration")
	o.ClientID, o.ClientSecret = strings.TrimSpace(o.ClientID), strings.TrimSpace(o.ClientSecret)
	o.Roles = map[string]probes.Role{}
	for _, typed := range f.roles {
		if severalRoles.MatchString(typed) {
			return o, usagef("--oidc-role is %q, which gives several roles; repeat the flag for each group", typed)
		}
		at := strings.LastIndexByte(typed, '=') // a group from LDAP has some of its own
		if at < 0 {
			return o, usagef("--oidc-role is %q; write GROUP=ROLE, such as on-call=prober", typed)
		}
		group, role := strings.TrimSpace(typed[:at]), probes.Role(strings.ToLower(strings.TrimSpace(typed[at+1:])))
		if before, ok := o.Roles[group]; ok && before != role {
			return o, usagef("--oidc-role gives the group %q both %s and %s", group, before, role)
		}
		o.Roles[group] = role
	}
	if o.Issuer != "" && o.SessionLife == 0 {
		return o, usagef("--oidc-session must be above zero")
	}
	if err := o.Check(); err != nil {
		return o, usageError{err}
	}
	return o, nil
}
