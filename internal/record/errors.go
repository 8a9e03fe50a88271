package record

import (
	"fmt"
	"net"
	"reflect"
	"strconv"
	"strings"
	"syscall"

	"github.com/borescope/borescope/probes"
)

// maxChain bounds the errors that one error's text and chain take in.
const maxChain = 32

// An errorReader works out what Error would return, which a probe cannot call.
type errorReader struct {
	chain []probes.Value // the error and those that it wraps, outermost first
}

// errorTexts are the Error methods of the standard library's types. Each gets
// the struct if the type is a pointer to one.
var errorTexts map[string]func(e *errorReader, c cursor) string

func init() { // a literal would be an initialisation cycle
	fixed := func(text string) func(*errorReader, cursor) string {
		return func(*errorReader, cursor) string { return text }
	}
	field := func(prefix, name string) func(*errorReader, cursor) string {
		return func(_ *errorReader, c cursor) string { return prefix + c.field(name).string() }
	}
	itself := func(format string) func(*errorReader, cursor) string {
		return func(_ *errorReader, c cursor) string { return fmt.Sprintf(format, c.string()) }
	}
	errorTexts = map[string]func(*errorReader, cursor) string{
		"*errors.errorString": field("", "s"),
		"*errors.joinError": func(e *errorReader, c cursor) string {
			var texts []string
			for _, err := range c.field("errs").elements(maxChain) {
				texts = append(texts, e.text(err))
			}
			return strings.Join(texts, "\n")
		},
		"*fmt.wrapError": func(e *errorReader, c cursor) string {
			e.text(c.try().field("err"))
			return c.field("msg").string()
		},
		"*fmt.wrapErrors": func(e *errorReader, c cursor) string {
			for _, err := range c.try().field("errs").elements(maxChain) {
				e.text(err.try())
			}
			return c.field("msg").string()
		},
		"*io/fs.PathError": func(e *errorReader, c cursor) string { return e.wrapping(c, "%s %s: ", "Op", "Path") },
		"*os.LinkError":    func(e *errorReader, c cursor) string { return e.wrapping(c, "%s %s %s: ", "Op", "Old", "New") },
		"*os.SyscallError": func(e *errorReader, c cursor) string { return e.wrapping(c, "%s: ", "Syscall") },
		"*os/exec.Error":   func(e *errorReader, c cursor) string { return e.wrapping(c, "exec: %q: ", "Name") },
		"*net/url.Error":   func(e *errorReader, c cursor) string { return e.wrapping(c, "%s %q: ", "Op", "URL") },
		"*strconv.NumError": func(e *errorReader, c cursor) string {
			return e.wrapping(c, "strconv.%s: parsing %q: ", "Func", "Num")
		},
		"*net.OpError":               opError,
		"*net.DNSError":              dnsError,
		"*net.AddrError":             addrError,
		"syscall.Errno":              func(_ *errorReader, c cursor) string { return syscall.Errno(c.int()).Error() },
		"*encoding/json.SyntaxError": field("", "msg"),

		"*net.ParseError": func(_ *errorReader, c cursor) string {
			return "invalid " + c.field("Type").string() + ": " + c.field("Text").string()
		},
		"net.UnknownNetworkError":  itself("unknown network %s"),
		"net/url.EscapeError":      itself("invalid URL escape %q"),
		"net/url.InvalidHostError": itself("invalid character %q in host name"),
		"*net/http.timeoutError":   field("", "err"),

		"*net.timeoutError":                    fixed("i/o timeout"),
		"net.canceledError":                    fixed("operation was canceled"),
		"context.deadlineExceededError":        fixed("context deadline exceeded"),
		"*internal/poll.DeadlineExceededError": fixed("i/o timeout"),
		"internal/poll.errNetClosing":          fixed("use of closed network connection"),

		"runtime.errorString":         itself("runtime error: %s"),
		"runtime.plainError":          itself("%s"),
		"*runtime.TypeAssertionError": assertionError,
		"runtime.errorAddressString":  field("runtime error: ", "msg"),
		"runtime.boundsError":         boundsError,
	}
}

// displayError shows the text of the error that o is or holds, if it is one of
// the standard library's, and the chain below it.
func (t *tree) displayError(v *probes.Value, o object) {
	var e errorReader
	if e.text(t.cursor(o)); len(e.chain) == 0 {
		return
	}
	for i := range e.chain {
		e.chain[i].Display = t.schema.Redact.Text(e.chain[i].Display)
		t.budget -= valueCost + len(e.chain[i].Display)
	}
	if v.Display = e.chain[0].Display; o.t.Kind == reflect.Interface && len(e.chain) > 1 {
		v.Chain = e.chain[1:]
	}
}

// text returns an error's text, and spoils the cursor if that is unknown.
func (e *errorReader) text(outer cursor) string {
	c := outer.try()
	if c.o.t != nil && c.o.t.Kind == reflect.Interface {
		c = c.held()
	}
	if !outer.need(c.ok() && c.o.t != nil && len(e.chain) <= maxChain) {
		return ""
	}
	at, method := len(e.chain), errorTexts[c.o.t.Path]
	e.chain = append(e.chain, missing(c.o.t, nil))
	if !outer.need(method != nil) {
		return ""
	}
	if c.o.t.Kind == reflect.Pointer {
		c.need(!c.isNil())
		c = c.target()
	}
	if text := method(e, c); outer.need(c.ok()) {
		e.chain[at].Display = text
	}
	return e.chain[at].Display
}

// wrapping formats string fields, and adds the text of the field Err.
func (e *errorReader) wrapping(c cursor, format string, fields ...string) string {
	var args []any
	for _, name := range fields {
		args = append(args, c.field(name).string())
	}
	return fmt.Sprintf(format, args...) + e.text(c.field("Err"))
}

func opError(e *errorReader, c cursor) string {
	text, separator := strings.TrimSpace(c.field("Op").string()+" "+c.field("Net").string()), " "
	for _, name := range []string{"Source", "Addr"} {
		if addr := c.field(name); !addr.isNil() {
			text, separator = text+separator+netAddr(addr.held().target()), "->"
		}
	}
	return text + ": " + e.text(c.field("Err"))
}

func netAddr(c cursor) string {
	if c.ok() && c.o.t.Path == "net.UnixAddr" {
		return c.field("Name").string()
	}
	c.need(c.ok() && (c.o.t.Path == "net.TCPAddr" || c.o.t.Path == "net.UDPAddr"))
	return (&net.TCPAddr{IP: ip(c.field("IP")), Port: int(c.field("Port").int()), Zone: c.field("Zone").string()}).String()
}

func dnsError(_ *errorReader, c cursor) string {
	return (&net.DNSError{Err: c.field("Err").string(), Name: c.field("Name").string(), Server: c.field("Server").string()}).Error()
}

func addrError(_ *errorReader, c cursor) string {
	return (&net.AddrError{Err: c.field("Err").string(), Addr: c.field("Addr").string()}).Error()
}

func assertionError(_ *errorReader, c cursor) string {
	name := func(field, ifNil string) string {
		if c.field(field).isNil() {
			return ifNil
		}
		t, err := c.r.schema.Binary.TypeAt(uint64(c.field(field).int()) - c.r.Bias)
		if !c.need(err == nil) {
			return ""
		}
		return t.Name
	}
	held, asserted := name("concrete", "nil"), name("asserted", "")
	if method := c.field("missingMethod").string(); method != "" && held != "nil" {
		return fmt.Sprintf("interface conversion: %s is not %s: missing method %s", held, asserted, method)
	}
	c.need(held != asserted) // the runtime then adds how they differ
	return fmt.Sprintf("interface conversion: %s is %s, not %s", name("_interface", "interface"), held, asserted)
}

// boundsError covers an index and a slice with two bounds.
func boundsError(_ *errorReader, c cursor) string {
	x, y, code := c.field("x").int(), c.field("y").int(), c.field("code").int()
	negative, bound := x < 0 && c.field("signed").int() != 0, strconv.FormatUint(uint64(x), 10)
	if negative {
		bound = strconv.FormatInt(x, 10)
	}
	forms := [][3]string{
		{"index out of range [%s]", " with length %d"},
		{"slice bounds out of range [:%s]", " with length %d"},
		{"slice bounds out of range [:%s]", " with capacity %d"},
		{"slice bounds out of range [%s:", "%d]", "]"},
	}
	if !c.need(uint64(code) < uint64(len(forms))) {
		return ""
	}
	end := forms[code][2]
	if !negative {
		end = fmt.Sprintf(forms[code][1], y)
	}
	return "runtime error: " + fmt.Sprintf(forms[code][0], bound) + end
}
