// Package look reads a running Go process from outside: the values of expressions
// over its package variables, and its goroutines. It attaches nothing and stops nothing.
//
// Values come the way that a probe's do, but for the kernel: package plan writes
// bytecode, package vm runs it over the process's memory, and package record decodes.
//
// The process goes on while it is read, so each reading is bracketed by signs that
// would have changed had it been spoiled: see still.go for stacks, and run.go for the heap.
package look

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

var le = binary.LittleEndian

const wordBytes = goruntime.WordBytes

// Options are what the agent adds to a request.
type Options struct {
	Plan plan.Options // its Redact and Source must be set
	// Plans, if set, carries work over from earlier looks at the build.
	Plans *Plans
	// Pace, if set, is called between small pieces of work. It may sleep, and its error ends the look.
	Pace func() error
	// Hurry, if set, is the time after which no more variables are read, so that the rest can be answered.
	Hurry time.Time
}

// Process is a process to look at. It is known by its pid alone, so afterwards the
// caller must check that the pid has run one program throughout. It is not safe for concurrent use.
type Process struct {
	bin       *gobin.Binary
	options   Options
	memory    *memory
	bias      uint64               // run-time address minus link-time address
	collector *goruntime.Collector // nil if the build is stripped
	machine   *vm.Machine
	sources   *sources
	unplanned map[planKey]*probes.Note // why each could not be made
}

// Open prepares to look at a process that runs bin.
func Open(pid int, bin *gobin.Binary, o Options) (*Process, error) {
	bias, err := loadBias(pid)
	if err != nil {
		return nil, fmt.Errorf("finding where the program is in memory: %w", err)
	}
	if o.Pace == nil {
		o.Pace = func() error { return nil }
	}
	files := newSources(o.Plan.Source)
	o.Plan.Source, o.Plan.Memo, o.Plans = files, new(plan.Memo), cmp.Or(o.Plans, new(Plans))
	return &Process{
		sources: files, unplanned: map[planKey]*probes.Note{},
		bin: bin, options: o, memory: &memory{pid: pid}, bias: bias,
		collector: goruntime.ReadCollector(bin), machine: new(vm.Machine),
	}, nil
}

// loadBias compares the entry point that the kernel gave the process with that in its file.
func loadBias(pid int) (uint64, error) {
	const atEntry = 9
	file, err := elf.Open(fmt.Sprintf("/proc/%d/exe", pid))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	auxv, err := os.ReadFile(fmt.Sprintf("/proc/%d/auxv", pid))
	if err != nil {
		return 0, err
	}
	for ; len(auxv) >= 2*wordBytes; auxv = auxv[2*wordBytes:] {
		if le.Uint64(auxv) == atEntry {
			return le.Uint64(auxv[wordBytes:]) - file.Entry, nil
		}
	}
	return 0, errors.New("the process has no entry point")
}

// pace lets the budget have its say, and reports whatever has ended the look.
func (p *Process) pace() error {
	if p.memory.err != nil {
		return p.memory.err
	}
	return p.options.Pace()
}

func (p *Process) hurried() bool {
	return !p.options.Hurry.IsZero() && time.Now().After(p.options.Hurry)
}

// now returns the process's monotonic clock, which a time namespace may set apart from ours.
func (p *Process) now() int64 {
	return monotonic() - clockOffset(os.Getpid()) + clockOffset(p.memory.pid)
}

func monotonic() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every Linux has this clock
	return now.Nano()
}

func clockOffset(pid int) int64 {
	offsets, _ := os.ReadFile(fmt.Sprintf("/proc/%d/timens_offsets", pid)) // a kernel without the file has no offsets
	var seconds, nanoseconds int64
	_, line, _ := strings.Cut(string(offsets), "monotonic")
	_, _ = fmt.Sscan(line, &seconds, &nanoseconds)
	return seconds*int64(time.Second) + nanoseconds
}

func note(code probes.Code, format string, args ...any) probes.Note {
	return probes.Note{Code: code, Reason: fmt.Sprintf(format, args...)}
}

func hex(addr uint64) string { return fmt.Sprintf("%#x", addr) }
