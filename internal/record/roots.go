package record

import (
	"slices"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
)

// Root is a variable of a record, before it is decoded.
type Root struct {
	Name  string // as an expression has it
	Type  *gobin.Type
	Addr  uint64 // in the target, if the record has it by its address
	Bytes []byte // otherwise; zeros where a part is missing
}

// Roots returns the variables that a record has. Those that are withheld are not among them.
func Roots(schema *capture.Schema, data []byte) []Root {
	r, err := parse(schema, data)
	if err != nil || r.layout == nil {
		return nil
	}
	var list []Root
	for i := range r.layout.Roots {
		o, why := r.rootObject(&r.layout.Roots[i])
		if why != nil {
			continue
		}
		root := Root{Name: r.layout.Roots[i].Name, Type: o.t, Addr: o.addr, Bytes: slices.Clone(o.bytes)}
		if r.layout.Roots[i].Initial {
			root.Name = "initial(" + root.Name + ")"
		}
		for _, h := range o.holes {
			size := int64(len(root.Bytes))
			clear(root.Bytes[min(h.Offset, size):min(h.Offset+h.Size, size)])
		}
		list = append(list, root)
	}
	return list
}
