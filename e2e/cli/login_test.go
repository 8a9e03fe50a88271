package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/oidctest"
	"github.com/borescope/borescope/probes"
)

// browser does what the dashboard's pages do to sign in.
type browser struct {
	r *rig.Rig
	http.Client
}

func (b *browser) call(method, link string, body rig.JSON) string {
	t := b.r.T
	t.Helper()
	text, err := json.Marshal(body)
	rig.Must(t, err)
	req, err := http.NewRequestWithContext(t.Context(), method, link, bytes.NewReader(text))
	rig.Must(t, err)
	req.Header.Set("Origin", b.r.URL)
	resp, err := b.Do(req)
	rig.Must(t, err)
	defer resp.Body.Close()
	text, err = io.ReadAll(resp.Body)
	rig.Must(t, err)
	return string(text)
}

func (b *browser) post(path string, body rig.JSON) map[string]string {
	b.r.T.Helper()
	return decode[map[string]string](b.r.T, b.call("POST", b.r.URL+"/api/v1"+path, body))
}

func TestLoginGivesCommandsAPersonsIdentity(t *testing.T) {
	t.Parallel()
	r, provider := rig.Empty(t), oidctest.Start(t)
	_, stderr := run(r, 2, "server", "--data", r.Path("server"), "--oidc-issuer", provider.Issuer(), "--oidc-client-id", "x")
	contains(t, stderr, "--oidc-role")
	_, stderr = run(r, 2, "server", "--data", r.Path("server"), "--oidc-issuer", provider.Issuer(), "--oidc-role", "a=prober, b=Admin")
	contains(t, stderr, "repeat the flag")
	r.StartServer("--oidc-issuer", provider.Issuer(), "--oidc-client-id", provider.ClientID,
		"--oidc-client-secret", provider.ClientSecret, "--oidc-role", "cn=on-call = Prober")
	r.StartAgent()
	r.Start("lab")
	b := &browser{r: r}
	b.Jar, _ = cookiejar.New(nil)
	back := provider.Visit(b.post("/session/provider", nil)["url"], oidctest.Person("ann@example.com", "cn=on-call")).Query()
	b.post("/session", rig.JSON{"code": back.Get("code"), "state": back.Get("state")})

	asAnn := func(args ...string) *rig.Child {
		cmd := r.Borescope(args...) // with no PATH, it finds no browser to open
		cmd.Env = append(cmd.Env, "BORESCOPE_SERVER="+r.URL, "BORESCOPE_TOKEN=", "XDG_CONFIG_HOME="+r.Path("config"), "PATH=")
		return r.Run(cmd)
	}
	ends := func(c *rig.Child, status int, says string) string {
		t.Helper()
		if got := c.Wait(); got != status {
			t.Fatalf("%s exited with %d", c, got)
		}
		contains(t, c.Stderr(), says)
		return c.Stdout()
	}
	allow := func(login *rig.Child) (code, port string) {
		link, err := url.Parse(login.Logged(`(http://\S+)\n`))
		rig.Must(t, err)
		return b.post("/session/codes", rig.JSON{"challenge": link.Query().Get("challenge")})["code"], link.Query().Get("port")
	}
	ends(asAnn("ps"), 2, "run borescope login")

	login := asAnn("login")
	code, port := allow(login)
	contains(t, b.call("GET", "http://127.0.0.1:"+port+"/?code=stray", nil), "not signed in")
	contains(t, b.call("GET", "http://127.0.0.1:"+port+"/?code="+code, nil), "You can close")
	ends(login, 0, "Signed in as ann@example.com, with the role prober")
	saved, _ := filepath.Glob(r.Path("config", "borescope", "logins", "*"))
	if info, err := os.Stat(saved[0]); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the saved sign-in is %v, %v", info, err)
	}
	probe := decode[probes.Probe](t, ends(asAnn("probe", "add", "--service", "lab", "Cart.Add", "--json"), 0, ""))
	ends(asAnn("audit"), 1, "needs the role admin")
	ends(asAnn("logout"), 0, "")
	ends(asAnn("ps"), 2, "run borescope login")

	login = asAnn("login", "--no-browser")
	code, _ = allow(login)
	login.Tell(" %s\r", code)
	ends(login, 0, "Signed in as")
	stdout, _ := run(r, 0, "audit", "--probe", probe.ID[:5], "--actor", "Ann@example.com", "--since", "2020-01-02 03:04")
	contains(t, stdout, "ann@example.com", "probe.create", "Cart).Add in lab")
	run(r, 0, "token", "rm", "ann@example.com")
	ends(asAnn("ps"), 1, "your sign-in has ended")
}
