package shipped

import (
	"bufio"
	"fmt"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

func conda(pkg, program string) func() (string, error) {
	return func() (string, error) {
		prefix, err := fixture.Conda(pkg)
		return filepath.Join(prefix, "bin", program), err
	}
}

// cached returns a program that has been read once, so that neither side pays for the disk.
func cached(b *testing.B, install func() (string, error)) (path string, megabytes float64) {
	path, err := install()
	fixture.Must(b, err)
	data, err := os.ReadFile(path)
	rig.Must(b, err)
	return path, float64(len(data)) / 1e6
}

// anonymous returns a process's resident anonymous memory in MiB, or 0 if it has ended.
func anonymous(pid int) float64 {
	proc, _ := procfs.NewProc(pid)
	status, _ := proc.NewStatus()
	return float64(status.RssAnon) / (1 << 20)
}

type cost struct{ seconds, peak float64 }

// costUntil runs a command until it writes some text, and samples its memory meanwhile.
func costUntil(b *testing.B, text string, cmd *exec.Cmd) (c cost) {
	cmd.Env = append(os.Environ(), "XDG_CONFIG_HOME="+b.TempDir())
	stdin, err := cmd.StdinPipe()
	rig.Must(b, err)
	stdout, err := cmd.StdoutPipe()
	rig.Must(b, err)
	began, seen := time.Now(), make(chan bool)
	rig.Must(b, cmd.Start())
	go func() {
		lines := bufio.NewScanner(stdout)
		for lines.Scan() && !strings.Contains(lines.Text(), text) {
		}
		seen <- strings.Contains(lines.Text(), text)
	}()
	for tick := time.Tick(5 * time.Millisecond); c.seconds == 0; {
		select {
		case <-tick:
		case ok := <-seen:
			if c.seconds = time.Since(began).Seconds(); !ok {
				b.Fatalf("%v ended without %q", cmd, text)
			}
		}
		c.peak = max(c.peak, anonymous(cmd.Process.Pid))
	}
	_ = stdin.Close() // Delve then ends its target, which never ran
	_ = cmd.Wait()
	return c
}

func delve(b *testing.B, path string) cost {
	return costUntil(b, "Type 'help'", exec.Command("dlv", "exec", "--allow-non-terminal-interactive", path))
}

// cold is the cost of a first probe: hashing, the catalog, inflating and indexing DWARF, and planning.
func cold(b *testing.B, path string) cost {
	return costUntil(b, "can be probed", exec.Command(rig.Binary(b), "inspect", path, "net/http.serverHandler.ServeHTTP"))
}

func BenchmarkColdProbeBesideDelve(b *testing.B) {
	for _, build := range []struct {
		name    string
		install func() (string, error)
	}{
		{"borescope", func() (string, error) { return rig.Binary(b), nil }},
		{"rclone", conda("rclone", "rclone")},
		{"seaweedfs", conda("seaweedfs", "weed")},
		{"traefik", conda("traefik", "traefik")},
	} {
		b.Run(build.name, func(b *testing.B) {
			path, size := cached(b, build.install)
			ours, theirs := cost{seconds: math.Inf(1)}, cost{seconds: math.Inf(1), peak: math.Inf(1)}
			for b.Loop() { // the best time of each, our worst memory and Delve's best
				o, t := cold(b, path), delve(b, path)
				ours, theirs = cost{min(ours.seconds, o.seconds), max(ours.peak, o.peak)}, cost{min(theirs.seconds, t.seconds), min(theirs.peak, t.peak)}
			}
			for unit, value := range map[string]float64{
				"MB": size, "s": ours.seconds, "MiB": ours.peak, "dlv-s": theirs.seconds, "dlv-MiB": theirs.peak, "ns/op": 0,
				"time/dlv": ours.seconds / theirs.seconds, "memory/dlv": ours.peak / theirs.peak, "ms/MB": 1000 * ours.seconds / size, "MiB/MB": ours.peak / size,
			} {
				b.ReportMetric(value, unit)
			}
		})
	}
}

// startTraefik runs the n-th of some builds that differ by a last few bytes. It has no routes, and looks for no updates.
func startTraefik(r *rig.Rig, installed string, n int) *rig.Program {
	data, err := os.ReadFile(installed)
	rig.Must(r.T, err)
	path := r.Path("bin", fmt.Sprint("traefik", n))
	rig.Must(r.T, os.WriteFile(path, fmt.Append(data, n), 0o755))
	return r.StartCommand(exec.Command(path, "--global.checknewversion=false", "--global.sendanonymoususage=false", "--entrypoints.web.address=127.0.0.1:0"))
}

func dryRun(r *rig.Rig, p *rig.Program, spec rig.JSON) float64 {
	began := time.Now()
	rig.Call[rig.JSON](r, http.StatusOK, http.MethodPost, "/probes?dry_run=true", p.Spec(spec))
	return time.Since(began).Seconds()
}

// Each further probe is in another package, and goes through the API, the server and the agent.
func BenchmarkWarmProbeBesideDelve(b *testing.B) {
	path, _ := cached(b, conda("traefik", "traefik"))
	for b.Loop() {
		theirs, r := delve(b, path), rig.New(b)
		traefik := startTraefik(r, path, 0)
		dryRun(r, traefik, rig.JSON{"function": "net/http.serverHandler.ServeHTTP"})
		var sum, worst float64
		places := []string{
			"tcp.Router.ServeTCP", "accesslog.Handler.ServeHTTP", "crypto/tls.Conn.readRecordOrCCS", "k8s.io/api/core/v1.PodSpec.Unmarshal",
			"encoding/json.Marshal", "google.golang.org/grpc.ClientConn.Invoke", "text/template.state.walk", "miekg/dns.Msg.Unpack",
		}
		for i, place := range places {
			spec := rig.JSON{"function": place}
			if i%2 == 1 {
				f := rig.Get[struct{ Items []rig.JSON }](r, "/builds/"+traefik.Listed.Build+"/functions?limit=1&q="+place).Items[0]
				spec = rig.JSON{"file": f["file"], "line": f["line"]}
			}
			took := dryRun(r, traefik, spec)
			b.Logf("%.0f ms for %v", 1000*took, spec)
			sum, worst = sum+took, max(worst, took)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(theirs.seconds, "dlv-s")
		b.ReportMetric(1000*sum/float64(len(places)), "mean-ms")
		b.ReportMetric(1000*worst, "worst-ms")
		b.ReportMetric(worst/theirs.seconds, "worst/dlv")
	}
}

func BenchmarkTenIdleBuildsBesideDelve(b *testing.B) {
	const rests = 2*time.Minute + 10*time.Second // after its last use, the agent keeps a build open for two minutes
	path, _ := cached(b, conda("traefik", "traefik"))
	for b.Loop() {
		theirs, r := delve(b, path), rig.New(b)
		for n := range 10 {
			dryRun(r, startTraefik(r, path, n), rig.JSON{"function": "net/http.serverHandler.ServeHTTP"})
		}
		busy := anonymous(r.Agent.PID)
		time.Sleep(rests)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(busy, "busy-MiB")
		b.ReportMetric(anonymous(r.Agent.PID), "idle-MiB")
		b.ReportMetric(theirs.peak, "dlv-MiB")
		b.ReportMetric(anonymous(r.Agent.PID)/theirs.peak, "idle/dlv")
	}
}
