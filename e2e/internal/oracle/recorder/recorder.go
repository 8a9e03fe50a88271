// Package recorder is linked into the copy of a program that reports on
// itself. It is compiled by every supported Go, so it keeps to Go 1.21, and it
// serves programs that do their work on one goroutine.
package recorder

import (
	"encoding/gob"
	"encoding/hex"
	"os"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// How much is recorded. The probes that are compared have the same limits.
const (
	Hits   = 6 // runs of each line
	Depth  = 2
	Items  = 4
	String = 24
)

// Paths are recorded for the first PathCalls of each function, and for all that runs in the next PathSteps.
const (
	PathCalls = 2
	PathSteps = 300
)

// OutputEnv names the variable that holds the path of the Record.
const OutputEnv = "ORACLE_OUTPUT"

// Record is what one run of the program did.
type Record struct {
	Runs    map[int]uint64       // by line
	Seen    map[int][][]Variable // by line, run and variable
	Returns map[int][]int        // by function, the line at which each call returned, or 0
	Paths   map[int][]Path       // by function, in order; those of later calls may be left out
	Nodes   map[ID]Node
}

// Path is the first lines that one call ran.
type Path struct {
	Call  int // how many of the function's came before
	Began int // how many lines the program had run
	Steps []Step
	Cut   bool // it ran more
}

// Step is a run of a line, and the variables in scope before it.
type Step struct {
	Line, At int
	Values   []ID
}

// Variable is a variable before a statement.
type Variable struct {
	Now ID
	// Initial is the value that it was passed or declared with. If that is a
	// pointer, what it leads to is as it is now.
	Initial ID
}

// ID is a hash of a Node, so that equal values are kept once. Zero is a value
// that is not recorded, or differs from build to build.
type ID uint64

// Node is a value.
type Node struct {
	Kind     reflect.Kind
	Nil      bool
	Text     string // a scalar, or the start of a string or a []byte
	Len      int
	Names    []string // of a struct's fields
	Children []ID
}

// A Call is one call of a function.
type Call struct {
	Line  int                   // the return statement that it reached
	first map[int]reflect.Value // the variables of its running loops, as declared
	path  *Path
}

var (
	record = Record{
		Runs: map[int]uint64{}, Seen: map[int][][]Variable{}, Returns: map[int][]int{}, Paths: map[int][]Path{}, Nodes: map[ID]Node{},
	}
	calls = map[int][]*Call{}
	// initial is keyed by a pointer to the variable, which keeps its address from being reused.
	initial map[any]reflect.Value
	// ran counts lines, and paths go on up to until.
	ran, until int
	// on is false until main starts, and while the recorder itself runs.
	on bool
)

// Start begins to record.
func Start() { on, initial = true, map[any]reflect.Value{} }

// Finish writes the record.
func Finish() {
	on = false
	for function, list := range calls {
		for _, call := range list {
			record.Returns[function] = append(record.Returns[function], call.Line)
			if call.path != nil {
				record.Paths[function] = append(record.Paths[function], *call.path)
			}
		}
	}
	f, err := os.Create(os.Getenv(OutputEnv))
	if err == nil {
		err = gob.NewEncoder(f).Encode(&record)
	}
	if err != nil {
		panic(err)
	}
}

// Enter starts a call.
func Enter(function int) *Call {
	call := new(Call)
	if !on {
		return call
	}
	if len(calls[function]) < PathCalls {
		until = ran + PathSteps
	}
	if ran < until {
		call.path = &Path{Call: len(calls[function]), Began: ran}
	}
	calls[function] = append(calls[function], call)
	return call
}

// Return notes that a call has reached a return statement.
func Return(call *Call, line int) { call.Line = line }

// Iterate starts an iteration of a three-clause loop, or with no variable
// precedes the loop. From Go 1.22 each iteration has a copy of the loop's
// variable, whose initial value is still that of the first.
func Iterate(call *Call, id int, variable any) {
	if !on || variable == nil {
		delete(call.first, id)
		return
	}
	if call.first == nil {
		call.first = map[int]reflect.Value{}
	}
	if _, ok := call.first[id]; !ok {
		call.first[id] = clone(variable)
	}
	initial[variable] = call.first[id]
}

// Hit precedes a statement, with pointers to the variables in scope. The line
// is -1 unless it is the first statement of one.
func Hit(call *Call, line int, variables ...any) bool {
	if !on {
		return true
	}
	on = false
	for _, v := range variables {
		if _, ok := initial[v]; !ok {
			initial[v] = clone(v)
		}
	}
	if line >= 0 {
		record.Runs[line]++
		call.step(line, variables)
	}
	if line >= 0 && record.Runs[line] <= Hits {
		seen := make([]Variable, len(variables))
		for i, v := range variables {
			now := reflect.ValueOf(v).Elem()
			seen[i].Now = describe(now, Depth)
			seen[i].Initial = seen[i].Now
			if bits(now) != bits(initial[v]) {
				seen[i].Initial = describe(initial[v], Depth)
			}
		}
		record.Seen[line] = append(record.Seen[line], seen)
	}
	on = true
	return true
}

func (call *Call) step(line int, variables []any) {
	ran++
	path := call.path
	if path == nil || path.Cut {
		return
	}
	if path.Cut = ran > until; path.Cut {
		return
	}
	step := Step{Line: line, At: ran, Values: make([]ID, len(variables))}
	for i, v := range variables {
		step.Values[i] = describe(reflect.ValueOf(v).Elem(), Depth)
	}
	path.Steps = append(path.Steps, step)
}

func clone(pointer any) reflect.Value {
	v := reflect.ValueOf(pointer).Elem()
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

func bits(v reflect.Value) string {
	return unsafe.String((*byte)(v.Addr().UnsafePointer()), v.Type().Size())
}

// particular reports whether a type's contents depend on the build or the scheduler.
func particular(t reflect.Type) bool {
	path := t.PkgPath()
	return t.Kind() == reflect.Uintptr || t.Kind() == reflect.Struct && (path == "reflect" || path == "sync" ||
		path == "os" || path == "runtime" || strings.HasPrefix(path, "internal/"))
}

func describe(v reflect.Value, depth int) ID {
	if particular(v.Type()) {
		return 0
	}
	n := Node{Kind: v.Kind()}
	switch n.Kind {
	case reflect.Struct:
		for i, name := range fieldNames(v.Type()) {
			n.Names, n.Children = append(n.Names, name), append(n.Children, describe(v.Field(i), depth))
		}
	case reflect.String:
		n.Len, n.Text = v.Len(), v.String()[:min(v.Len(), String)]
		n.Text = strings.Clone(n.Text)
	case reflect.Array:
		n.Len, n.Children = v.Len(), elements(v, depth)
	case reflect.Slice:
		n.Nil, n.Len = v.IsNil(), v.Len()
		if v.Type().Elem().Kind() == reflect.Uint8 {
			n.Text = string(v.Bytes()[:min(n.Len, String)])
		} else if depth > 0 {
			n.Children = elements(v, depth-1)
		}
	case reflect.Pointer, reflect.Interface:
		n.Nil = v.IsNil()
		if !n.Nil && depth > 0 {
			n.Children = []ID{describe(v.Elem(), depth-1)}
		}
	case reflect.Map, reflect.Chan:
		n.Nil, n.Len = v.IsNil(), v.Len()
	case reflect.Func, reflect.UnsafePointer:
		n.Nil = v.IsNil()
	default:
		n.Text = scalar(v)
	}
	id := n.hash()
	record.Nodes[id] = n
	return id
}

var fields = map[reflect.Type][]string{}

func fieldNames(t reflect.Type) []string {
	names, ok := fields[t]
	if !ok {
		for i := 0; i < t.NumField(); i++ {
			names = append(names, t.Field(i).Name)
		}
		fields[t] = names
	}
	return names
}

func elements(v reflect.Value, depth int) []ID {
	ids := make([]ID, min(v.Len(), Items))
	for i := range ids {
		ids[i] = describe(v.Index(i), depth)
	}
	return ids
}

func scalar(v reflect.Value) string {
	switch {
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits())
	case v.CanComplex():
		return strconv.FormatComplex(v.Complex(), 'g', -1, v.Type().Bits())
	}
	return strconv.FormatBool(v.Bool())
}

// hash is FNV-1a over words, with a shift to carry their high bits down.
func (n Node) hash() ID {
	h := uint64(14695981039346656037)
	mix := func(word uint64) {
		h = (h ^ word) * 1099511628211
		h ^= h >> 29
	}
	text := func(s string) {
		mix(uint64(len(s)))
		for i := 0; i < len(s); i++ {
			mix(uint64(s[i]))
		}
	}
	mix(uint64(n.Kind))
	mix(uint64(n.Len))
	text(strconv.FormatBool(n.Nil))
	text(n.Text)
	for _, name := range n.Names {
		text(name)
	}
	mix(uint64(len(n.Children))) // or a child could cancel the state of its parent
	for _, child := range n.Children {
		mix(uint64(child))
	}
	return ID(h | 1)
}

// String gives a node without its children, for a message.
func (n Node) String() string {
	switch {
	case n.Nil:
		return "nil"
	case n.Kind == reflect.String || n.Kind == reflect.Slice || n.Kind == reflect.Map:
		text := strconv.Quote(n.Text)
		if !utf8.ValidString(n.Text) {
			text = hex.EncodeToString([]byte(n.Text))
		}
		return n.Kind.String() + " " + text + " of length " + strconv.Itoa(n.Len)
	case n.Text == "":
		return "a " + n.Kind.String() + " that is not nil"
	}
	return n.Text
}
