// Package oracle says what a program's variables truly are. It builds a copy
// of the source that records, before each statement, that it ran and what every
// variable in scope held. It shares nothing with the planner: scopes come from
// go/types, and values from reflect.
//
// The program works on one goroutine, does the same each time, and returns from
// main when its standard input ends.
package oracle

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/e2e/internal/oracle/recorder"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

// Place is a line of a file, which is named as in a build without -trimpath.
type Place struct {
	File string
	Line int
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Line is a line on which a statement starts. A run of the line is a run of the first one.
type Line struct {
	Place
	Package     string
	Declaration string // the top-level function, as go/types names it
	Statement   string // its type in go/ast
	Variables   []Variable
	// RangesOverFunc marks a loop whose body is compiled as a function.
	RangesOverFunc bool
}

// Variable is a variable in scope.
type Variable struct {
	Name        string
	TestedError bool  // the line is in the branch that found it not to be nil
	Uncaptured  bool  // it belongs to an outer function, and this closure never uses it
	Hides       []int // the lines that declare others of its name, in its function or one around that
}

// Function is a declared function or a literal.
type Function struct {
	Place
	Package, Declaration string
}

// Program is the copy of a program. A Record refers to its lines and functions by index.
type Program struct {
	Lines     []Line
	Functions []Function

	folder string
}

//go:embed *.go recorder/*.go
var ownSource embed.FS

// Copy builds the copy of the program in dir, with the packages that are named
// instrumented. It is cached beside original, which is fixture's build of dir.
func Copy(dir, original string, packages []string) (*Program, error) {
	key := sha256.New()
	fmt.Fprintln(key, packages)
	for _, name := range []string{"oracle.go", "build.go", "instrument.go", "recorder/recorder.go", "recorder/values.go"} {
		text, _ := ownSource.ReadFile(name) // it is embedded
		key.Write(text)
	}
	p := &Program{folder: filepath.Join(filepath.Dir(original), fmt.Sprintf("oracle-%x", key.Sum(nil)[:6]))}
	index := filepath.Join(p.folder, "index")
	err := fixture.Once(index, func(tmp string) error {
		built := Program{folder: p.folder}
		if err := built.build(dir, packages); err != nil {
			return err
		}
		return writeGob(tmp, built)
	})
	if err != nil {
		return nil, err
	}
	return p, readGob(index, p)
}

// Truth is what all runs of a Program agree on.
type Truth struct {
	recorder.Record
	// Unsteady are the lines whose runs or values differ from run to run, as
	// they do after a range over a map. They cannot be judged.
	Unsteady map[int]bool
}

// Run runs the copy several times with one input. The result is cached.
func (p *Program) Run(input string, times int) (*Truth, error) {
	path := filepath.Join(p.folder, fmt.Sprintf("truth-%x-%d", input, times))
	err := fixture.Once(path, func(tmp string) error {
		truth := Truth{Unsteady: map[int]bool{}}
		if err := p.record(input, tmp, &truth.Record); err != nil {
			return err
		}
		for range times - 1 {
			var again recorder.Record
			if err := p.record(input, tmp, &again); err != nil {
				return err
			}
			truth.doubt(&again, len(p.Lines))
		}
		return writeGob(tmp, truth)
	})
	if err != nil {
		return nil, err
	}
	truth := new(Truth)
	return truth, readGob(path, truth)
}

func (p *Program) record(input, path string, into *recorder.Record) error {
	cmd := exec.Command(filepath.Join(p.folder, "program"))
	cmd.Stdin, cmd.Env = strings.NewReader(input), append(os.Environ(), recorder.OutputEnv+"="+path)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("running %s: %w\n%s", cmd.Path, err, output)
	}
	return readGob(path, into)
}

func (t *Truth) doubt(again *recorder.Record, lines int) {
	for line := range lines {
		if t.Runs[line] != again.Runs[line] || !slices.EqualFunc(t.Seen[line], again.Seen[line], slices.Equal) {
			t.Unsteady[line] = true
		}
	}
	for function, paths := range t.Paths {
		if !reflect.DeepEqual(paths, again.Paths[function]) {
			delete(t.Paths, function)
		}
	}
	for function, returns := range t.Returns {
		if !slices.Equal(returns, again.Returns[function]) {
			delete(t.Returns, function)
		}
	}
}

func writeGob(path string, v any) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(v); err != nil {
		return err
	}
	return os.WriteFile(path, data.Bytes(), 0o644)
}

func readGob(path string, v any) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return gob.NewDecoder(bufio.NewReader(f)).Decode(v)
}
