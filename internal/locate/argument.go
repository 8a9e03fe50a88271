package locate

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
)

// FirstArgument returns where a frame keeps the word that its function was passed first, while
// the call that returns to an address is in progress: the offset from the CFA. It needs no DWARF.
func FirstArgument(bin *gobin.Binary, returnPC uint64) (offset int64, ok bool) {
	fn := bin.FuncAt(returnPC - 1)
	if fn == nil {
		return 0, false
	}
	insts, _ := bin.Decode(fn) // none with an error
	call := slices.IndexFunc(insts, func(in arch.Inst) bool { return in.Flow == arch.Call && in.PC+uint64(in.Len) == returnPC })
	if call < 0 {
		return 0, false
	}
	return FloatsOf(bin, fn).Saved(insts[call].PC, gobin.Piece{Kind: gobin.InRegister, Reg: bin.CPU.IntArgs[0], Size: 8})
}
