package fleet

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/testutil/natstest"
	"github.com/borescope/borescope/probes"
)

// says runs borescope, checks its exit status and what it tells the user, and returns its output.
func says(r *rig.Rig, status int, message string, args ...string) string {
	r.T.Helper()
	stdout, stderr, got := r.Output(args...)
	if got != status || !strings.Contains(stderr, message) {
		r.T.Fatalf("borescope %v: exit %d, want %d and %q\n%s", args, got, status, message, stderr)
	}
	return stdout
}

func TestTokensAreManagedFromTheCommandLine(t *testing.T) {
	t.Parallel()
	r := startServer(t)
	server := "--server=" + r.URL
	secret := strings.TrimSpace(says(r, 0, "not be shown again", "token", "add", "ann", "--role", "Prober", "--service", "shop,cart", "--ttl", "1h", server))
	ann := client.New(r.URL, secret, nil)
	_, err := ann.Probes(t.Context())
	rig.Must(t, err)
	var listed []probes.Token
	rig.Must(t, json.Unmarshal([]byte(says(r, 0, "", "token", "list", "--json", server)), &listed))
	if table := says(r, 0, "", "token", "list", server); len(listed) != 3 || listed[0].Role != "prober" || !strings.Contains(table, "shop, cart") {
		t.Errorf("the tokens are %+v\n%s", listed, table)
	}
	says(r, 1, "viewer, prober, admin or agent", "token", "add", "x", "--role", "root", server)
	says(r, 1, `"bob"`, "token", "rm", "bob", server)
	says(r, 0, "", "token", "rm", "Ann", server)
	if _, err := ann.Probes(t.Context()); err == nil {
		t.Error("a revoked token works")
	}
	says(r, 2, "write a URL", "token", "list", "--server", strings.TrimPrefix(r.URL, "http://"))
}

func TestABackupIsRestoredAndThenCopiedIntoNATS(t *testing.T) {
	t.Parallel()
	r := startServer(t)
	agents := newAgents(1, 1, r)
	stop := run(t, agents)
	awaitProcesses(t, r, 1)
	id := create(t, r, 100)
	rig.Must(t, agents[0].Emit(snapshot(id, 1), snapshot(id, 2)))
	drained(t, agents)
	stop()
	want := rig.List[probes.Snapshot](r, "/probes/"+id+"/snapshots")
	has := func(other *rig.Rig) {
		t.Helper()
		got := rig.List[probes.Snapshot](other, "/probes/"+id+"/snapshots")
		if len(got) != 2 || !reflect.DeepEqual(got, want) || len(rig.List[rig.JSON](other, "/builds/"+build+"/functions?q=handle")) != 1 {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}

	restored := rig.Empty(t)
	rig.Must(t, os.Mkdir(restored.Path("server"), 0o700))
	says(r, 0, "Saved", "backup", restored.Path("server", "borescope.db"), "--server", r.URL)
	restored.StartServer()
	has(restored)

	url := natstest.Start(t, 1).URL()
	copyArgs := []string{"server", "copy", "--data", restored.Path("server"), "--nats", url}
	says(r, 1, "must be stopped", copyArgs...)
	restored.Server.Stop()
	says(r, 0, "Copied", copyArgs...)
	has(startServer(t, "--nats", url))
}

func TestAFailedBackupLeavesTheLastOne(t *testing.T) {
	t.Parallel()
	r := startServer(t)
	rig.Must(t, os.WriteFile(r.Path("backup"), []byte("the last one"), 0o600))
	cmd := r.Borescope("backup", r.Path("backup"), "--server", r.URL)
	cmd.Env = append(cmd.Env, "BORESCOPE_TOKEN=wrong")
	status := r.Run(cmd).Wait()
	if text, _ := os.ReadFile(r.Path("backup")); status != 1 || string(text) != "the last one" {
		t.Errorf("exit %d, and the file has %q", status, text)
	}
}

func TestAPipelineUploadsADebugFileBeforeItsBuildRuns(t *testing.T) {
	t.Parallel()
	r := startServer(t)
	rig.Must(t, os.WriteFile(r.Path("shop"), []byte("shipped"), 0o600))
	rig.Must(t, os.WriteFile(r.Path("shop.debug"), []byte("\x7fELF twin"), 0o600))
	shipped := fmt.Sprintf("%x", sha256.Sum256([]byte("shipped")))
	for _, name := range []string{r.Path("shop"), strings.ToUpper(shipped)} {
		says(r, 0, shipped+". No agent runs that yet", "upload-debug", name, r.Path("shop.debug"), "--server", r.URL)
	}
	says(r, 1, "not an ELF", "upload-debug", r.Path("shop.debug"), r.Path("shop"), "--server", r.URL)
}

func TestAServerWithNoTokensMakesThemAndPrintsALink(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	cmd := r.Borescope("server", "--listen", "127.0.0.1:0", "--data", r.Path("server"))
	cmd.Env = append(cmd.Env, "BORESCOPE_TOKEN=", "BORESCOPE_AGENT_TOKEN=")
	server := r.Run(cmd)
	r.URL = server.Logged(`(http://\S+)/#code=`)
	rig.Call[rig.JSON](r, 200, "POST", "/session", rig.JSON{"code": server.Logged(`#code=(\w+)`)})
	says(r, 1, "another server has it open", "server", "--listen", "127.0.0.1:0", "--data", r.Path("server"))
	server.Stop()
	if strings.Contains(server.Stderr(), "bsc_") || server.Stdout() != "" || server.Wait() != 0 {
		t.Errorf("exit %d, with:\n%s%s", server.Wait(), server.Stdout(), server.Stderr())
	}
}

// Each of these is refused before any socket is opened.
func TestClearTextBeyondLoopbackTakesAFlag(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	alone := func(message string, args ...string) {
		t.Helper()
		cmd := r.Borescope(args...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET} // so that a broken guard reaches nothing
		if c := r.Run(cmd); c.Wait() != 2 || !strings.Contains(c.Stderr(), message) {
			t.Errorf("borescope %v: %s", args, c.Stderr())
		}
	}
	alone("--insecure-http", "server", "--listen", ":7070", "--data", r.Path("server"))
	alone("need --nats", "server", "--nats-replicas", "3", "--data", r.Path("server"))
	alone("go together", "server", "--tls-cert", "cert.pem", "--data", r.Path("server"))
	alone("--insecure-http", "token", "list", "--server", "http://0.0.0.0:7070")
}
