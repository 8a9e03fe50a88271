package cost

import (
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

// BenchmarkRecordedStep compares what one line of a recording costs with Delve's `next` over the same lines.
func BenchmarkRecordedStep(b *testing.B) {
	const calls = 500
	recorded, plain := start(b), start(b)
	p := recorded.Attach(probes.Spec{Function: "main.bill", Record: &probes.Record{Lines: true}})
	next := start(b).delveIn("bill")
	report(b, func(figure func(string, float64)) {
		began := time.Now()
		inTarget := recorded.time("bill", calls, 1) - plain.time("bill", calls, 1)
		inAll := float64(time.Since(began)) / calls
		if len(p.Snapshots) != calls || p.Snapshots[0].StepsTruncated {
			b.Fatalf("%d recordings; %+v", len(p.Snapshots), p.Counters())
		}
		steps, theirs := float64(len(p.Snapshots[0].Steps)), next(100)
		figure("step-ns", inTarget/steps)
		figure("decoded-step-ns", inAll/steps)
		figure("next-ns", theirs)
		figure("next/step", theirs/(inTarget/steps))
		figure("next/decoded-step", theirs/(inAll/steps))
	})
}

// BenchmarkUnchosenCall compares a call that a recording does not choose with empty uprobes on the same sites.
func BenchmarkUnchosenCall(b *testing.B) {
	ours, empty := start(b), start(b)
	p := ours.Attach(probes.Spec{Function: "main.bill", When: "n < 0", Record: new(probes.DefaultRecord())})
	var offsets []uint64
	for _, site := range p.Plan.Program.Sites {
		offsets = append(offsets, site.Offset)
	}
	empty.emptyUprobes(slices.Compact(slices.Sorted(slices.Values(offsets)))...)
	report(b, func(figure func(string, float64)) {
		floor, unchosen := empty.time("bill", 2000, 1), ours.time("bill", 2000, 1)
		figure("empty-ns", floor)
		figure("unchosen-ns", unchosen)
		figure("unchosen/empty", unchosen/floor)
	})
}

// delveIn runs a copy of the subject under Delve as far as a function. It returns what times so many of its `next`.
func (s subject) delveIn(function string) (next func(times int) float64) {
	type object = map[string]any
	dir := s.b.TempDir()
	check(s.b, os.WriteFile(filepath.Join(dir, "input"), []byte(function+" 1000000 1\n"), 0o644))
	cmd := exec.Command("dlv", "exec", s.Path, "--headless", "--listen=unix:socket", "--check-go-version=false", "-r", "stdin:input")
	cmd.Dir, cmd.Stderr, cmd.Env = dir, s.b.Output(), append(os.Environ(), "XDG_CONFIG_HOME="+dir)
	check(s.b, cmd.Start())
	var client *rpc.Client
	s.b.Cleanup(func() {
		if client != nil {
			_ = client.Call("RPCServer.Detach", object{"Kill": true}, new(object))
		}
		_, _ = cmd.Process.Kill(), cmd.Wait()
	})
	rig.Until(s.b, "Delve to listen", func() bool {
		client, _ = jsonrpc.Dial("unix", filepath.Join(dir, "socket"))
		return client != nil
	})
	call := func(method string, in object) { check(s.b, client.Call("RPCServer."+method, in, new(object))) }
	call("CreateBreakpoint", object{"Breakpoint": object{"functionName": "main." + function}})
	call("Command", object{"name": "continue"})
	return func(times int) float64 {
		began := time.Now()
		for range times {
			call("Command", object{"name": "next"})
		}
		return float64(time.Since(began)) / float64(times)
	}
}
