package steps

import (
	"go/ast"
	"go/token"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// A formal is a parameter or a result. Its name may be nil.
type formal struct {
	name *ast.Ident
	typ  ast.Expr
}

// shape is the parts of a function, however the source spells it.
type shape struct {
	params, results []formal
	body            *ast.BlockStmt
}

func formals(lists ...*ast.FieldList) (all []formal) {
	for _, list := range lists {
		if list == nil {
			continue
		}
		for _, field := range list.List {
			for _, name := range field.Names {
				all = append(all, formal{name, field.Type})
			}
			if field.Names == nil {
				all = append(all, formal{nil, field.Type})
			}
		}
	}
	return all
}

func shapeOf(n ast.Node) shape {
	switch n := n.(type) {
	case *ast.FuncDecl:
		return shape{formals(n.Recv, n.Type.Params), formals(n.Type.Results), n.Body}
	case *ast.FuncLit:
		return shape{formals(n.Type.Params), formals(n.Type.Results), n.Body}
	case *ast.RangeStmt:
		s := shape{body: n.Body}
		for _, e := range []ast.Expr{n.Key, n.Value} {
			if id, _ := e.(*ast.Ident); e != nil && n.Tok == token.DEFINE {
				s.params = append(s.params, formal{name: id})
			} else if e != nil {
				s.params = append(s.params, formal{})
			}
		}
		return s
	}
	return shape{}
}

// root lowers the function itself.
func (l *lowerer) root() error {
	file, n, err := l.find(l.body.FunctionOf(-1))
	if err != nil {
		return err
	}
	s := shapeOf(n)
	l.instance = l.newInstance(file, 0, l.body.Func.Name)
	_, l.yields = n.(*ast.RangeStmt)
	l.stmts, l.endLine = s.body, file.line(s.body.Rbrace)
	l.beginLines(file.line(n.Pos()), file.line(s.body.Lbrace))
	ast.Inspect(s.body, func(n ast.Node) bool {
		if d, ok := n.(*ast.DeferStmt); ok {
			l.defers = append(l.defers, file.line(d.Pos()))
		}
		_, inner := n.(*ast.FuncLit)
		return !inner
	})
	args := l.arrive()
	var bound []binding
	if _, declared := n.(*ast.FuncDecl); !declared {
		bound = l.capture(n, args)
	}
	bound = append(bound, l.bindParams(s, args)...)
	for i, r := range s.results {
		v := &Var{Type: l.typeOf(r.typ)}
		if i < len(args.results) {
			v.Type = args.results[i].Type
		}
		if r.name != nil && r.name.Name != "_" {
			v = l.declare(r.name, v.Type, func(v *Var) { v.Result, v.Home = true, l.resultHome(args.results, i) })
			bound = append(bound, binding{v, l.zero(v.Type)})
		}
		l.results = append(l.results, v)
	}
	l.initialise(bound)
	for _, b := range bound {
		if b.v.Param && b.v.Home != nil && args.onStack[b.v.Home.Offset] {
			l.emit(Step{Sets: []Set{{b.v.Address, l.Frame(b.v.Home.Offset)}}})
		}
	}
	l.block(s.body.List)
	l.beginLines(l.endLine, l.endLine)
	l.exit()
	return nil
}

// arguments are what a function is entered with.
type arguments struct {
	params, results []gobin.Param
	values          []value
	context         term.ID
	onStack         map[int64]bool
}

// arrive adds the entry step, which names the arguments.
func (l *lowerer) arrive() arguments {
	entry := Step{Can: Helps | Stores | Branches}
	context := l.newWord(gobin.Leaf{Size: 8, Pointer: true})
	entry.Results = []Result{{context, gobin.Piece{Kind: gobin.InRegister, Reg: l.bin.CPU.Context, Size: 8}}}
	args := arguments{context: l.read(context), onStack: map[int64]bool{}}
	if sig, err := l.bin.Signature(l.body.Func); err == nil {
		args.params, args.results = sig.Params, sig.Results
		for _, p := range sig.Params {
			args.values = append(args.values, l.receive(&entry, p))
			args.onStack[l.bin.CPU.FirstArgAt+p.Home] = p.OnStack
		}
		if sig.Dict && len(sig.DictPieces) == 1 {
			l.Dict = l.newWord(gobin.Leaf{Size: 8})
			entry.Results = append(entry.Results, Result{l.Dict, sig.DictPieces[0]})
		}
	}
	l.emit(entry)
	return args
}

// receive has a step name the words of a parameter or a result.
func (l *lowerer) receive(s *Step, p gobin.Param) value {
	v := value{t: p.Type}
	if leaves, ok := p.Type.Leaves(); ok {
		v.words = []term.ID{}
		for i, piece := range gobin.ByLeaf(p.Pieces, leaves) {
			w := l.newWord(leaves[i])
			s.Results, v.words = append(s.Results, Result{w, piece}), append(v.words, l.read(w))
		}
	}
	return v
}

func (l *lowerer) bindParams(s shape, args arguments) (bound []binding) {
	// A closure that is called where it stands takes what it captures first.
	skipped := max(len(args.params)-len(s.params), 0)
	if l.yields {
		skipped = 0
	}
	for i, p := range s.params {
		if p.name == nil || p.name.Name == "_" {
			continue
		}
		arg, known := value{t: l.typeOf(p.typ)}, len(args.params) >= len(s.params)
		var param gobin.Param
		if known {
			param = args.params[skipped+i]
		}
		if known = known && (param.Name == p.name.Name || param.Name == "" || l.yields); known {
			arg = args.values[skipped+i]
		}
		bound = append(bound, binding{l.declare(p.name, arg.t, func(v *Var) {
			v.Param = true
			home := gobin.Extent{Offset: l.bin.CPU.FirstArgAt + param.Home, Size: max(sizeOf(param.Type), 1)}
			if known && (!FitsRegisters(param.Type) || AddressTaken(l.bin, l.body, home)) {
				v.Home = &home
			}
		}), arg})
	}
	return bound
}

// exit adds the steps by which the function itself returns.
func (l *lowerer) exit() {
	line := l.first
	if l.defers != nil {
		l.newUnit()
		l.emit(l.opaque(Step{Can: Anything, Also: []int{l.endLine}}))
		l.newUnit()
	}
	l.emit(Step{Exit: true, ReturnLine: line, Can: Stores, Next: []int{}})
}
