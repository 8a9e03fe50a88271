package goruntime

import (
	"go/token"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

// Injected reports whether a signal fakes calls of a function. Its caller's
// program counter is then that of any instruction, and no return address.
func Injected(function string) bool {
	return function == "runtime.sigpanic" || function == "runtime.asyncPreempt" || function == "runtime.debugCallV2"
}

// Shown reports whether runtime.Stack prints a frame. callee is the function that it has called, or "".
func Shown(f gobin.Frame, callee string) bool {
	name := gobin.BaseName(f.Function)
	rest, inRuntime := strings.CutPrefix(name, "runtime.")
	switch {
	case f.Wrapper && callee != "runtime.gopanic" && callee != "runtime.sigpanic" && callee != "runtime.panicwrap":
		return false
	case !inRuntime:
		return strings.Contains(name, ".")
	case rest == "gopanic" || rest == "runFinalizers" || rest == "runCleanups":
		return true
	}
	unexported := func(part string) bool { return !token.IsExported(strings.Trim(part, "(*)")) }
	return !slices.ContainsFunc(strings.Split(rest, "."), unexported)
}

// StartsOwn reports whether a goroutine that starts in a function is the runtime's own.
// Some of those, such as the one for finalizers, go on to call the program's code.
func StartsOwn(function string) bool {
	return strings.HasPrefix(function, "runtime.") && function != "runtime.main" && function != "runtime.corostart"
}

// A Blocker is a function of package sync that waits, with how to find what it waits on.
type Blocker struct {
	Type string // such as "sync.Mutex"
	// Keeper is the function, at or inside the blocker, whose first argument points Offset
	// bytes into the value. It needs that argument after the wait, so its frame has it.
	Keeper string
	Offset uint64

	calls []string // that are on the stack
}

const semacquire = "runtime.semacquire1"

// The offsets are those of each type's semaphore, and are the same from Go 1.18 to 1.27.
// A stripped build need not describe these types.
var blockers = []Blocker{
	{"sync.RWMutex", semacquire, 4, []string{"sync.(*RWMutex).Lock", "sync.(*Mutex).Lock"}}, // behind another writer
	{"sync.RWMutex", semacquire, 8, []string{"sync.(*RWMutex).Lock"}},
	{"sync.RWMutex", semacquire, 12, []string{"sync.(*RWMutex).RLock"}},
	{"sync.Mutex", semacquire, 4, []string{"sync.(*Mutex).Lock"}},
	{"sync.WaitGroup", semacquire, 8, []string{"sync.(*WaitGroup).Wait"}},
	{"sync.Cond", "sync.(*Cond).Wait", 0, []string{"sync.runtime_notifyListWait"}},
}

// BlockerOf returns what a waiting goroutine with these functions on its stack is blocked in, or nil.
func BlockerOf(functions []string) *Blocker {
	for i, b := range blockers {
		absent := func(call string) bool { return !slices.Contains(functions, call) }
		if !absent(b.Keeper) && !slices.ContainsFunc(b.calls, absent) {
			return &blockers[i]
		}
	}
	return nil
}

// Locks reports whether a caller holds a lock once a function returns. Where Lock
// or RLock is inlined, its slow path is the call that is left.
func Locks(function string) bool {
	switch strings.TrimPrefix(function, "internal/") {
	case "sync.(*Mutex).Lock", "sync.(*Mutex).lockSlow", "sync.(*RWMutex).Lock", "sync.(*RWMutex).RLock",
		"sync.runtime_SemacquireRWMutexR", "sync.runtime_SemacquireMutex":
		return true
	}
	return false
}

// Unlocks reports whether a function gives up a lock.
func Unlocks(function string) bool {
	return function == "sync.(*Mutex).Unlock" || function == "sync.(*RWMutex).Unlock" || function == "sync.(*RWMutex).RUnlock"
}

// Plumbing reports whether a package only carries out a wait that its caller asked for.
func Plumbing(pkg string) bool {
	return pkg == "runtime" || pkg == "sync" || strings.HasPrefix(pkg, "internal/")
}

// Select is the function in which a select waits. Its first argument points to the cases, each of which starts with its channel.
const (
	Select    = "runtime.selectgo"
	CaseBytes = 2 * WordBytes
)

// LabelsType is what G.Labels points to: a map before Go 1.24, and then a struct around a list of pairs.
const LabelsType = "runtime/pprof.labelMap"
