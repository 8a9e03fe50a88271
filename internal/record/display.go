package record

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io/fs"
	"math/bits"
	"net"
	"net/netip"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/probes"
)

// displays are by a type's full name.
var displays = map[string]func(c cursor) string{
	"time.Time":        showTime,
	"time.Duration":    func(c cursor) string { return time.Duration(c.int()).String() },
	"sync.Mutex":       showMutex,
	"sync.RWMutex":     showRWMutex,
	"net.IP":           func(c cursor) string { return ip(c).String() },
	"net/netip.Addr":   showAddr,
	"net.HardwareAddr": func(c cursor) string { return net.HardwareAddr(ip(c)).String() },
	"io/fs.FileMode":   func(c cursor) string { return fs.FileMode(c.int()).String() },

	"sync/atomic.Bool":    func(c cursor) string { return strconv.FormatBool(c.field("v").int() != 0) },
	"sync/atomic.Int32":   showAtomic,
	"sync/atomic.Int64":   showAtomic,
	"sync/atomic.Uint32":  showAtomic,
	"sync/atomic.Uint64":  showAtomic,
	"sync/atomic.Uintptr": showAtomic,
}

// display says how a Go programmer would print a value, where that is not how
// its fields read.
func (t *tree) display(v *probes.Value, o object) {
	if v.Unavailable != nil && v.Unavailable.Code != probes.DepthLimit || v.Nil {
		return
	}
	_, atomicPointer := goruntime.AtomicTarget(o.t)
	switch show, k := displays[o.t.Path], o.t.Kind; {
	case show != nil:
		c := t.cursor(o)
		if text := show(c); c.ok() {
			v.Display = text
		}
	case k == reflect.Interface || errorTexts[o.t.Path] != nil:
		t.displayError(v, o)
	case (atomicPointer != nil || o.t.Path == "sync/atomic.Value") && len(v.Children) == 1:
		v.Display = brief(v.Children[0])
	case k == reflect.Slice && goruntime.IsBytes(o.t) && v.Unavailable == nil:
		v.Display = showBytes(v)
	case k >= reflect.Int && k <= reflect.Uintptr && o.t.Path != k.String():
		v.Display = t.constantName(o)
	}
	if v.Display == "" && o.t.Kind == reflect.Interface && len(v.Children) == 1 {
		v.Display = v.Children[0].Display
	}
	v.Display = t.schema.Redact.Text(v.Display)
	t.budget -= len(v.Display)
}

func showBytes(v *probes.Value) string {
	var text string
	if v.Value != nil {
		text = strconv.Quote(*v.Value)
	} else {
		b, _ := base64.StdEncoding.DecodeString(v.Base64) // our own
		text = fmt.Sprintf("% x", b)
	}
	if v.Truncated {
		text += "…"
	}
	return text
}

// constantName names a value after its type's constants: one that equals it,
// or, if they are all single bits, those that make it up.
func (t *tree) constantName(o object) string {
	n, _ := t.integer(o) // it has a value
	constants := t.schema.Binary.Constants(o.t)
	flags, rest, all, single := []string{}, n, uint64(0), true
	for _, k := range constants {
		if k.Value == n {
			return k.Name
		}
		all |= uint64(k.Value)
		if single = single && bits.OnesCount64(uint64(k.Value)) <= 1; k.Value&rest != 0 {
			flags, rest = append(flags, k.Name), rest&^k.Value
		}
	}
	// Flags have neighbouring bits. Constants 0, 1 and 2 have too, and are no flags.
	if !single || rest != 0 || all&(all>>1) == 0 || all < 4 {
		return ""
	}
	return strings.Join(flags, "|")
}

func showTime(c cursor) string {
	const (
		monotonic   = 1 << 63
		yearOneTo   = 62135596800 // 1970, in seconds
		wallEpoch   = 59453308800 // 1885, from year 1
		nanosecBits = 30
	)
	wall, seconds := uint64(c.field("wall").int()), c.field("ext").int()
	if wall&monotonic != 0 {
		seconds = wallEpoch + int64(wall&^monotonic>>nanosecBits)
	}
	at := time.Unix(seconds-yearOneTo, int64(wall&(1<<nanosecBits-1))).UTC()

	// A location caches the zone that was in force when it was loaded. Outside
	// that, the same instant is shown in UTC.
	location := c.try().field("loc").target()
	zone := location.field("cacheZone").target()
	name, offset := zone.field("name").string(), zone.field("offset").int()
	if start, end := location.field("cacheStart").int(), location.field("cacheEnd").int(); location.ok() && start <= at.Unix() && at.Unix() < end {
		at = at.In(time.FixedZone(name, int(offset)))
	}
	return at.String()
}

func showMutex(c cursor) string {
	const locked, waiterShift = 1, 3
	if c.has("mu") {
		c = c.field("mu")
	}
	state, text := c.field("state").int(), "unlocked"
	if state&locked != 0 {
		text = "locked"
	}
	if waiting := state >> waiterShift; waiting > 0 {
		text += fmt.Sprintf(", %d waiting", waiting)
	}
	return text
}

func showRWMutex(c cursor) string {
	if c = c.field("readerCount"); c.has("v") {
		c = c.field("v")
	}
	switch readers := c.int(); {
	case readers < 0:
		return "locked or awaited by a writer"
	case readers > 0:
		return fmt.Sprintf("read-locked by %d", readers)
	}
	return "unlocked"
}

func showAtomic(c cursor) string {
	if c = c.field("v"); c.o.t != nil && signed(c.o.t.Kind) {
		return strconv.FormatInt(c.int(), 10)
	}
	return strconv.FormatUint(uint64(c.int()), 10)
}

func ip(c cursor) (ip net.IP) {
	for _, b := range c.elements(net.IPv6len) {
		ip = append(ip, byte(b.int()))
	}
	return ip
}

func showAddr(c cursor) string {
	var b [16]byte
	binary.BigEndian.PutUint64(b[:], uint64(c.field("addr", "hi").int()))
	binary.BigEndian.PutUint64(b[8:], uint64(c.field("addr", "lo").int()))
	addr, z := netip.AddrFrom16(b), c.field("z")
	if z.has("value") { // a unique.Handle, from Go 1.23
		z = z.field("value")
	}
	if z.isNil() {
		return netip.Addr{}.String()
	}
	if z = z.target(); z.has("isV6") {
		if z.field("isV6").int() == 0 {
			return addr.Unmap().String()
		}
		return addr.WithZone(z.field("zoneV6").string()).String()
	}
	// Before, IPv4 and IPv6 differ only by which of two variables z points to.
	if zone := z.field("cmpVal"); !zone.isNil() {
		return addr.WithZone(zone.held().string()).String()
	}
	if !addr.Is4In6() {
		return addr.String()
	}
	variable, _, known := c.r.schema.Binary.Global("net/netip", "z4")
	c.need(known)
	if pointer := (cursor{c.r, object{t: c.o.member("z").t, addr: variable + c.r.Bias}, c.spoiled}); uint64(pointer.int()) == z.o.addr {
		return addr.Unmap().String()
	}
	return addr.String()
}
