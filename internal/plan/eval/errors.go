package eval

import (
	"encoding/binary"
	"go/ast"
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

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

// An errorField is a field of the struct that an error points to.
type errorField struct{ path, field string }

var (
	// storedTexts are what Error returns as it is.
	storedTexts = []errorField{{"*errors.errorString", "s"}, {"*fmt.wrapError", "msg"}, {"*fmt.wrapErrors", "msg"}}
	// wrapped are what Unwrap returns, in the types that have no Is.
	wrapped = []errorField{
		{"*fmt.wrapError", "err"}, {"*io/fs.PathError", "Err"}, {"*os.LinkError", "Err"}, {"*os.SyscallError", "Err"},
		{"*os/exec.Error", "Err"}, {"*net.OpError", "Err"}, {"*net/url.Error", "Err"}, {"*strconv.NumError", "Err"},
	}
	// errnoMeanings are what syscall.Errno's Is accepts.
	errnoMeanings = []struct {
		pkg, name string
		numbers   []int64
	}{
		{"internal/oserror", "ErrPermission", []int64{errnoEACCES, errnoEPERM}},
		{"internal/oserror", "ErrExist", []int64{errnoEEXIST, errnoENOTEMPTY}},
		{"internal/oserror", "ErrNotExist", []int64{errnoENOENT}},
		{"errors", "ErrUnsupported", []int64{errnoENOSYS, errnoEOPNOTSUPP}},
	}
)

// maxChain bounds the errors that errors.Is looks at.
const maxChain = 32

func isError(v Value) bool { return v.kind() == reflect.Interface && !v.Type.EmptyInterface() }

// nillableError reports whether t is error, or an interface or a pointer that implements it.
func (c *Compiler) nillableError(t *gobin.Type) bool {
	errorType, err := c.Bin.LookupType("error")
	return t.Path == "error" || err == nil && errorType.Runtime != 0 && (t.Kind == reflect.Interface || t.Kind == reflect.Pointer) && c.Bin.MissingMethod(t, errorType) == ""
}

// pick sets two registers to the words of whichever of the fields err has, and goes to found.
func (c *Compiler) pick(err Value, fields []errorField, first, second vm.Reg, found vm.Label) {
	a := c.A
	defer a.Scope()()
	dynamic := c.dynamicType(err)
	for _, f := range fields {
		t, _ := c.Bin.LookupType(f.path) // nil with an error
		if t == nil || t.Runtime == 0 || t.Kind != reflect.Pointer {
			continue
		}
		if at, field := goruntime.Member(t.Elem(), f.field); field != nil {
			a.If(vm.OpEq, dynamic, vm.RegBias.Plus(int64(t.Runtime)), func() {
				v := At(field, a.New(c.word(err, 8, 8)), at)
				a.Set(first, c.word(v, 0, 8))
				a.Set(second, c.word(v, 8, 8))
				a.Jump(found)
			})
		}
	}
}

// errorText writes err.Error().
func (c *Compiler) errorText(n ast.Expr, err Value) Value {
	a, name := c.A, c.expr.Text(n)
	at, length, found := a.Temp(), a.Temp(), a.Label()
	a.JumpIf(vm.OpEq, c.word(err, 0, 8), vm.RegZero, c.fail(probes.Unreadable, "%s is nil", name))
	c.pick(err, storedTexts, at, length, found)
	a.Jump(c.fail(probes.Unreadable, "only errors from errors.New and fmt.Errorf store their text, and %s is another; use errors.Is, or assert its type", name))
	a.Bind(found)
	return Value{Type: basics["string"], Pieces: Words(at, length)}
}

// errorIs writes errors.Is. It is undecided where the answer hangs on a method
// that the target would have to run.
func (c *Compiler) errorIs(n *ast.CallExpr, no vm.Label) {
	a, err, target := c.A, c.value(n.Args[0]), c.typed(n.Args[1], c.value(n.Args[1]))
	if !isError(err) {
		panic(c.mistake(n.Args[0], "%s is %s, not an error", c.expr.Text(n.Args[0]), err.typeName()))
	}
	if err.kept {
		panic(c.tooLate(n.Args[0]))
	}
	yes, table, data := a.Label(), a.New(c.word(err, 0, 8)), a.New(c.word(err, 8, 8))
	link := Value{Type: err.Type, Pieces: Words(table, data)}
	a.For(a.New(vm.RegZero), vm.Imm(maxChain), vm.Imm(1), func(vm.Label) {
		unwrapped := a.Label()
		c.not(yes, func(other vm.Label) { c.equal(n, link, target, other) })
		a.JumpIf(vm.OpEq, table, vm.RegZero, no)
		c.pick(link, wrapped, table, data, unwrapped)
		c.errnoIs(n, link, target, yes, no)
		c.ifDecidesIs(c.dynamicType(link), c.fail(probes.Unreadable, "the chain has an error with an Unwrap or Is method that a probe cannot call; assert its type"))
		a.Jump(no)
		a.Bind(unwrapped)
		a.JumpIf(vm.OpEq, table, vm.RegZero, no)
	})
	a.Jump(c.fail(probes.SizeLimit, "the chain has more than %d errors", maxChain))
	a.Bind(yes)
}

// errnoIs decides if err is a syscall.Errno, and otherwise falls through.
func (c *Compiler) errnoIs(n ast.Node, err, target Value, yes, no vm.Label) {
	a := c.A
	t, _ := c.Bin.LookupType("syscall.Errno") // nil with an error
	if t == nil || t.Runtime == 0 || !c.Bin.HasDWARF() {
		return
	}
	a.If(vm.OpEq, c.dynamicType(err), vm.RegBias.Plus(int64(t.Runtime)), func() {
		number := c.number(At(t, c.word(err, 8, 8), 0))
		for _, m := range errnoMeanings {
			addr, errorType, ok := c.Bin.Global(m.pkg, m.name)
			if !ok || target.kind() != reflect.Interface {
				continue
			}
			for _, errno := range m.numbers {
				a.If(vm.OpEq, number, vm.Imm(errno), func() {
					c.equal(n, target, At(errorType, a.New(vm.RegBias.Plus(int64(addr))), 0), no)
					a.Jump(yes)
				})
			}
		}
		a.Jump(no)
	})
}

// ifDecidesIs goes to a label if the type with a descriptor has a method Unwrap or Is.
func (c *Compiler) ifDecidesIs(descriptor vm.Reg, to vm.Label) {
	const methodCount, methodsAt, methodSize = 4, 8, 16 // in abi.UncommonType
	a, rt := c.A, c.Runtime
	defer a.Scope()()
	unreadable := c.fail(probes.Unreadable, "its memory could not be read")
	kind, uncommon := c.kindOf(descriptor), a.New(descriptor.Plus(rt.HeaderSize))
	for k, size := range rt.DescriptorSizes {
		if size != rt.HeaderSize {
			a.If(vm.OpEq, kind, vm.Imm(k), func() { a.Set(uncommon, descriptor.Plus(size)) })
		}
	}
	method := a.Calc(vm.OpAdd, uncommon, a.Peeked(uncommon.Plus(methodsAt), 4, unreadable))
	a.For(a.New(vm.RegZero), a.Peeked(uncommon.Plus(methodCount), 2, unreadable), vm.Imm(1), func(vm.Label) {
		// A name is a byte of flags, its length and its text.
		at := a.Calc(vm.OpAdd, a.Peeked(method, 4, unreadable), vm.RegBias.Plus(int64(rt.Types)+1))
		start := a.Peeked(at, 8, unreadable)
		for _, name := range []string{"\x06Unwrap", "\x02Is"} {
			var want [8]byte
			copy(want[8-len(name):], name)
			a.JumpIf(vm.OpEq, a.Calc(vm.OpShl, start, vm.Imm(64-8*len(name))), vm.Imm(binary.LittleEndian.Uint64(want[:])), to)
		}
		a.Set(method, method.Plus(methodSize))
	})
}
