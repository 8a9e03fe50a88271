package walk

import (
	"cmp"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/vm"
)

func (w *Walker) switchOnDescriptor(descriptor vm.Reg, types []*gobin.Type, write func(*gobin.Type)) {
	SwitchOnDescriptor(w.a, descriptor, types, write)
}

// SwitchOnDescriptor writes a case for each of some types, and a binary search
// among them for the descriptor whose address is in a register. A case that does
// not jump away goes on after the switch, as any other type does.
func SwitchOnDescriptor(a *vm.Asm, descriptor vm.Reg, types []*gobin.Type, write func(*gobin.Type)) {
	if len(types) == 0 {
		return
	}
	defer a.Scope()()
	linked, done := a.Calc(vm.OpSub, descriptor, vm.RegBias), a.Label()
	var search func(sorted []*gobin.Type)
	search = func(sorted []*gobin.Type) {
		if middle := len(sorted) / 2; middle > 0 {
			a.If(vm.OpBelow, linked, vm.Imm(sorted[middle].Runtime), func() { search(sorted[:middle]) })
			search(sorted[middle:])
			return
		}
		defer a.Scope()()
		a.JumpIf(vm.OpNe, linked, vm.Imm(sorted[0].Runtime), done)
		write(sorted[0])
		a.Jump(done)
	}
	byAddress := func(x, y *gobin.Type) int { return cmp.Compare(x.Runtime, y.Runtime) }
	search(slices.Compact(slices.SortedFunc(slices.Values(types), byAddress)))
	a.Bind(done)
}
