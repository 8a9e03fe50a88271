// Package direct runs probes on real processes through the planner, the kernel
// and the decoder, with no agent or server, for tests of what is captured.
package direct

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/index"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/record"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

// Build is an executable that has been indexed.
type Build struct {
	Path    string
	File    *os.File
	Binary  *gobin.Binary
	Catalog *catalog.Catalog
	Options plan.Options
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Open indexes an executable until the test ends.
func Open(t testing.TB, path string) *Build {
	t.Helper()
	if os.Getenv(fixture.BuildOnlyEnv) != "" {
		t.Skip("only building")
	}
	b := &Build{Path: path}
	var err error
	b.File, err = os.Open(path)
	must(t, err)
	b.Binary, err = gobin.Open(b.File, gobin.Options{})
	must(t, err)
	t.Cleanup(func() { _, _ = b.Binary.Close(), b.File.Close() })
	b.Catalog, err = index.Build(b.Binary)
	must(t, err)
	finder, err := source.New(source.Installed(fixture.Folders(path)))
	must(t, err)
	lookup := finder.Of(source.BuildOf(b.Catalog))
	b.Options.Source = source.Func(func(name string) ([]byte, error) {
		if filepath.IsAbs(name) {
			return os.ReadFile(name)
		}
		trimmed, err := lookup.Guess(t.Context(), name)
		return trimmed.Text, err
	})
	return b
}

// Unlimited returns the default limits with a rate that no test reaches.
func Unlimited() probes.Limits {
	l := probes.DefaultLimits()
	l.Rate, l.Burst = 1e9, 1<<30
	return l
}

// Compile plans a probe. Limits that are not set are Unlimited.
func (b *Build) Compile(spec probes.Spec) (*plan.Plan, error) {
	if spec.Limits == (probes.Limits{}) {
		spec.Limits = Unlimited()
	}
	return plan.Compile(b.Binary, b.Catalog, spec, b.Options)
}

// Target is a running process with an interpreter of its own.
type Target struct {
	*Build
	Runtime *bpf.Runtime
	Cmd     *exec.Cmd
	// Charge is what the probes that are installed from now on pay for a trap.
	Charge plan.Traps

	t      testing.TB
	in     io.Writer
	out    *bufio.Scanner
	probes map[uint32]*Probe
}

// Load loads an interpreter until the test ends.
func Load(t testing.TB) *bpf.Runtime {
	t.Helper()
	if os.Geteuid() != 0 && os.Getenv("CI") == "" {
		t.Skip("loading BPF needs root")
	}
	r, err := bpf.Load(bpf.Options{RingBytes: 64 << 20})
	must(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// Start runs a build, which must read commands from its standard input, a line
// each, and print a line "done" after each.
func (b *Build) Start(t testing.TB, args ...string) *Target {
	t.Helper()
	return b.StartOn(t, Load(t), args...)
}

// StartOn is Start with an interpreter that no other target is using.
func (b *Build) StartOn(t testing.TB, r *bpf.Runtime, args ...string) *Target {
	t.Helper()
	cmd := exec.Command(b.Path, args...)
	cmd.Stderr = t.Output()
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	lines := bufio.NewScanner(out)
	lines.Buffer(nil, 64<<20)
	return &Target{Build: b, Runtime: r, Cmd: cmd, t: t, in: in, out: lines, probes: map[uint32]*Probe{}}
}

// Probe is a probe that is attached to a Target.
type Probe struct {
	*bpf.Instance
	Plan *plan.Plan
	// Snapshots are those of the last Run.
	Snapshots []*probes.Snapshot

	decoder *record.Decoder
}

// Aggregated returns a metric probe's series.
func (p *Probe) Aggregated() []probes.Series { return p.decoder.Series(p.Series()) }

// Arm arms the probe with its keepers.
func (p *Probe) Arm() error { return errors.Join(p.ArmKeepers(), p.Instance.Arm()) }

// Attach plans a probe and arms it.
func (tg *Target) Attach(spec probes.Spec) *Probe {
	tg.t.Helper()
	planned, err := tg.Compile(spec)
	must(tg.t, err)
	p := tg.Install(planned)
	must(tg.t, p.Arm())
	return p
}

// Arm arms every probe, side by side, since each waits for the kernel.
func (tg *Target) Arm() {
	var arming errgroup.Group
	arming.SetLimit(16)
	for _, p := range tg.probes {
		arming.Go(p.Arm)
	}
	must(tg.t, arming.Wait())
}

// Install adds a probe that has been planned, and leaves it to Arm.
func (tg *Target) Install(planned *plan.Plan) *Probe {
	tg.t.Helper()
	return tg.InstallWith(planned, bpf.InstallOptions{})
}

// InstallWith is Install with options, but for the rate and the costs.
func (tg *Target) InstallWith(planned *plan.Plan, o bpf.InstallOptions) *Probe {
	tg.t.Helper()
	o.Rate, o.Burst, o.EmulatedCost, o.SteppedCost = planned.Limits.Rate, planned.Limits.Burst, tg.Charge.Emulated, tg.Charge.Stepped
	instance, err := tg.Runtime.Install(tg.Cmd.Process.Pid, tg.File, &planned.Program, o)
	must(tg.t, err)
	p := &Probe{Instance: instance, Plan: planned, decoder: record.NewDecoder(&planned.Schema)}
	tg.probes[instance.ID()] = p
	return p
}

// Detach closes every probe.
func (tg *Target) Detach() {
	var closing sync.WaitGroup
	for _, p := range tg.probes {
		closing.Go(p.Close)
	}
	closing.Wait()
}

// Run sends a command, and returns the lines printed before "done" or the
// process's end. Each probe then has the snapshots that the command caused.
func (tg *Target) Run(command ...any) (printed []string) {
	tg.t.Helper()
	_, err := fmt.Fprintln(tg.in, command...)
	must(tg.t, err)
	return tg.Wait()
}

// Wait is Run without a command.
func (tg *Target) Wait() (printed []string) {
	tg.t.Helper()
	for tg.out.Scan() && strings.TrimSpace(tg.out.Text()) != "done" {
		printed = append(printed, tg.out.Text())
	}
	tg.Collect()
	return printed
}

// Collect gives each probe the snapshots that have come since the last time.
func (tg *Target) Collect() {
	tg.t.Helper()
	for _, p := range tg.probes {
		p.Snapshots = nil
	}
	must(tg.t, tg.Runtime.Flush())
	for {
		rec, err := tg.Runtime.Read()
		if errors.Is(err, bpf.ErrFlushed) {
			return
		}
		must(tg.t, err)
		p := tg.probes[rec.Instance]
		s, err := p.decoder.Decode(rec.Data)
		must(tg.t, err)
		if s != nil {
			p.Snapshots = append(p.Snapshots, s)
		}
	}
}
