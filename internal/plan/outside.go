package plan

import (
	"fmt"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/expr"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/plan/eval"
	"github.com/borescope/borescope/internal/plan/walk"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

// Outside is a program with no sites, for the interpreter in Go to run over a
// process's memory. A run takes Inputs in place of a thread's registers, and sends one record.
type Outside struct {
	capture.Schema
	Code     []vm.Insn
	Start    uint32
	Warnings []probes.Note
}

// Inputs returns the registers of a run: the process's load bias, and the address of what is to be read, if it takes one.
func Inputs(bias, address uint64) []uint64 { return []uint64{bias, address} }

const (
	regInputBias = vm.RegCPU + iota
	regInputAddress
)

// Expressions plans the reading of expressions over package variables, which are the
// record's watches. Its error is a *probes.Refusal if one of them is at fault.
func Expressions(bin *gobin.Binary, texts []string, limits probes.Limits, o Options) (*Outside, error) {
	parsed, refusal := expr.ParseList("expressions", texts)
	if refusal != nil {
		return nil, refusal
	}
	return outside(bin, limits, o, func(c *compiler) error {
		for _, e := range parsed {
			c.exprs.Watches, c.Watches = append(c.exprs.Watches, e), append(c.Watches, e.String())
		}
		return c.read(packageView(bin))
	})
}

// Value plans the reading of the value of type t at the input's address, which is the record's one local.
func Value(bin *gobin.Binary, t *gobin.Type, limits probes.Limits, o Options) (*Outside, error) {
	return outside(bin, limits, o, func(c *compiler) error {
		v := packageView(bin)
		v.lists[capture.Locals] = []eval.Variable{{Name: "v", Type: t, Pieces: eval.Words(regInputAddress), Hops: []int64{0}}}
		return c.read(v)
	})
}

// Call plans the reading of the arguments and locals of a call in a frame that is not running.
// The frame's stack pointer is the input's address, and it will go on at returnPC. index
// counts the calls that are open there, from the innermost of those that are inlined.
func Call(bin *gobin.Binary, returnPC uint64, index int, limits probes.Limits, o Options) (*Outside, error) {
	return outside(bin, limits, o, func(c *compiler) error {
		sites, err := c.locator.AtCall(returnPC)
		if err != nil {
			return err
		}
		if index >= len(sites) {
			return fmt.Errorf("%d calls are open at %#x", len(sites), returnPC)
		}
		v, err := c.viewAt(sites[index], regInputAddress, nil)
		if err != nil {
			return err
		}
		return c.read(v)
	})
}

// packageView is what can be seen from package main, outside any function.
func packageView(bin *gobin.Binary) *view {
	v := &view{scope: eval.Scope{Package: "main", Kept: new(eval.Kept)}, lists: map[capture.Group][]eval.Variable{}}
	if !bin.HasDWARF() {
		v.scope.Stripped = noDebugInfo.Reason
	}
	return v
}

func outside(bin *gobin.Binary, limits probes.Limits, o Options, write func(*compiler) error) (_ *Outside, err error) {
	defer survive(&err)
	limits.Rate = 1 // so that limits of zero are not taken for none
	c, err := newCompiler(bin, probes.Spec{Limits: limits}, o)
	if err != nil {
		return nil, err
	}
	start := c.a.PC()
	if err := c.attempt(func() error { return write(c) }); err != nil {
		return nil, err
	}
	c.finishShared()
	c.eval.Finish()
	c.walker.Finish()
	if err := bin.Err(); err != nil {
		return nil, fmt.Errorf("reading the executable: %w", err)
	}
	return &Outside{Schema: c.Schema, Code: c.a.Code(), Start: start, Warnings: c.Warnings}, nil
}

// read writes the code of a whole run, which sends the record of a view.
func (c *compiler) read(v *view) error {
	c.a.Registers(regTemps, walk.FirstRegister-1)
	c.a.Set(vm.RegBias, regInputBias)
	c.a.Set(vm.RegGoroutine, vm.RegZero)
	r := &recordWriter{compiler: c, Block: capture.Block{Frames: []gobin.Frame{{Function: v.scope.Function}}}}
	if err := r.roots(v, false); err != nil {
		return err
	}
	r.begin()
	r.walk()
	c.a.Emit(vm.KindWhole)
	c.a.Exit()
	return nil
}
