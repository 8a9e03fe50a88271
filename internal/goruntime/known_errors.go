package goruntime

import (
	"fmt"
	"net"
	"strings"
	"syscall"
)

// Error describes the methods of an error, which a probe cannot call. Its
// fields are those of the struct, if the type is a pointer to one.
type Error struct {
	// Text works out what Error returns.
	Text func(c Cursor) string
	// Stored is the field that Error returns as it is, if there is one. Only then can a condition read the text.
	Stored string
	// Unwrap is the field that Unwrap returns: an error, or a slice of them. It
	// is given here because the linker drops a method that nothing can call.
	Unwrap string
	// Is lists what the Is method of an integer type accepts.
	Is []Meaning
	// IsOnlyOwnType says that its Is method accepts no error of another type.
	IsOnlyOwnType bool
}

// Meaning says that errors.Is takes some numbers for a package's variable.
type Meaning struct {
	Target  Global
	Numbers []int64
}

// MaxChain bounds the errors of one chain that are looked at.
const MaxChain = 32

// AnyErrorDepth is the least depth that a value of type error has left, for
// the fields that its Error method reads and what they point to.
const AnyErrorDepth = 3

// errorDepth reaches the bytes of a *net.OpError's addresses. Each link of a
// chain has it afresh, so a chain is copied to its end.
const errorDepth = 5

var errorTypes = []*Known{
	anError("*errors.errorString", Error{Text: formatted("%s", "s"), Stored: "s"}),
	anError("*errors.joinError", Error{Text: joinErrorText, Unwrap: "errs"}),
	anError("*fmt.wrapError", Error{Text: wrapErrorText, Stored: "msg", Unwrap: "err"}),
	anError("*fmt.wrapErrors", Error{Text: wrapErrorsText, Stored: "msg", Unwrap: "errs"}),
	fixedError("context.deadlineExceededError", "context deadline exceeded"),

	wrapper("*io/fs.PathError", "%s %s: ", "Op", "Path"),
	wrapper("*os.LinkError", "%s %s %s: ", "Op", "Old", "New"),
	wrapper("*os.SyscallError", "%s: ", "Syscall"),
	wrapper("*os/exec.Error", "exec: %q: ", "Name"),
	anError("syscall.Errno", Error{Text: errnoText, Is: errnoMeanings}),
	fixedError("*internal/poll.DeadlineExceededError", "i/o timeout"),
	fixedError("internal/poll.errNetClosing", "use of closed network connection"),

	anError("*net.OpError", Error{Text: opErrorText, Unwrap: "Err"}),
	anError("*net.DNSError", Error{Text: dnsErrorText}),
	anError("*net.AddrError", Error{Text: addrErrorText}),
	anError("*net.ParseError", Error{Text: formatted("invalid %s: %s", "Type", "Text")}),
	anError("net.UnknownNetworkError", Error{Text: itself("unknown network %s")}),
	fixedError("*net.timeoutError", "i/o timeout"),
	fixedError("net.canceledError", "operation was canceled"),
	wrapper("*net/url.Error", "%s %q: ", "Op", "URL"),
	anError("net/url.EscapeError", Error{Text: itself("invalid URL escape %q")}),
	anError("net/url.InvalidHostError", Error{Text: itself("invalid character %q in host name")}),
	anError("*net/http.timeoutError", Error{Text: formatted("%s", "err")}),

	wrapper("*strconv.NumError", "strconv.%s: parsing %q: ", "Func", "Num"),
	anError("*encoding/json.SyntaxError", Error{Text: formatted("%s", "msg")}),

	{Name: "github.com/pkg/errors.fundamental", Fields: only("msg")}, // without the addresses of a stack
	{Name: "github.com/pkg/errors.withStack", Fields: only("error")},

	anError("runtime.errorString", Error{Text: itself("runtime error: %s")}),
	anError("runtime.plainError", Error{Text: itself("%s")}),
	anError("runtime.errorAddressString", Error{Text: formatted("runtime error: %s", "msg")}),
	anError("runtime.boundsError", Error{Text: boundsErrorText}),
	anError("*runtime.TypeAssertionError", Error{Text: assertionErrorText}),
}

// Linux's error numbers, on amd64 and arm64. Package syscall has those of the host, which may be another system.
const (
	errnoEPERM      = 1
	errnoENOENT     = 2
	errnoEACCES     = 13
	errnoEEXIST     = 17
	errnoENOSYS     = 38
	errnoENOTEMPTY  = 39
	errnoEOPNOTSUPP = 95
)

var errnoMeanings = []Meaning{
	{Global{"internal/oserror", "ErrPermission"}, []int64{errnoEACCES, errnoEPERM}},
	{Global{"internal/oserror", "ErrExist"}, []int64{errnoEEXIST, errnoENOTEMPTY}},
	{Global{"internal/oserror", "ErrNotExist"}, []int64{errnoENOENT}},
	{Global{"errors", "ErrUnsupported"}, []int64{errnoENOSYS, errnoEOPNOTSUPP}},
}

func anError(name string, e Error) *Known { return &Known{Name: name, Error: &e, MinDepth: errorDepth} }

// fixedError is an error whose text is always the same, so nothing of it need be copied.
func fixedError(name, text string) *Known {
	return &Known{Name: name, Error: &Error{Text: func(Cursor) string { return text }}}
}

// wrapper is an error whose text is some of its strings and then the text of its field Err.
func wrapper(name, format string, fields ...string) *Known {
	prefix := formatted(format, fields...)
	text := func(c Cursor) string { return prefix(c) + c.Field("Err").ErrorText() }
	return anError(name, Error{Text: text, Unwrap: "Err"})
}

// formatted formats the string fields of a struct.
func formatted(format string, names ...string) func(Cursor) string {
	return func(c Cursor) string {
		var args []any
		for _, name := range names {
			args = append(args, c.Field(name).Text())
		}
		return fmt.Sprintf(format, args...)
	}
}

// itself formats a value that is a string.
func itself(format string) func(Cursor) string {
	return func(c Cursor) string { return fmt.Sprintf(format, c.Text()) }
}

func errnoText(c Cursor) string { return syscall.Errno(c.Int()).Error() }

func joinErrorText(c Cursor) string {
	var texts []string
	for _, err := range c.Field("errs").Elements(MaxChain) {
		texts = append(texts, err.ErrorText())
	}
	return strings.Join(texts, "\n")
}

// An error from fmt.Errorf has its whole text. What it wraps is read only for the chain.
func wrapErrorText(c Cursor) string {
	c.Try().Field("err").ErrorText()
	return c.Field("msg").Text()
}

func wrapErrorsText(c Cursor) string {
	for _, err := range c.Try().Field("errs").Elements(MaxChain) {
		err.Try().ErrorText()
	}
	return c.Field("msg").Text()
}

func opErrorText(c Cursor) string {
	text := strings.TrimSpace(c.Field("Op").Text() + " " + c.Field("Net").Text())
	separator := " "
	for _, name := range []string{"Source", "Addr"} {
		if addr := c.Field(name); !addr.IsNil() {
			text += separator + netAddrText(addr.Held().Target())
			separator = "->"
		}
	}
	return text + ": " + c.Field("Err").ErrorText()
}

func netAddrText(c Cursor) string {
	if !c.OK() {
		return ""
	}
	switch c.Type().Path {
	case "net.UnixAddr":
		return c.Field("Name").Text()
	case "net.TCPAddr", "net.UDPAddr":
		addr := net.TCPAddr{IP: addressBytes(c.Field("IP")), Port: int(c.Field("Port").Int()), Zone: c.Field("Zone").Text()}
		return addr.String()
	}
	c.Need(false)
	return ""
}

func dnsErrorText(c Cursor) string {
	err := net.DNSError{Err: c.Field("Err").Text(), Name: c.Field("Name").Text(), Server: c.Field("Server").Text()}
	return err.Error()
}

func addrErrorText(c Cursor) string {
	err := net.AddrError{Err: c.Field("Err").Text(), Addr: c.Field("Addr").Text()}
	return err.Error()
}

func assertionErrorText(c Cursor) string {
	typeName := func(field, ifNil string) string {
		if c.Field(field).IsNil() {
			return ifNil
		}
		if t := c.Field(field).Describes(); t != nil {
			return t.Name
		}
		return ""
	}
	held, asserted := typeName("concrete", "nil"), typeName("asserted", "")
	if method := c.Field("missingMethod").Text(); method != "" && held != "nil" {
		return fmt.Sprintf("interface conversion: %s is not %s: missing method %s", held, asserted, method)
	}
	c.Need(held != asserted) // the runtime then adds how they differ
	return fmt.Sprintf("interface conversion: %s is %s, not %s", typeName("_interface", "interface"), held, asserted)
}

// boundsFormats are by a boundsError's code, for an index and a slice with two
// bounds. The runtime leaves y out when x is negative.
var boundsFormats = []struct{ usual, negative string }{
	{"index out of range [%d] with length %d", "index out of range [%d]"},
	{"slice bounds out of range [:%d] with length %d", "slice bounds out of range [:%d]"},
	{"slice bounds out of range [:%d] with capacity %d", "slice bounds out of range [:%d]"},
	{"slice bounds out of range [%d:%d]", "slice bounds out of range [%d:]"},
}

func boundsErrorText(c Cursor) string {
	x, y, code := c.Field("x").Int(), c.Field("y").Int(), c.Field("code").Int()
	if !c.Need(uint64(code) < uint64(len(boundsFormats))) {
		return ""
	}
	if x < 0 && c.Field("signed").Int() != 0 {
		return "runtime error: " + fmt.Sprintf(boundsFormats[code].negative, x)
	}
	return "runtime error: " + fmt.Sprintf(boundsFormats[code].usual, uint64(x), y)
}
