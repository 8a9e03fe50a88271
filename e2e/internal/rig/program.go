package rig

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/prometheus/procfs"

	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

// Program is a running process that the server lists.
type Program struct {
	*Child
	Listed probes.Process
	rig    *Rig
}

// Source returns the path of a file or folder under e2e/testdata.
func Source(path string) string { return filepath.Join(Root(), "e2e", "testdata", path) }

// Install builds the program in e2e/testdata/NAME and puts it where the agent selects it.
func (r *Rig) Install(name string, options ...fixture.Option) string {
	r.T.Helper()
	dir, err := os.MkdirTemp(r.Path("bin"), "")
	Must(r.T, err)
	Must(r.T, os.Chmod(dir, 0o755))
	path := filepath.Join(dir, name)
	CopyFile(r.T, fixture.Build(r.T, Source(name), options...), path)
	return path
}

// Start installs a program and runs it. Its service is its name.
func (r *Rig) Start(name string, options ...fixture.Option) *Program {
	r.T.Helper()
	return r.StartCommand(exec.Command(r.Install(name, options...)))
}

// StartCommand runs a command that the agent selects.
func (r *Rig) StartCommand(cmd *exec.Cmd) *Program {
	r.T.Helper()
	c := r.Run(cmd)
	return r.Await(c, c.PID)
}

// Await waits for the server to list a pid: the child's own, or a descendant's.
func (r *Rig) Await(c *Child, pid int) *Program {
	r.T.Helper()
	is := func(p probes.Process) bool { return p.PID == pid }
	all := Eventually(r.T, fmt.Sprintf("process %d to be listed", pid), r.Processes, func(all []probes.Process) bool {
		return slices.ContainsFunc(all, is)
	})
	return &Program{Child: c, Listed: all[slices.IndexFunc(all, is)], rig: r}
}

// UploadSource gives the server the source of a program that Start has started.
func (p *Program) UploadSource() {
	p.t.Helper()
	if _, stderr, status := p.rig.Output("upload-source", p.Listed.Executable, "--server", p.rig.URL); status != 0 {
		p.t.Fatalf("upload-source ended with status %d: %s", status, stderr)
	}
}

// Spec completes a probe: unless it says otherwise, it targets the program's service.
func (p *Program) Spec(spec JSON) JSON {
	whole := JSON{"target": JSON{"service": p.Listed.Service}}
	maps.Copy(whole, spec)
	return whole
}

// Probe creates a probe, and waits until it is active in the program.
func (p *Program) Probe(spec JSON) *Probe {
	p.t.Helper()
	probe := p.rig.Create(p.Spec(spec))
	probe.Instance(p.Listed.PID, probes.Active)
	return probe
}

// Traps counts the bytes at which the program's code differs from its file.
func (p *Program) Traps() int {
	p.t.Helper()
	return p.rig.Traps(p.Listed.PID)
}

// Traps counts the bytes at which a process's code differs from its file.
func (r *Rig) Traps(pid int) (n int) {
	r.T.Helper()
	proc, err := procfs.NewProc(pid)
	Must(r.T, err)
	stat, err := proc.Stat()
	Must(r.T, err)
	exe, err := elf.Open(fmt.Sprintf("/proc/%d/exe", proc.PID))
	Must(r.T, err)
	defer exe.Close()
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", proc.PID))
	Must(r.T, err)
	defer memory.Close()
	text := exe.Progs[slices.IndexFunc(exe.Progs, func(s *elf.Prog) bool { return s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 })]
	file, err := io.ReadAll(text.Open())
	Must(r.T, err)
	live := bytes.Clone(file)
	_, err = memory.ReadAt(live, int64(stat.StartCode))
	Must(r.T, err)
	for i := range file {
		if live[i] != file[i] {
			n++
		}
	}
	return n
}

// AwaitNoTraps waits until the program's code equals its file.
func (p *Program) AwaitNoTraps() {
	p.t.Helper()
	Eventually(p.t, "the program's code to equal its file", p.Traps, func(n int) bool { return n == 0 })
}
