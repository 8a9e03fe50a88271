//go:build guest

// Package clock sets the system's clock, so it runs only in a virtual machine.
package clock

import (
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

func raiseLoopback(t *testing.T) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	rig.Must(t, err)
	defer unix.Close(socket)
	lo, err := unix.NewIfreq("lo")
	rig.Must(t, err)
	lo.SetUint16(unix.IFF_UP)
	rig.Must(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, lo))
}

func TestProbesOutlastAClockThatJumps(t *testing.T) {
	if _, err := os.Stat("/commands.json"); err != nil || os.Getppid() != 1 {
		t.Fatal("this is not a test machine")
	}
	raiseLoopback(t)
	rig.Patience = 10 * time.Minute
	r := rig.New(t, "--cpu-budget", "10")
	rig.CopyFile(t, "/lab", r.Path("bin", "lab"))
	lab := r.StartCommand(exec.Command(r.Path("bin", "lab")))
	open := lab.Probe(rig.JSON{"function": "main.wait", "ttl": "24h"})
	steps := lab.Probe(rig.JSON{"function": "main.step", "ttl": "24h"})
	hot := lab.Probe(rig.JSON{"function": "main.hot", "ttl": "24h"})
	lab.Ask("spin")
	hot.Await("the hot probe to be sampled", func(p probes.Probe) bool { return p.Counts.Hits > 0 && p.Coverage < 0.9 })

	for i, jump := range []time.Duration{3 * time.Hour, -5 * time.Hour} {
		began := time.Now()
		lab.Ask("hold")
		to := unix.NsecToTimespec(time.Now().Add(jump).UnixNano())
		rig.Must(t, unix.ClockSettime(unix.CLOCK_REALTIME, &to))
		jumped := time.Now().Round(0)
		n := lab.Ask("step 1")
		lab.Ask("release")
		after := func(s probes.Snapshot) bool { return s.Time.After(jumped) && s.Time.Before(time.Now()) }

		if !slices.ContainsFunc(steps.Snapshots(i+1), func(s probes.Snapshot) bool { return rig.Text(t, s, "n") == n && after(s) }) {
			t.Errorf("step %s is not stored at the new time", n)
		}
		for _, s := range open.Snapshots(i + 1) {
			if s.Outcome != probes.Returned || s.DurationNS <= 0 || time.Duration(s.DurationNS) > time.Since(began)+time.Minute {
				t.Errorf("a call across a jump %s after %v", s.Outcome, time.Duration(s.DurationNS))
			}
		}
		for range 2 {
			hits := hot.Now().Counts.Hits
			hot.Await("another window of the hot probe", func(p probes.Probe) bool { return p.Counts.Hits > hits })
		}
		rig.Until(t, "a snapshot of the hot probe at the new time", func() bool { return slices.ContainsFunc(hot.Snapshots(1), after) })
	}
	lab.Ask("stop")
	steps.Counts(2)
	if now := hot.Await("the counts to add up", func(p probes.Probe) bool { return rig.AddsUp(p.Counts) }); now.Coverage > 0.9 || now.Coverage <= 0 {
		t.Errorf("the hot probe's coverage is %v", now.Coverage)
	}
	r.Agent.Kill()
	lab.AwaitNoTraps()
}
