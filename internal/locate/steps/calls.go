package steps

import (
	"go/ast"
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goname"
	"github.com/borescope/borescope/internal/term"
)

// A callSite is what the source says of a call's callee.
type callSite struct {
	*ast.CallExpr
	Position
	name string
	// symbol is set where the source names the function in full.
	symbol string
	// receiver is that of a method, and function a func value.
	receiver, function *value
}

// call lowers a call, a conversion or a builtin, and returns the results.
func (l *lowerer) call(e *ast.CallExpr, want []*gobin.Type) []value {
	site := callSite{CallExpr: e, Position: Position{l.copy, l.file.line(e.Lparen)}, name: calleeName(e.Fun)}
	if len(e.Args) == 1 {
		if t := l.typeOf(e.Fun); t != nil || spellsType(e.Fun) {
			return []value{l.explicit(l.operand(e.Args[0], l.shiftedAs(e.Args[0], t)), t)}
		}
	}
	l.resolve(&site, e.Fun)
	inlined, direct := l.candidates(site)
	if id, ok := ast.Unparen(e.Fun).(*ast.Ident); ok && id.Obj == nil && inlined == nil && direct == nil {
		if v, ok := l.builtin(id.Name, e, want); ok {
			return []value{v}
		}
	}
	onAtomic := site.receiver != nil && site.receiver.t != nil && strings.Contains(site.receiver.t.Path, "sync/atomic.")
	if onAtomic || site.symbol != "" && gobin.PackageOf(site.symbol) == "sync/atomic" {
		l.Atomic[site.Position] = true
	}
	sure := site.symbol != "" || l.file.calls[nameOnLine{site.name, site.Line}] <= max(len(inlined), 1) || l.byReceiver(site, inlined)
	differs := func(node int32) bool { return l.Copies[node] != l.Copies[inlined[0]] }
	if len(inlined) > 0 && direct == nil && sure && !slices.ContainsFunc(inlined, differs) {
		if c := l.prepare(inlined[0]); c != nil {
			return l.inline(c, l.inlineArguments(site, c), want)
		}
	}
	if inlined == nil && direct == nil {
		if c := l.traceless(site); c != nil {
			return l.inline(c, l.inlineArguments(site, c), want)
		}
	}
	for _, arg := range e.Args {
		if v := l.expr(arg, nil); v.constant == nil && (v.t == nil || v.t.Kind == reflect.Interface) {
			l.needs |= Branches // it may be converted to another interface
		}
	}
	return l.outOfLine(site, direct, inlined != nil, want)
}

// shiftedAs returns the type that a conversion gives to its operand, which it does only to a shifted constant.
func (l *lowerer) shiftedAs(arg ast.Expr, t *gobin.Type) *gobin.Type {
	if shift, ok := ast.Unparen(arg).(*ast.BinaryExpr); ok && shift.Op.String() == "<<" {
		if _, literal := shift.X.(*ast.BasicLit); literal {
			return t
		}
	}
	return nil
}

// resolve evaluates what is called.
func (l *lowerer) resolve(site *callSite, fun ast.Expr) {
	switch fun := ast.Unparen(fun).(type) {
	case *ast.IndexListExpr:
		l.resolve(site, fun.X)
		return
	case *ast.IndexExpr:
		if id, ok := fun.X.(*ast.Ident); ok && id.Obj != nil && id.Obj.Kind == ast.Fun ||
			l.typeOf(fun.Index) != nil || spellsType(fun.Index) {
			l.resolve(site, fun.X)
			return
		}
	case *ast.Ident:
		if _, _, variable := l.bin.Global(l.pkg, fun.Name); l.isGlobal(fun) && !variable {
			site.symbol = l.pkg + "." + fun.Name
			return
		}
	case *ast.SelectorExpr:
		if path := l.imported(fun.X); path != "" {
			if _, _, variable := l.bin.Global(path, fun.Sel.Name); !variable {
				site.symbol = path + "." + fun.Sel.Name
				return
			}
			break
		}
		x := l.expr(fun.X, nil)
		if site.receiver = &x; x.t == nil {
			return
		}
		if path := fieldPath(x.t, fun.Sel.Name); path != nil && path[len(path)-1].Type.Kind == reflect.Func {
			x = l.follow(x, path)
			site.receiver, site.function = nil, &x
		}
		return
	}
	f := l.expr(fun, nil)
	site.function = &f
}

// candidates returns the inlined and the direct calls on a line that may be a call's.
func (l *lowerer) candidates(site callSite) (inlined []int32, direct []*gobin.Func) {
	fits := func(symbol string) bool {
		base := goname.Unescape(gobin.BaseName(symbol))
		switch {
		case site.function != nil:
			return gobin.IsClosure(base) && !strings.Contains(LastName(base), "wrap")
		case site.symbol != "":
			return base == site.symbol
		}
		return LastName(base) == site.name && base != gobin.PackageOf(symbol)+"."+site.name
	}
	for _, node := range l.inlined[site.Position] {
		if fits(l.body.Inlined[node].Name) {
			inlined = append(inlined, node)
		}
	}
	for _, f := range l.direct[site.Position] {
		if fits(f.Name) {
			direct = append(direct, f)
		}
	}
	if own := slices.DeleteFunc(slices.Clone(inlined), func(node int32) bool { return !l.byReceiver(site, []int32{node}) }); len(own) > 0 {
		return own, slices.DeleteFunc(direct, func(f *gobin.Func) bool { return !isMethodOf(f.Name, site) })
	}
	if own := slices.DeleteFunc(slices.Clone(direct), func(f *gobin.Func) bool { return !isMethodOf(f.Name, site) }); len(own) > 0 {
		return nil, own
	}
	if site.function != nil && l.file.valueCalls[site.Line] > 1 {
		return nil, nil
	}
	return inlined, direct
}

func (l *lowerer) byReceiver(site callSite, inlined []int32) bool {
	return len(inlined) > 0 && isMethodOf(l.body.Inlined[inlined[0]].Name, site)
}

// isMethodOf reports whether a symbol is a method of the very type of a call's receiver.
func isMethodOf(symbol string, site callSite) bool {
	if site.receiver == nil || site.receiver.t == nil {
		return false
	}
	plain := strings.NewReplacer("(*", "", ")", "").Replace(goname.Unescape(gobin.BaseName(symbol)))
	return plain == gobin.BaseName(strings.TrimPrefix(site.receiver.t.Path, "*"))+"."+site.name
}

// inlineArguments evaluates the arguments of an inlined call, one for each parameter.
func (l *lowerer) inlineArguments(site callSite, c *callee) []value {
	var args []value
	types, list := c.types, site.Args
	if c.yields { // the loop need not name all that it is given
		for _, e := range list {
			args = append(args, l.stable(l.operand(e, nil)))
		}
		return append(args, make([]value, len(types))...)[:len(types)]
	}
	if c.isMethod() && site.receiver != nil && len(types) > 0 {
		args, types = append(args, l.load(l.receiver(*site.receiver, types[0]))), types[1:]
	}
	variadic := false
	if len(types) > 0 && !site.Ellipsis.IsValid() {
		_, variadic = c.shape.params[len(c.shape.params)-1].typ.(*ast.Ellipsis)
	}
	_, tuple := ast.Unparen(append(list, nil)[0]).(*ast.CallExpr)
	switch fixed := len(types) - 1; {
	case variadic && len(list) >= fixed && (len(list) != 1 || !tuple):
		args = append(args, l.several(list[:fixed], types[:fixed])...)
		for _, e := range list[fixed:] {
			l.expr(e, nil)
		}
		n := l.Const(int64(len(list) - fixed))
		rest := value{t: types[fixed], words: []term.ID{term.Unknown, n, n}}
		if l.needs |= Helps | Stores | Branches; len(list) == fixed {
			rest = l.zero(rest.t)
		}
		return append(args, rest)
	case !variadic && (len(list) == len(types) || len(list) == 1 && tuple):
		args = append(args, l.several(list, types)...)
		if _, named := site.Fun.(*ast.SelectorExpr); (named || isIdent(site.Fun)) && !c.isMethod() {
			l.infer(c, args)
		}
		return args
	}
	for _, e := range list {
		l.expr(e, nil)
	}
	l.needs |= Helps | Stores | Branches
	return make([]value, len(c.types))
}

// receiver returns the part of x, or the address of the part, that a method takes as its receiver.
func (l *lowerer) receiver(x value, t *gobin.Type) value {
	if x.t == nil || t == nil {
		return value{}
	}
	bare := func(t *gobin.Type) string { return gobin.BaseName(strings.TrimPrefix(t.Path, "*")) }
	if bare(x.t) != bare(t) {
		path := embeddedPath(x.t, func(f gobin.Field) bool { return f.Embedded && bare(f.Type) == bare(t) })
		if path == nil {
			l.needs |= Helps | Stores | Branches // an interface, whose type the compiler knew
			return value{}
		}
		x = l.follow(x, path)
	}
	switch has, wants := x.t.Kind == reflect.Pointer, t.Kind == reflect.Pointer; {
	case has && !wants:
		return l.indirect(x)
	case wants && !has:
		return scalar(t, x.addr)
	}
	return x
}

// withFallback are intrinsics whose function is called only on a CPU that lacks their instruction.
var withFallback = []string{"math.Floor", "math.Ceil", "math.Trunc", "math.RoundToEven", "math.FMA"}

// outOfLine adds the steps of a call whose source is not followed.
func (l *lowerer) outOfLine(site callSite, direct []*gobin.Func, inlined bool, want []*gobin.Type) (values []value) {
	results := l.resultsOf(site, direct, want)
	step := Step{Callee: site.name}
	switch {
	case inlined || direct == nil && site.function != nil && len(l.inlined[site.Position]) > 0:
		step.Can = Anything
	case slices.Contains(withFallback, site.symbol) || strings.HasPrefix(site.symbol, "math/bits.OnesCount"):
		step.Can = Anything
	case direct != nil && site.function == nil:
	case direct != nil || l.isIndirect(site):
		step.Can = Calls
	default: // an intrinsic, a call that left no code, or one under another name
		step.Can = Anything
	}
	l.needs |= Helps | Stores
	if step.Can == Anything {
		l.needs, step = 0, l.opaque(step)
	}
	l.flush()
	for _, r := range results {
		if step.Can == Anything {
			r.Pieces = nil
		}
		values = append(values, l.receive(&step, r))
	}
	l.emit(step)
	l.epoch++
	if slices.ContainsFunc(results, func(r gobin.Param) bool { return !FitsRegisters(r.Type) }) || results == nil {
		l.needs |= Stores
	}
	return values
}

// isIndirect reports whether a call is one of those that its line makes through a pointer.
func (l *lowerer) isIndirect(site callSite) bool {
	n := l.pointerCalls[site.Position]
	switch x := site.receiver; {
	case site.symbol != "" || n == 0:
		return false
	case x == nil:
		return n >= l.file.valueCalls[site.Line]
	case x.t == nil:
		return n > l.file.valueCalls[site.Line] && l.file.selectorCalls[site.Line] == 1
	}
	return isShape(site.receiver.t) || l.interfaceOf(site) != nil
}

// interfaceOf returns the interface whose method a call is of, or nil.
func (l *lowerer) interfaceOf(site callSite) *gobin.Type {
	t := site.receiver.t
	if t.Kind == reflect.Interface {
		return t
	}
	path := embeddedPath(t, func(f gobin.Field) bool {
		return f.Embedded && f.Type.Kind == reflect.Interface && l.bin.HasMethod(f.Type, site.name)
	})
	if path == nil {
		return nil
	}
	return path[len(path)-1].Type
}

// resultsOf returns the types and the places of a call's results, from the best witness that there is.
func (l *lowerer) resultsOf(site callSite, direct []*gobin.Func, want []*gobin.Type) []gobin.Param {
	if direct == nil && site.symbol != "" {
		direct = l.bin.FuncsNamed(site.symbol)
	}
	if direct == nil && site.receiver != nil && site.receiver.t != nil && site.receiver.kind() != reflect.Interface {
		name := strings.TrimPrefix(site.receiver.t.Path, "*")
		dot := strings.LastIndexByte(name, '.')
		direct = append(l.bin.FuncsNamed(name+"."+site.name), l.bin.FuncsNamed(name[:dot+1]+"(*"+name[dot+1:]+")."+site.name)...)
		direct = direct[:min(len(direct), 1)]
	}
	if len(direct) > 0 && !slices.ContainsFunc(direct, func(f *gobin.Func) bool { return f != direct[0] }) {
		if sig, err := l.bin.Signature(direct[0]); err == nil {
			if direct[0].Unsafe() != "" && !strings.Contains(direct[0].Unsafe(), "runtime") {
				return nil // it may not follow the register ABI
			}
			return sig.Results
		}
		return nil
	}
	if f := site.function; f != nil && f.t != nil {
		if results := l.bin.CallOf(f.t, ""); len(results) > 0 {
			return results
		}
	}
	if x := site.receiver; x != nil && x.t != nil && l.interfaceOf(site) != nil {
		if results := l.bin.CallOf(l.interfaceOf(site), site.name); len(results) > 0 {
			return results
		}
	}
	if site.CallExpr != l.declaring || len(direct) > 0 || slices.Contains(want, nil) {
		return nil
	}
	return l.bin.ResultsOf(want)
}
