// Package cost measures one hit beside an empty uprobe and beside bpftrace.
package cost

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

const rounds = 7

func check(b testing.TB, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// A subject is a process with a copy of the fixture to itself, so that no
// other's traps are on its file.
type subject struct {
	*direct.Target
	b *testing.B
}

func start(b *testing.B) subject {
	built, err := os.ReadFile(fixture.Build(b, "testdata/hot"))
	check(b, err)
	path := filepath.Join(b.TempDir(), "hot")
	check(b, os.WriteFile(path, built, 0o755))
	return subject{direct.Open(b, path).Start(b), b}
}

func (s subject) time(function string, calls, threads int) float64 {
	ns, err := strconv.ParseFloat(s.Run(function, calls, threads)[0], 64)
	check(s.b, err)
	return ns
}

// cpuTime is time on the process's CPU clock, which a busy host does not inflate.
func (s subject) cpuTime(function string, calls int) float64 {
	now := func() int64 {
		var t unix.Timespec
		check(s.b, unix.ClockGettime(int32(^s.Cmd.Process.Pid<<3|2), &t)) // as clock_getcpuclockid makes it
		return t.Nano()
	}
	before := now()
	s.Run(function, calls, 1)
	return float64(now()-before) / float64(calls)
}

// emptyUprobes attaches a program that does nothing.
func (s subject) emptyUprobes(offsets ...uint64) subject {
	prog, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type: ebpf.Kprobe, AttachType: ebpf.AttachTraceUprobeMulti, License: "MIT",
		Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()},
	})
	check(s.b, err)
	exe, err := link.OpenExecutable(s.Path)
	check(s.b, err)
	l, err := exe.UprobeMulti(nil, prog, &link.UprobeMultiOptions{Addresses: offsets, PID: uint32(s.Cmd.Process.Pid)})
	check(s.b, err)
	s.b.Cleanup(func() { _, _ = l.Close(), prog.Close() })
	return s
}

// bpftrace attaches it to main.step, with a condition that is false.
func (s subject) bpftrace() subject {
	cmd := exec.Command("bpftrace", "-p", fmt.Sprint(s.Cmd.Process.Pid), "-e",
		fmt.Sprintf(`uprobe:%s:"main.step" /reg("ax") == 0x7fffffff12345/ { @n = count() } interval:ms:100 { if (!@up) { @up = 1; printf("up\n") } }`, s.Path))
	cmd.Stderr = s.b.Output()
	out, err := cmd.StdoutPipe()
	check(s.b, err)
	check(s.b, cmd.Start())
	s.b.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	for lines := bufio.NewScanner(out); !strings.HasPrefix(lines.Text(), "up"); {
		if !lines.Scan() {
			s.b.Fatal("bpftrace ended")
		}
	}
	return s
}

// report runs round several times, and reports the median and the range of each figure.
func report(b *testing.B, round func(figure func(unit string, value float64))) {
	var units []string
	values := map[string][]float64{}
	for range rounds {
		round(func(unit string, value float64) {
			if values[unit] == nil {
				units = append(units, unit)
			}
			values[unit] = append(values[unit], value)
		})
	}
	b.ReportMetric(0, "ns/op")
	var ranges []string
	for _, unit := range units {
		v := slices.Sorted(slices.Values(values[unit]))
		b.ReportMetric(v[len(v)/2], unit)
		ranges = append(ranges, fmt.Sprintf("%s from %.4g to %.4g", unit, v[0], v[len(v)-1]))
	}
	b.Log(strings.Join(ranges, "; "))
}
