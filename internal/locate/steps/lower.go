package steps

import (
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/term"
)

// Limits on one function, with all that is inlined in it.
const (
	maxSteps   = 60_000
	maxWords   = 4_000
	maxNesting = 500
)

// ErrTooLarge refuses a function past those limits.
var ErrTooLarge = errors.New("the function is too large to analyse")

type lowerer struct {
	*Program
	*term.Pool
	facts
	sources *Sources

	*instance
	statement
	open       []edge // those that lead to the next step
	top        *Word
	needs      Ability // of the expressions since the last step
	elements   []Write // likewise
	epoch      int     // counts the steps that may change memory
	units      int
	nesting    int
	sequential bool // the cases of a switch are tested one by one
	iota       constant.Value
	lastCopy   Copy
	constants  int // how many have been evaluated
	// literals has the instance in which each function literal was last evaluated.
	literals map[*ast.FuncLit]*instance
	ranges   map[*ast.RangeStmt]*rangeLoop // those that are being lowered
	apart    map[ast.Node]bool
}

// An instance is one copy of a function that is being lowered.
type instance struct {
	file     *File
	copy     Copy
	function string
	pkg      string
	vars     map[*object]*Var
	outer    *instance // of an inlined closure
	depth    int       // of the calls around it that have left no code
	typeArgs map[*object]*gobin.Type
	caller   *Frame
	scope    *Var

	results []*Var
	returns *[]edge // of an inlined call
	stmts   *ast.BlockStmt
	endLine int
	defers  []int // their lines
	// yields says that it is the body of a loop over a function. If that is inlined, loopOf is the loop.
	yields bool
	loopOf *rangeLoop

	targets []*target
	labels  map[string]*label
}

// statement is the one that is being lowered, or the part of it that is not a block.
type statement struct {
	first, last int
	unit        int
	frame       *Frame
	helpers     map[Helper][]int // the steps that expect each
	// declaring is the call, if any, whose results are exactly of the types of new variables.
	declaring ast.Expr
}

type edge struct{ step, slot int }

// facts are what the binary says of a function.
type facts struct {
	bin  *gobin.Binary
	body *gobin.Body
	// decls are by copy, and inlined and direct by the position of the call.
	decls        map[Copy][]gobin.Declaration
	nodes        map[Copy][]int32
	inlined      map[Position][]int32
	direct       map[Position][]*gobin.Func
	pointerCalls map[Position]int
	callees      map[string]bool
	retests      map[Position][]Position // for a branch that follows a join, those that lead there
	addresses    []uint64                // that the code computes
	byFirstByte  map[byte][]uint64       // those of them that are of constants; nil until it is needed
	texts        map[string]term.ID
}

// Lower returns a function's steps. Its error says why there is no source for it.
func Lower(bin *gobin.Binary, y *gobin.Body, pool *term.Pool, sources *Sources) (_ *Program, err error) {
	l := &lowerer{
		Program: &Program{Copies: map[int32]Copy{-1: 0}, Lowered: map[Copy]bool{0: true}, Atomic: map[Position]bool{}},
		Pool:    pool, sources: sources, literals: map[*ast.FuncLit]*instance{},
		ranges: map[*ast.RangeStmt]*rangeLoop{}, apart: map[ast.Node]bool{},
	}
	l.learn(bin, y)
	defer func() {
		if r := recover(); r == ErrTooLarge { //nolint:errorlint // it is the very value that was thrown
			err = ErrTooLarge
		} else if r != nil {
			panic(r)
		}
	}()
	if y.Func.Wrapper {
		l.wrapper()
	} else if err := l.root(); err != nil {
		return nil, err
	}
	l.findLoops()
	return l.Program, nil
}

func (l *lowerer) learn(bin *gobin.Binary, y *gobin.Body) {
	l.facts = facts{
		bin: bin, body: y, decls: map[Copy][]gobin.Declaration{}, nodes: map[Copy][]int32{0: {-1}}, inlined: map[Position][]int32{},
		direct: map[Position][]*gobin.Func{}, pointerCalls: map[Position]int{}, callees: map[string]bool{}, texts: map[string]term.ID{},
	}
	type site struct {
		Position
		name string
	}
	numbers := map[site]Copy{}
	var number func(node int32) Copy
	position := func(inst int) Position { return Position{number(y.Node[inst]), int(y.Line[inst])} }
	number = func(node int32) Copy {
		if _, ok := l.Copies[node]; !ok {
			call := y.Inlined[node]
			at := site{position(call.At), call.Name}
			if numbers[at] == 0 {
				numbers[at] = Copy(len(numbers) + 1)
			}
			l.Copies[node], l.callees[gobin.BaseName(call.Name)] = numbers[at], true
			l.nodes[numbers[at]], l.inlined[at.Position] = append(l.nodes[numbers[at]], node), append(l.inlined[at.Position], node)
		}
		return l.Copies[node]
	}
	listed := map[uint64]bool{}
	for i := range y.Insts {
		at, in := position(i), &y.Insts[i]
		if callee := y.Callees[i]; callee != nil {
			l.direct[at] = append(l.direct[at], callee)
		} else if in.Flow == arch.Call {
			l.pointerCalls[at]++
		} else if in.Address != 0 && !listed[in.Address] {
			l.addresses, listed[in.Address] = append(l.addresses, in.Address), true
		}
	}
	l.lastCopy = Copy(len(numbers))
	all, _ := bin.Declarations(y.Func) // none in a stripped build
	for _, d := range all {
		l.decls[l.Copies[d.Node]] = append(l.decls[l.Copies[d.Node]], d)
	}
}

// PositionOf returns that of an instruction.
func (p *Program) PositionOf(y *gobin.Body, inst int) Position {
	return Position{p.Copies[y.Node[inst]], int(y.Line[inst])}
}

// LastName returns what a call of a function spells: its name, without its package or receiver.
func LastName(symbol string) string {
	name := gobin.BaseName(symbol)
	return name[strings.LastIndexByte(name, '.')+1:]
}

// find returns the source of a function.
func (l *lowerer) find(f gobin.InlinedCall) (*File, ast.Node, error) {
	file, err := l.sources.File(f.File)
	if err != nil {
		l.Lacks = true
		return nil, nil, err
	}
	found := slices.DeleteFunc(slices.Clone(file.funcs[f.Line]), func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			return n.Body == nil || n.Name.Name != LastName(f.Name) && (n.Name.Name != "init" || !strings.Contains(f.Name, ".init."))
		case *ast.RangeStmt:
			return !IsRangeBody(f.Name)
		default:
			return !gobin.IsClosure(gobin.BaseName(f.Name)) || IsRangeBody(f.Name)
		}
	})
	if len(found) > 1 {
		if _, declared := found[0].(*ast.FuncDecl); declared {
			found = found[:1]
		}
	}
	if len(found) != 1 {
		return nil, nil, fmt.Errorf("%s cannot be told apart on line %d of its source", gobin.PrintName(f.Name), f.Line)
	}
	return file, found[0], nil
}

func (l *lowerer) newInstance(file *File, c Copy, function string) *instance {
	l.Lowered[c] = true
	return &instance{
		file: file, copy: c, function: function, pkg: gobin.PackageOf(function), vars: map[*object]*Var{}, labels: map[string]*label{},
	}
}

func (l *lowerer) newWord(leaf gobin.Leaf) *Word {
	w := &Word{Leaf: leaf, Below: l.top}
	if l.top != nil {
		w.Index = l.top.Index + 1
	}
	if w.Index == maxWords {
		panic(ErrTooLarge)
	}
	l.top, l.Words = w, max(l.Words, w.Index+1)
	return w
}

func (l *lowerer) read(w *Word) term.ID { return l.Raw(term.Word, int64(w.Index)) }

// nest counts how deep the source is nested. Call what it returns on the way out.
func (l *lowerer) nest() func() {
	if l.nesting++; l.nesting > maxNesting {
		panic(ErrTooLarge)
	}
	return func() { l.nesting-- }
}

// findLoops drops the edges that lead nowhere, and marks the steps at which loops start.
func (l *lowerer) findLoops() {
	reached := make([]bool, len(l.Steps))
	for work := []int{0}; len(work) > 0; {
		n := work[len(work)-1]
		if work = work[:len(work)-1]; reached[n] {
			continue
		}
		reached[n] = true
		s := &l.Steps[n]
		s.Next = slices.DeleteFunc(s.Next, func(next int) bool { return next < 0 })
		for _, next := range s.Next {
			if work = append(work, next); next <= n {
				l.Steps[next].Head, l.Steps[next].LoopEnd = true, max(n, l.Steps[next].LoopEnd)
			}
		}
	}
	for n := range l.Steps {
		if !reached[n] {
			l.Steps[n] = Step{Mark: l.Steps[n].Mark}
		}
	}
}
