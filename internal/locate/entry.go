package locate

import (
	"slices"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
)

// Entry returns the site of a function's own start. It is past the stack check,
// so it runs once in each call, and the arguments are still where the ABI puts them.
func (l *Locator) Entry(fn *gobin.Func) (*Site, error) {
	y, err := l.bin.Body(fn)
	if err != nil {
		return nil, err
	}
	block := y.Graph.Blocks[y.Graph.BlockOf[y.Checked]]
	if block.Start == y.Checked && slices.ContainsFunc(block.Preds, func(p int32) bool { return y.Graph.Blocks[p].Start >= y.Checked }) {
		return nil, &gobin.UnsafeError{
			Function: fn.Name, Reason: "has no frame and starts with a loop, so that no instruction runs once in each call",
		}
	}
	inst := cheaper(y.Insts[:block.End], y.Checked)
	if y.Insts[inst].Refused {
		return nil, &gobin.UnsafeError{
			Function: fn.Name, Reason: "starts with an instruction that the kernel cannot probe, such as an atomic one",
		}
	}
	s := l.newSite(y, -1, fn.Line, inst)
	s.Entry = true
	return s, nil
}

// cheaper moves a site on to an emulated instruction, if those in between change nothing but the flags.
func cheaper(insts []arch.Inst, site int) int {
	for site+1 < len(insts) && (insts[site].Restarts || insts[site].Refused && insts[site].Class == arch.Nop) {
		site++
	}
	for i := site; i < len(insts); i++ {
		if insts[i].Emulated {
			return i
		}
		if insts[i].Class != arch.Compare && insts[i].Class != arch.Nop {
			break
		}
	}
	return site
}
