package walk

import (
	"reflect"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/internal/vm"
)

// A list or a trie is walked by one routine, depth first. Through the queue it
// would be breadth first, and a large trie would fill the record with its upper
// nodes before any entry.

// The stack of nodes to visit. No map is being copied meanwhile, so it has a directory's place.
const (
	nodesAt  = mapDirectoryAt
	nodesEnd = TempEnd
)

// A node is a goruntime.Node.
type node struct {
	copier
	addr   vm.Reg // in the target
	top    vm.Reg // of the stack
	wanted vm.Reg // items
}

func (c copier) Walk(t *gobin.Type, visit func(goruntime.Node)) {
	if c.w.limits.Items == 0 {
		return
	}
	c.queue(t, func(w *Walker) {
		a := w.a
		n := node{addr: a.New(vm.RegAddr), top: a.New(vm.Imm(nodesAt)), wanted: a.New(vm.Imm(w.limits.Items))}
		again := a.Here()
		n.copier = c.copyTarget(t, n.addr)
		visit(n)
		a.JumpIf(vm.OpEq, n.top, vm.Imm(nodesAt), w.next)
		a.Do(vm.OpSub, n.top, n.top, vm.Imm(wordBytes))
		a.Load(n.addr, n.top, wordBytes)
		a.Jump(again)
	})
}

func (n node) As(t *gobin.Type) goruntime.Copier { return n.copyTarget(t, n.addr) }

func (n node) Count() {
	n.w.a.Do(vm.OpSub, n.wanted, n.wanted, vm.Imm(1))
	n.w.a.JumpIf(vm.OpEq, n.wanted, vm.RegZero, n.w.next)
}

func (n node) Link(pointers goruntime.Copier) {
	c, a := pointers.(copier), n.w.a
	if c.t == nil {
		return
	}
	count := int64(1)
	if c.is(reflect.Array) {
		count = c.t.Len()
	}
	if c.t.Size != count*wordBytes {
		return
	}
	for i := count - 1; i >= 0; i-- {
		free := a.Scope()
		pointer := c.word(i * wordBytes)
		a.If(vm.OpNe, pointer, vm.RegZero, func() {
			a.JumpIf(vm.OpNotBelow, n.top, vm.Imm(nodesEnd), n.w.next)
			a.Store(n.top, pointer)
			a.Do(vm.OpAdd, n.top, n.top, vm.Imm(wordBytes))
		})
		free()
	}
}
