package server_test

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/internal/testutil/natstest"
	"github.com/borescope/borescope/internal/testutil/oidctest"
	"github.com/borescope/borescope/probes"
)

const ann = "ann@example.com"

func TestAPersonHasTheirGroupsHighestRoleAndTheirName(t *testing.T) {
	p := oidctest.Start(t)
	r := newRig(t, withProvider(p))
	r.agent("a", shop(1))
	trip := r.visit(p, oidctest.Person(ann, "viewers", "probers", "cooks"))
	if trip.there.Get("code_challenge_method") != "S256" || !strings.HasPrefix(trip.back.String(), "https://borescope.test/login?") {
		t.Errorf("went with %v, and came back to %v", trip.there, trip.back)
	}
	signedIn := r.finish(trip)
	who := decoded[probes.Caller](r, signedIn, 200)
	if left := time.Until(who.ExpiresAt); who.Name != ann || who.Role != "prober" || left > 12*time.Hour || left < 11*time.Hour {
		t.Errorf("got %+v", who)
	}
	for _, cookie := range (&http.Response{Header: signedIn.header}).Cookies() {
		if !cookie.Secure || !cookie.HttpOnly {
			t.Errorf("the cookie is %v", cookie)
		}
	}
	for _, headers := range [][]string{browser(signedIn), bearer(r.logIn(browser(signedIn)).Secret)} {
		probe := decoded[probes.Probe](r, r.as("", "POST /probes", spec(nil), headers...), 201)
		if events := list[probes.Event](r, "/audit?probe="+probe.ID); probe.Owner != ann || events[0].Actor != ann {
			t.Errorf("the owner is %q, and the events are %+v", probe.Owner, events)
		}
	}
	if got := r.finish(trip); got.status != 401 {
		t.Errorf("the provider's code worked twice: %s", got.body)
	}
}

func TestASignInThatIsWrongInAnyWayIsRefusedWithTheCause(t *testing.T) {
	p := oidctest.Start(t)
	r := newRig(t, withProvider(p))
	claim := func(name string, value any) trip {
		user := oidctest.Person(ann, "admins")
		user.Token[name] = value
		return r.visit(p, user)
	}
	good := func() trip { return r.visit(p, oidctest.Person(ann, "admins")) }
	wrongState, noCookie, otherBrowser, stolenCode := good(), good(), good(), good()
	wrongState.state += "x"
	noCookie.headers = browser()
	otherBrowser.headers = good().headers
	stolenCode.code = good().code // which PKCE ties to another browser
	for _, c := range []struct {
		trip   trip
		status int
		says   string
	}{
		{claim("iss", "http://127.0.0.1/other"), 401, "different provider"},
		{claim("aud", "another-client"), 401, "audience"},
		{claim("azp", "another-client"), 401, "another client"},
		{claim("nonce", "another"), 401, "nonce"},
		{claim("nonce", nil), 401, "nonce"},
		{claim("exp", time.Now().Add(-time.Minute).Unix()), 401, "expired"},
		{claim("sub", ""), 401, "subject"},
		{wrongState, 401, "not started in this browser"},
		{noCookie, 401, "not started in this browser"},
		{otherBrowser, 401, "not started in this browser"},
		{stolenCode, 401, "invalid_grant"},
		{claim("groups", []string{"cooks", "Admins"}), 403, `["cooks" "Admins"]`},
		{claim("groups", nil), 403, "no groups"},
		{r.visit(p, oidctest.User{Subject: "1", Info: obj{"sub": "2", "groups": "admins"}}), 401, "another subject"},
	} {
		got := r.finish(c.trip)
		if got.status != c.status || !strings.Contains(got.Detail, c.says) || r.who(browser(got)).status != 401 {
			t.Errorf("want %d and %s, got %s", c.status, c.says, got.body)
		}
	}
	if refused := list[probes.Event](r, "/audit?action=session"); len(refused) != 2 || refused[0].Action != "session.refuse" {
		t.Errorf("got %+v", refused)
	}
	if got := r.as("", "POST /session/provider", nil, "Origin", "https://other.test"); got.status != 403 {
		t.Errorf("another origin started a sign-in: %s", got.body)
	}
}

func TestNamesAndGroupsAreReadAsProvidersGiveThem(t *testing.T) {
	p := oidctest.Start(t)
	r := newRig(t, withProvider(p))
	for name, user := range map[string]oidctest.User{
		"bo":             {Subject: "1", Token: obj{"email": ann, "preferred_username": "bo", "groups": "viewers"}},
		"cy@example.com": {Subject: "2", Info: obj{"email": "cy@example.com", "email_verified": "true", "groups": []any{7, "viewers"}}},
		"3":              {Subject: "3", Token: obj{"preferred_username": "a\nb", "groups": []string{"viewers"}}},
	} {
		if who := decoded[probes.Caller](r, r.finish(r.visit(p, user)), 200); who.Name != name || who.Role != "viewer" {
			t.Errorf("%s is %+v", name, who)
		}
	}
	r.stop()
	r.config.OIDC.GroupsClaim, r.config.OIDC.Roles = "email", map[string]probes.Role{ann: "admin"}
	r.start()
	r.signIn(p, ann)
	if got := r.finish(r.visit(p, oidctest.User{Subject: "4", Token: obj{"email": ann}})); got.status != 403 {
		t.Errorf("an address that is not verified got %s", got.body)
	}
}

func TestTheProviderMayRotateItsKeyOrBeAway(t *testing.T) {
	p := oidctest.Start(t)
	r := newRig(t, withProvider(p))
	r.signIn(p, ann, "viewers")
	p.RotateKey()
	session := r.signIn(p, ann, "viewers")

	r.stop()
	r.config.OIDC.ClientSecret = "not-the-secret"
	r.start()
	got := r.finish(r.visit(p, oidctest.Person(ann, "viewers")))
	if !strings.Contains(got.Detail, "invalid_client") || bytes.Contains(got.body, []byte("not-the-secret")) {
		t.Errorf("with a wrong secret: %s", got.body)
	}

	r.stop()
	must(t, p.Server.Close())
	r.start()
	if got := r.as("", "POST /session/provider", nil, browser()...); got.Code != probes.ProviderUnavailable {
		t.Errorf("got %s", got.body)
	}
	if r.who(session).status != 200 || r.who(bearer(adminToken)).status != 200 {
		t.Error("a session or a token ended with the provider")
	}
}

func TestAPersonsSessionsWorkThroughAnyReplicaAndEndOnTime(t *testing.T) {
	p, url := oidctest.Start(t), natstest.Start(t, 1).URL()
	onNATS := func(r *rig) { r.nats = url }
	one, two := newRig(t, withProvider(p), onNATS), newRig(t, withProvider(p), onNATS)
	session := browser(two.finish(one.visit(p, oidctest.Person(ann, "viewers"))))
	code, verifier := one.handOver(session)
	command := decoded[probes.Caller](two, two.as("", "POST /session", obj{"code": code, "verifier": verifier}), 200)
	if inBrowser := decoded[probes.Caller](one, one.who(session), 200); !inBrowser.ExpiresAt.Equal(command.ExpiresAt) {
		t.Errorf("the browser is %+v, and the command %+v", inBrowser, command)
	}
	one.as(command.Secret, "DELETE /session", nil)
	if two.who(bearer(command.Secret)).status != 401 || two.who(session).status != 200 {
		t.Error("signing the command out did not end it, or ended the browser")
	}

	two.stop()
	two.config.OIDC.SessionLife = 5 * time.Second
	two.start()
	brief := two.signIn(p, "bo@example.com", "viewers")
	command = two.logIn(brief)
	next(t, one.stream(command.Secret, ""), nil)
	two.signIn(p, "bo@example.com", "viewers") // which brings no old session back
	for _, headers := range [][]string{brief, bearer(command.Secret)} {
		if got := one.who(headers); got.status != 401 || time.Now().Before(command.ExpiresAt) {
			t.Errorf("got %s at %v", got.body, time.Now())
		}
	}
}

func TestAPersonLosesAccessWithTheirGroupOrByRevocation(t *testing.T) {
	p := oidctest.Start(t)
	r := newRig(t, withProvider(p))
	restart := func(change func()) { r.stop(); change(); r.start() }
	for name, end := range map[string]func(){
		"left the group": func() { r.finish(r.visit(p, oidctest.Person(ann, "cooks"))) },
		"was demoted":    func() { r.signIn(p, ann, "viewers") },
		"was revoked": func() {
			tokens := list[probes.Token](r, "/tokens")
			at := slices.IndexFunc(tokens, func(t probes.Token) bool { return t.Subject == ann })
			want[obj](r, 204, "DELETE /tokens/"+tokens[at].ID, nil)
		},
	} {
		session := r.signIn(p, ann, "admins")
		frames := r.stream(r.logIn(session).Secret, "")
		end()
		next(t, frames, nil)
		r.signIn(p, ann, "admins")
		if got := r.who(session); got.status != 401 {
			t.Errorf("she %s, and her old session has %s", name, got.body)
		}
	}

	session := r.signIn(p, ann, "admins")
	for _, token := range list[probes.Token](r, "/tokens") {
		if token.Name == "admin" { // it is the way in when the provider is away
			want[obj](r, 422, "DELETE /tokens/"+token.ID, nil)
		}
	}
	restart(func() { r.config.OIDC.Roles["admins"] = "viewer" })
	if who := decoded[probes.Caller](r, r.who(session), 200); who.Role != "viewer" {
		t.Errorf("after a change of roles: %+v", who)
	}
	restart(func() { r.config.OIDC.Issuer += "/other" })
	if got := r.who(session); got.status != 401 || len(list[probes.Token](r, "/tokens")) != 2 {
		t.Errorf("under another provider: %s", got.body)
	}
}

func TestAPersonIsListedUntilTheirLastSessionEnds(t *testing.T) {
	p := oidctest.Start(t)
	r := newRig(t, withProvider(p))
	inBrowser := r.signIn(p, ann, "viewers")
	for _, session := range [][]string{inBrowser, bearer(r.logIn(inBrowser).Secret)} {
		if tokens := list[probes.Token](r, "/tokens"); len(tokens) != 3 || tokens[0].Name != ann {
			t.Errorf("while she has a session: %+v", tokens)
		}
		r.as("", "DELETE /session", nil, session...)
	}
	if tokens := list[probes.Token](r, "/tokens"); len(tokens) != 2 {
		t.Errorf("after she signed out: %+v", tokens)
	}
}

func TestACommandsCodeWorksOnceAndOnlyWithItsVerifier(t *testing.T) {
	r := newRig(t)
	signedIn := r.as("", "POST /session", obj{"token": adminToken}, browser()...)
	session := browser(signedIn)
	code, verifier := r.handOver(session)
	asCookie := func(secret string) []string { return append(browser(), "Cookie", "borescope_session="+secret) }
	_, cookie, _ := strings.Cut(session[len(session)-1], "=")
	for what, got := range map[string]answer{
		"the code as a token":     r.who(bearer(code)),
		"the code as a cookie":    r.who(asCookie(code)),
		"the code alone":          r.as("", "POST /session", obj{"code": code}),
		"another verifier":        r.as("", "POST /session", obj{"code": code, "verifier": verifier + "x"}),
		"a cookie as a token":     r.who(bearer(cookie)),
		"a cookie as the code":    r.as("", "POST /session", obj{"code": cookie, "verifier": verifier}),
		"a command's as a cookie": r.who(asCookie(r.logIn(session).Secret)),
	} {
		if got.status != 401 {
			t.Errorf("%s: %s", what, got.body)
		}
	}
	for _, status := range []int{200, 401} {
		if got := r.as("", "POST /session", obj{"code": code, "verifier": verifier}); got.status != status {
			t.Errorf("want %d, got %s", status, got.body)
		}
	}
	if got := r.as("", "POST /session/provider", nil, browser()...); got.status != 404 {
		t.Errorf("with no provider: %s", got.body)
	}
}
