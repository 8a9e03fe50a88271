//go:build servers

package shipped

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

// None of these reaches beyond loopback when started so. PORT and SPARE are free ports, and DIR an empty folder.
var servers = []struct {
	name, args, path string
	install          func() (string, error)
	stripped         bool

	handler, request string // a function that each request passes, and its name for the request
	pattern          string
}{
	{
		"caddy", "respond --listen 127.0.0.1:PORT hello", "/greeting", debian("caddy"), true,
		"caddyhttp.Server.ServeHTTP", "p1", `^github.com/caddyserver/|^net/http\.`,
	},
	{
		"prometheus", "--config.file /dev/null --storage.tsdb.path DIR --web.listen-address 127.0.0.1:PORT", "/-/ready", debian("prometheus"), true,
		"route.Router.ServeHTTP", "p1", `^github.com/prometheus/(common|prometheus/web)|^net/http\.`,
	},
	{
		"rclone", "serve http DIR --config /dev/null --addr 127.0.0.1:PORT", "/", conda("rclone", "rclone"), false,
		"serve/http.HTTP.handler", "r", `^github.com/rclone/rclone/(vfs|lib/http|cmd/serve/http)|^net/http\.`,
	},
	{
		"weed", "master -ip 127.0.0.1 -port PORT -port.grpc SPARE -mdir DIR -peers none -telemetry=false", "/cluster/status", conda("seaweedfs", "weed"), false,
		"RaftServer.StatusHandler", "r", `^github.com/seaweedfs/seaweedfs/weed/(server|topology)\.|^net/http\.`,
	},
}

func debian(name string) func() (string, error) {
	return func() (string, error) {
		root, err := fixture.Debian(name)
		return filepath.Join(root, "usr/bin", name), err
	}
}

func freePort(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	defer l.Close()
	return fmt.Sprint(l.Addr().(*net.TCPAddr).Port)
}

func TestProbesWorkOnServersAsTheyShip(t *testing.T) {
	for _, s := range servers {
		t.Run(s.name, func(t *testing.T) {
			installed, err := s.install()
			fixture.Must(t, err)
			r, port := rig.New(t), freePort(t)
			rig.CopyFile(t, installed, r.Path("bin", s.name))
			args := strings.NewReplacer("PORT", port, "SPARE", freePort(t), "DIR", t.TempDir()).Replace(s.args)
			cmd := exec.Command(r.Path("bin", s.name), strings.Fields(args)...)
			cmd.Env, cmd.Dir = []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}, t.TempDir()
			server := r.StartCommand(cmd)
			serves := func(query string) bool {
				resp, err := r.Client.Get("http://127.0.0.1:" + port + s.path + "?" + query)
				if err != nil {
					return false
				}
				defer resp.Body.Close()
				_, err = io.Copy(io.Discard, resp.Body)
				return err == nil && resp.StatusCode == http.StatusOK
			}
			rig.Until(t, "it to serve", func() bool { return serves("") })
			if server.Listed.DebugInfo == s.stripped {
				t.Errorf("it is listed as %+v", server.Listed)
			}

			query := s.request + ".URL.RawQuery"
			method := server.Probe(rig.JSON{"function": s.handler, "when": query + ` == "n=2"`, "limits": rig.Unlimited})
			for n := range 3 {
				serves(fmt.Sprint("n=", n))
			}
			call := method.Snapshots(1)[0]
			inHTTP := slices.ContainsFunc(call.Stack, func(f probes.Frame) bool { return f.Function == "net/http.(*conn).serve" })
			if got := rig.Text(t, call, s.request+".Method", query); got != "GET n=2" || call.Outcome != probes.Returned || call.Goroutine == 0 || !inHTTP {
				t.Errorf("got %s in %+v", got, call)
			}
			if counts := method.Counts(3); counts.Filtered != 2 {
				t.Errorf("the counts are %+v", counts)
			}

			lines := rig.List[probes.Line](r, "/builds/"+call.Build+"/lines?file="+url.QueryEscape(call.File))
			next := lines[slices.IndexFunc(lines, func(l probes.Line) bool { return l.Line > call.Line && l.Function == call.Function })]
			line := server.Probe(rig.JSON{"file": call.File, "line": next.Line, "limits": rig.Unlimited})
			serves("")
			serves("")
			if line.Counts(2); line.Snapshots(2)[1].Line != next.Line {
				t.Errorf("line %d gave %+v", next.Line, line.Snapshots(2)[1])
			}

			all := server.Probe(rig.JSON{"function_pattern": s.pattern, "limits": rig.JSON{"rate": 100, "burst": 100}})
			for range 20 {
				if !serves("") {
					t.Fatal("it stopped serving under a pattern")
				}
			}
			hits := all.Await("a thousand hits", func(p probes.Probe) bool { return p.Counts.Hits > 1000 && p.Counts.Stored > 50 }).Counts.Hits
			t.Logf("%s, %s: the pattern had %d hits and skipped %d functions", s.name, server.Listed.GoVersion, hits, len(all.Skipped))
			for _, p := range []*rig.Probe{method, line, all} {
				p.Delete()
			}
			if server.AwaitNoTraps(); !serves("") {
				t.Error("it does not serve after the probes")
			}
		})
	}
}
