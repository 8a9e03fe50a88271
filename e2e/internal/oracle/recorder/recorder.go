// Package recorder is linked into the copy of a program that reports on
// itself. It is compiled by every supported Go, so it keeps to Go 1.21, and it
// serves programs that do their work on one goroutine.
package recorder

import (
	"encoding/gob"
	"os"
	"reflect"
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
