package rootless

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/internal/vm"
)

// A handler runs while a thread is stopped before a site's instruction.
type handler func(registers []uint64, memory vm.Memory) error

// patience is how long a program may run before it is taken to hang.
const patience = 2 * time.Minute

// trace runs a command to its end, with handlers at offsets in its executable.
func trace(dir string, argv []string, stdin string, traps map[uint64][]handler) (string, unix.WaitStatus, error) {
	inPath, outPath := filepath.Join(dir, "stdin"), filepath.Join(dir, "output")
	if err := os.WriteFile(inPath, []byte(stdin), 0o600); err != nil {
		return "", 0, err
	}
	in, err := os.Open(inPath)
	if err != nil {
		return "", 0, err
	}
	defer in.Close()
	out, err := os.Create(outPath)
	if err != nil {
		return "", 0, err
	}
	defer out.Close()

	// The kernel takes ptrace requests only from the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	child, err := os.StartProcess(argv[0], argv, &os.ProcAttr{
		Files: []*os.File{in, out, out},
		// In a group of its own, its threads can be waited for apart from other tests' children.
		Sys: &syscall.SysProcAttr{Ptrace: true, Setpgid: true},
	})
	if err != nil {
		return "", 0, err
	}
	defer func() { _ = child.Release() }()
	watchdog := time.AfterFunc(patience, func() { _ = child.Kill() })

	t := newTracer(child.Pid)
	err = t.run(traps)
	if err != nil {
		_ = child.Kill() // it may have ended
		t.reap()
	}
	if !watchdog.Stop() {
		err = fmt.Errorf("the program had not ended after %v", patience)
	}
	output, readErr := os.ReadFile(outPath)
	return string(output), t.status, errors.Join(err, readErr)
}

// memory is a process as a vm.Memory. Like the kernel's interpreter, and unlike
// /proc/PID/mem, it cannot read pages that the process itself may not.
type memory int

func (pid memory) Read(into []byte, addr uint64) bool {
	local := unix.Iovec{Base: &into[0]}
	local.SetLen(len(into))
	remote := unix.RemoteIovec{Base: uintptr(addr), Len: len(into)}
	n, err := unix.ProcessVMReadv(int(pid), []unix.Iovec{local}, []unix.RemoteIovec{remote}, 0)
	return err == nil && n == len(into)
}

// textBase returns what to add to an offset in a process's executable text to get its address.
func textBase(pid int) (uint64, error) {
	exe, err := elf.Open(fmt.Sprintf("/proc/%d/exe", pid))
	if err != nil {
		return 0, err
	}
	defer exe.Close()
	entry, err := entryPoint(pid)
	if err != nil {
		return 0, err
	}
	for _, p := range exe.Progs {
		if p.Type == elf.PT_LOAD && exe.Entry-p.Vaddr < p.Filesz {
			entryOffset := exe.Entry - p.Vaddr + p.Off
			return entry - entryOffset, nil
		}
	}
	return 0, errors.New("the executable's entry point is in no segment")
}

// entryPoint returns where the kernel put the executable's first instruction.
func entryPoint(pid int) (uint64, error) {
	const atEntry, pairBytes = 9, 16 // AT_ENTRY, among pairs of a key and a value
	auxv, err := os.ReadFile(fmt.Sprintf("/proc/%d/auxv", pid))
	if err != nil {
		return 0, err
	}
	for ; len(auxv) >= pairBytes; auxv = auxv[pairBytes:] {
		if binary.LittleEndian.Uint64(auxv) == atEntry {
			return binary.LittleEndian.Uint64(auxv[8:]), nil
		}
	}
	return 0, errors.New("the process has no AT_ENTRY")
}
