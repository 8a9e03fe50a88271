package server_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/probes"
)

func TestFirstTokensAreMadeOnceAndOnlyHashesAreStored(t *testing.T) {
	r := newRig(t, func(r *rig) { r.config.AdminToken, r.config.AgentToken = "", "" })
	admin, agent := r.server.Tokens()
	r.stop()
	r.start()
	made := r.as(admin, "POST /tokens", obj{"name": "x", "role": "Viewer "})
	backup := r.as(admin, "GET /backup", nil).body
	for name, secret := range map[string]string{"admin.token": admin, "agent.token": agent} {
		text, _ := os.ReadFile(filepath.Join(r.config.Data, name))
		info, err := os.Stat(filepath.Join(r.config.Data, name))
		if err != nil || info.Mode().Perm() != 0o600 || string(text) != secret+"\n" {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	if made.status != 201 || !bytes.Contains(made.body, []byte("bsc_")) || bytes.Contains(backup, []byte("bsc_")) || bytes.Contains(r.as(admin, "GET /tokens", nil).body, []byte("bsc_")) {
		t.Errorf("a secret is stored or listed, or was not given: %s", made.body)
	}
	r.stop()
	r.config.AdminToken = adminToken
	r.start()
	if r.as(admin, "GET /probes", nil).status != 401 || r.as(adminToken, "GET /probes", nil).status != 200 {
		t.Error("a token that was given did not replace the one that was made")
	}
}

func TestRevokingOrExpiryEndsRequestsAndSockets(t *testing.T) {
	r := newRig(t)
	viewer, host := r.token(probes.NewToken{Role: "viewer"}), r.token(probes.NewToken{Role: "agent"})
	frames := r.stream(viewer.Secret, "")
	a := r.newAgent("a")
	a.Servers[0].Token = host.Secret
	a.connect()
	want[obj](r, 204, "DELETE /tokens/"+viewer.ID, nil)
	want[obj](r, 204, "DELETE /tokens/"+host.ID, nil)
	next(t, frames, nil)
	a.awaitRefusal("revoked")

	brief := r.token(probes.NewToken{Role: "viewer", TTL: "1500ms"})
	next(t, r.stream(brief.Secret, ""), nil)
	for secret, says := range map[string]string{viewer.Secret: "revoked", brief.Secret: "expired"} {
		if got := r.as(secret, "GET /probes", nil); got.status != 401 || !strings.Contains(got.Detail, says) {
			t.Errorf("got %s", got.body)
		}
	}
}

func TestAFirstTokenStaysRevokedButTheLastAdminStays(t *testing.T) {
	r := newRig(t)
	tokens := list[probes.Token](r, "/tokens")
	first := tokens[slices.IndexFunc(tokens, func(t probes.Token) bool { return t.Role == "admin" })]
	want[obj](r, 422, "DELETE /tokens/"+first.ID, nil)
	second := r.token(probes.NewToken{Role: "admin"})
	want[obj](r, 204, "DELETE /tokens/"+first.ID, nil)
	r.stop()
	r.start()
	if r.as(adminToken, "GET /probes", nil).status != 401 || r.as(second.Secret, "GET /probes", nil).status != 200 {
		t.Error("a restart changed who may call")
	}
}

func TestATokenLimitedToServicesSeesNothingElse(t *testing.T) {
	r := newRig(t)
	a := r.agent("a", shop(1), process(2, "bank", newBuild))
	r.agent("bank-host", process(1, "bank", newBuild))
	own, foreign, wide := r.create(nil), r.create(obj{"target": obj{"service": "bank"}}), r.create(obj{"target": obj{"host": "a"}})
	token := r.token(probes.NewToken{Role: "prober", Services: []string{"shop"}}).Secret
	frames := r.stream(token, "")
	for i, p := range []probes.Probe{foreign, wide, own} {
		a.emit(p.ID, i+1, 1)
	}
	next(t, frames, func(f client.Frame) bool {
		if f.Probe != own.ID {
			t.Errorf("the stream has %+v", f)
		}
		return isSnapshot(f)
	})
	for _, path := range []string{"/agents", "/services", "/processes", "/probes"} {
		if got := string(r.as(token, "GET "+path, nil).body); strings.Contains(got, "bank") || strings.Contains(got, wide.ID) || strings.Contains(got, `"items":[]`) {
			t.Errorf("%s: %s", path, got)
		}
	}
	snapshot := list[probes.Snapshot](r, "/probes/"+foreign.ID+"/snapshots")[0].ID
	for _, request := range []string{
		"GET /probes/" + wide.ID, "PATCH /probes/" + foreign.ID, "DELETE /probes/" + foreign.ID, "GET /probes/" + foreign.ID + "/instances",
		"GET /probes/" + foreign.ID + "/snapshots", "GET /snapshots/" + snapshot, "GET /stream?probe=" + foreign.ID,
		"GET /builds/" + newBuild + "/functions", "GET /builds/" + newBuild + "/source?file=cart.go",
	} {
		if got := r.as(token, request, "{}"); got.status != 404 {
			t.Errorf("%s: %d", request, got.status)
		}
	}
	for status, target := range map[int]obj{201: {"service": "shop"}, 403: {"pid": 2}, 422: {"service": "shop", "host": "elsewhere"}} {
		if got := r.as(token, "POST /probes", spec(obj{"target": target})); got.status != status || bytes.Contains(got.body, []byte("bank")) {
			t.Errorf("%v: %s", target, got.body)
		}
	}
}

func TestACookieWorksOnlyFromTheServersOwnPages(t *testing.T) {
	r := newRig(t)
	_, code, _ := strings.Cut(r.server.SignInLink(r.url), "/#code=")
	for status, body := range map[int]obj{401: {"token": "wrong"}, 403: {"token": agentToken}} {
		if got := r.as("", "POST /session", body); got.status != status {
			t.Errorf("%v: %d", body, got.status)
		}
	}
	if got := r.as("", "POST /session", obj{"code": code}, "Origin", "http://other.test"); got.status != 403 {
		t.Errorf("signing in from another origin: %d", got.status)
	}
	set, err := http.ParseSetCookie(r.as("", "POST /session", obj{"code": code}, "Origin", r.url).header.Get("Set-Cookie"))
	must(t, err)
	if !set.HttpOnly || set.SameSite != http.SameSiteStrictMode || r.as("", "POST /session", obj{"code": code}).status != 401 {
		t.Errorf("the cookie is %v, or the link worked twice", set)
	}
	cookie := set.Name + "=" + set.Value
	for _, c := range []struct {
		status  int
		request string
		headers []string
	}{
		{200, "GET /session", nil},
		{404, "DELETE /probes/x", []string{"Origin", r.url}},
		{403, "DELETE /probes/x", nil},
		{403, "DELETE /probes/x", []string{"Origin", "http://127.0.0.1:1"}},
		{403, "GET /probes", []string{"Origin", "null"}},
		{403, "GET /probes", []string{"Sec-Fetch-Site", "same-site"}},
		{401, "DELETE /probes/x", []string{"Host", "rebound.test", "Origin", "http://rebound.test"}},
	} {
		if got := r.as("", c.request, nil, append(c.headers, "Cookie", cookie)...); got.status != c.status {
			t.Errorf("%s with %v: %d %s", c.request, c.headers, got.status, got.body)
		}
	}
	dial := func(origin string) (*websocket.Conn, error) {
		ws, resp, err := websocket.DefaultDialer.Dial("ws"+r.url[4:]+"/api/v1/stream", http.Header{"Cookie": {cookie}, "Origin": {origin}})
		_ = resp.Body.Close()
		return ws, err
	}
	if _, err := dial("http://other.test"); err == nil {
		t.Error("another origin opened a stream")
	}
	ws, err := dial(r.url)
	must(t, err)
	defer func() { _ = ws.Close() }()
	r.as("", "DELETE /session", nil, "Cookie", cookie, "Origin", r.url)
	for err == nil {
		_, _, err = ws.ReadMessage()
	}
	if got := r.as("", "GET /session", nil, "Cookie", cookie); got.status != 401 {
		t.Errorf("after signing out: %d", got.status)
	}
}

func TestTheAuditLogSaysWhoDidWhat(t *testing.T) {
	r := newRig(t)
	r.agent("a", shop(1))
	ann := r.token(probes.NewToken{Name: "ann", Role: "prober"})
	p := r.create(nil)
	for _, request := range []string{"GET /probes/" + p.ID + "/snapshots", "GET /probes/" + p.ID + "/snapshots", "PATCH /probes/" + p.ID} {
		r.as(ann.Secret, request, obj{"when": "qty > 2"})
	}
	r.stream(ann.Secret, p.ID)
	r.as(ann.Secret, "DELETE /probes/"+p.ID, nil)
	want[obj](r, 204, "DELETE /tokens/"+ann.ID, nil)
	var got []string
	events := list[probes.Event](r, "/audit")
	for _, e := range slices.Backward(events) {
		got = append(got, e.Actor+" "+e.Action+" "+strings.NewReplacer(p.ID, "P", ann.ID, "T").Replace(e.Object))
	}
	const want = "[admin token.create T admin probe.create P ann snapshots.read P ann probe.update P ann snapshots.stream P ann probe.delete P admin token.delete T]"
	if fmt.Sprint(got) != want || !strings.Contains(events[1].Detail, "qty") || events[1].Address != "127.0.0.1" {
		t.Errorf("got %v\n%+v", got, events[1])
	}
}
