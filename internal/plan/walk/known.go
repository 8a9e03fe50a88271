package walk

import (
	"reflect"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
)

// displayed are the structs whose display needs memory that they point to. It
// is copied at any depth.
var displayed = []string{"time.Time", "net/netip.Addr"}

// standardErrors are the standard library's errors that point to their text or
// to another error. An interface that holds one has at least errorDepth left,
// so a chain of them is copied to its end.
var standardErrors = []string{
	"*errors.errorString", "*errors.joinError", "*fmt.wrapError", "*fmt.wrapErrors",
	"*io/fs.PathError", "*os.LinkError", "*os.SyscallError", "syscall.Errno", "*os/exec.Error",
	"*net.OpError", "*net.DNSError", "*net.AddrError", "*net/url.Error", "*strconv.NumError", "*encoding/json.SyntaxError",
	"runtime.errorString", "runtime.plainError", "runtime.boundsError", "runtime.errorAddressString", "*runtime.TypeAssertionError",
	"*net.ParseError", "net.UnknownNetworkError", "net/url.EscapeError", "net/url.InvalidHostError", "*net/http.timeoutError",
}

// errorDepth reaches the bytes of a *net.OpError's addresses.
const errorDepth = 5

// scanKnown scans a struct of the standard library in its own way, if it has one.
func (w *Walker) scanKnown(t *gobin.Type, base vm.Reg, offset int64) bool {
	free := func(path []string, routine func(target *gobin.Type) vm.Label) bool {
		at, pointer := goruntime.Member(t, path...)
		if pointer == nil || pointer.Kind != reflect.Pointer {
			return false
		}
		w.a.Follow(vm.FollowPointer, base, offset+at, 0, vm.RegZero, routine(pointer.Elem()))
		return true
	}
	switch t.Path {
	case "time.Time":
		return free([]string{"loc"}, w.location)
	case "net/netip.Addr":
		// Before Go 1.23 an address is IPv4 if its z is the package's z4.
		if addr, z4, ok := w.bin.Global("net/netip", "z4"); ok && z4.Kind == reflect.Pointer {
			defer w.a.Scope()()
			w.follow(vm.FollowSequence, w.a.New(vm.RegBias.Plus(int64(addr))), w.a.New(vm.Imm(8)), vm.RegZero, w.bytes())
		}
		return free([]string{"z", "value"}, w.values) || free([]string{"z"}, w.values)
	}
	if at, pointer := goruntime.AtomicTarget(t); pointer != nil {
		w.Scan(pointer, base, offset+at)
		return true
	}
	return false
}

// location copies a time.Location with the zone that it has cached, and not
// its table of transitions, which takes kilobytes.
func (w *Walker) location(t *gobin.Type) vm.Label {
	return w.routine("location", t, func(w *Walker, t *gobin.Type) {
		at := w.a.Copy(vm.RegAddr, vm.Imm(min(t.Size, capture.SmallBytes)), w.next)
		if offset, name := goruntime.Member(t, "name"); name != nil {
			w.Scan(name, at, offset)
		}
		if offset, zone := goruntime.Member(t, "cacheZone"); zone != nil && zone.Kind == reflect.Pointer {
			w.a.Follow(vm.FollowPointer, at, offset, 0, vm.RegZero, w.values(zone.Elem()))
		}
	})
}

// forKnown calls write for each named type that the build has a descriptor of.
func (w *Walker) forKnown(names []string, write func(t *gobin.Type)) {
	for _, name := range names {
		if t, err := w.bin.LookupType(name); err == nil && t.Runtime != 0 {
			write(t)
		}
	}
}
