package server_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/borescope/borescope/internal/testutil/oidctest"
	"github.com/borescope/borescope/probes"
)

// mcp speaks the newest protocol, which e2e/peers does not.
func (r *rig) mcp(token string) *mcp.ClientSession {
	r.t.Helper()
	bearing := oauth2.NewClient(r.t.Context(), oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}))
	transport := &mcp.StreamableClientTransport{Endpoint: r.url + "/mcp", HTTPClient: bearing}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(r.t.Context(), transport, nil)
	must(r.t, err)
	r.t.Cleanup(func() { _ = session.Close() })
	return session
}

func TestMCPTakesOnlyAViewersTokenOrBetter(t *testing.T) {
	r := newRig(t)
	const ping = `{"jsonrpc": "2.0", "id": 1, "method": "ping"}`
	for _, c := range []struct {
		status  int
		body    string
		headers []string
	}{
		{200, ping, bearer(adminToken)},
		{401, ping, nil},
		{401, ping, bearer("wrong")},
		{401, ping, browser(r.as("", "POST /session", obj{"token": adminToken}, browser()...))},
		{403, ping, bearer(agentToken)},
		{403, ping, append(bearer(adminToken), "Origin", "https://other.test")},
		{422, " [" + ping + "]", bearer(adminToken)},
		{400, "{", bearer(adminToken)},
	} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, r.url+"/mcp", strings.NewReader(c.body))
		must(t, err)
		req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		for i := 0; i < len(c.headers); i += 2 {
			req.Header.Set(c.headers[i], c.headers[i+1])
		}
		req.Host = req.Header.Get("Host")
		resp, err := web.Do(req)
		must(t, err)
		if _ = resp.Body.Close(); resp.StatusCode != c.status {
			t.Errorf("%s with %v: %d", c.body, c.headers, resp.StatusCode)
		}
	}
}

func TestMCPToolsActAsTheirCallerAndClearUpWhenCancelled(t *testing.T) {
	provider := oidctest.Start(t)
	r := newRig(t, withProvider(provider))
	r.agent("a", shop(1), process(2, "bank", newBuild))
	limited := r.mcp(r.token(probes.NewToken{Role: "prober", Services: []string{"shop"}}).Secret)
	for tool, arguments := range map[string]obj{"services": {}, "find_code": {"service": "vault"}} {
		got, err := limited.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		must(t, err)
		if text := got.Content[0].(*mcp.TextContent).Text; !strings.Contains(text, "shop") || strings.Contains(text, "bank") {
			t.Errorf("%s: %s", tool, text)
		}
	}

	person := r.mcp(r.logIn(r.signIn(provider, ann, "probers")).Secret)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		_, _ = person.CallTool(ctx, &mcp.CallToolParams{Name: "capture", Arguments: spec(obj{"wait": "5m"})})
	}()
	eventually(t, "it is placed", func() bool { return len(list[obj](r, "/probes")) == 1 })
	cancel()
	eventually(t, "it is removed", func() bool {
		return summary(list[probes.Event](r, "/audit?action=probe")) == ann+" probe.delete, "+ann+" probe.create"
	})
}
