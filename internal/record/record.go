package record

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"
	"time"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

var le = binary.LittleEndian

// A record is one that the kernel sent, taken apart.
type record struct {
	vm.Header
	schema *capture.Schema
	layout *capture.Block // nil for the kinds that are a bare header
	size   int
	at     time.Time
	start  *record // of the call that this one ends

	block   []byte // nil if the record is bare
	callers []byte
	copies  []span // by address
	faults  []span

	dump   *record // the items that were copied with no regard to types, if there are any
	isDump bool    // copies and faults are those
}

// A span is a piece of the target's memory.
type span struct {
	addr, end uint64
	data      []byte
	bound     uint64 // the end of the allocation that it lies in, if a dump has found one
	// furthest is the index of the span that ends last, of this one and those before it.
	furthest int
}

func parse(schema *capture.Schema, data []byte) (*record, error) {
	r := &record{schema: schema, size: len(data)}
	if _, err := binary.Decode(data, le, &r.Header); err != nil {
		return nil, malformed("%v", err)
	}
	if r.at = hostClock.wall(r.Time); r.Kind >= vm.KindUnfinished {
		return r, nil
	}
	if int(r.Capture) >= len(schema.Captures) {
		return nil, malformed("there is no capture %d", r.Capture)
	}
	r.layout, data = &schema.Captures[r.Capture], data[vm.HeaderBytes:]
	if starts := len(r.layout.Frames) > 0; starts != (r.Kind <= vm.KindEntry) {
		return nil, malformed("capture %d is not of kind %d", r.Capture, r.Kind)
	}
	if r.Flags&vm.FlagBare != 0 {
		return r, nil
	}
	if int64(len(data)) < r.layout.Bytes {
		return nil, malformed("the block is cut short")
	}
	r.block, data = data[:r.layout.Bytes], data[r.layout.Bytes:]
	for into := r; len(data) >= vm.ItemHeaderBytes; {
		if r.startsDump(data) {
			r.dump = &record{Header: r.Header, schema: schema, isDump: true}
			into = r.dump
		}
		item := vm.Item{Addr: le.Uint64(data), Len: le.Uint32(data[8:]), Tag: vm.Tag(le.Uint32(data[12:]))}
		s := span{addr: item.Addr, end: item.Addr + uint64(item.Len)}
		if data = data[vm.ItemHeaderBytes:]; item.Tag == vm.TagFault {
			into.faults = append(into.faults, s)
			continue
		}
		if item.Tag&capture.BoundedTag != 0 {
			s.bound = item.Addr + uint64(item.Tag&^capture.BoundedTag)
		}
		padded := (int(item.Len) + 7) &^ 7
		if padded > len(data) || s.end < s.addr {
			return nil, malformed("an item is cut short")
		}
		if s.data, data = data[:item.Len], data[padded:]; item.Tag == vm.TagStack {
			r.callers = append(slices.Clip(r.callers), s.data...)
		} else {
			into.copies = append(into.copies, s)
		}
	}
	if r.sortCopies(); r.dump != nil {
		r.dump.sortCopies()
	}
	return r, nil
}

// startsDump reports whether the rest of a record starts with the first item of its dump.
func (r *record) startsDump(rest []byte) bool {
	at := uint64(vm.RecordAt + r.size - len(rest) + vm.ItemHeaderBytes)
	return r.layout.Dump != nil && r.word(r.layout.Dump.At+capture.DumpStart) == at
}

func (r *record) sortCopies() {
	slices.SortStableFunc(r.copies, func(a, b span) int { return cmp.Compare(a.addr, b.addr) })
	for i := range r.copies {
		if r.copies[i].furthest = i; i > 0 && r.copies[r.copies[i-1].furthest].end >= r.copies[i].end {
			r.copies[i].furthest = r.copies[i-1].furthest
		}
	}
}

func (r *record) word(at int64) uint64 { return le.Uint64(r.block[at:]) }

// memory returns as many as it can of the n bytes at addr, from one copy.
func (r *record) memory(addr uint64, n int64) []byte {
	s := r.copyOf(addr)
	if s == nil {
		return r.constant(addr, n)
	}
	return s.data[addr-s.addr:][:min(uint64(n), s.end-addr)]
}

// copyOf returns the copy that has the most bytes from addr on, or nil.
func (r *record) copyOf(addr uint64) *span {
	i := sort.Search(len(r.copies), func(i int) bool { return r.copies[i].addr > addr })
	if i == 0 || addr >= r.copies[r.copies[i-1].furthest].end {
		return nil
	}
	return &r.copies[r.copies[i-1].furthest]
}

// joined is memory for a long text, which is copied in pieces.
func (r *record) joined(addr uint64, n int64) []byte {
	text := slices.Clip(r.memory(addr, n))
	for len(text) > 0 && int64(len(text)) < n {
		piece := r.memory(addr+uint64(len(text)), n-int64(len(text)))
		if piece == nil {
			break
		}
		text = append(text, piece...)
	}
	return text
}

var (
	faulted  = &probes.Note{Code: probes.Unreadable, Reason: "its memory could not be read"}
	tooBig   = &probes.Note{Code: probes.SizeLimit, Reason: "it did not fit in the snapshot; watch it"}
	tooSlow  = &probes.Note{Code: probes.SizeLimit, Reason: "the hit reached its bound on time; watch it, or lower the limits"}
	noRoom   = &probes.Note{Code: probes.SizeLimit, Reason: "the agent's buffers were full; lower the rate or the limits"}
	changing = &probes.Note{Code: probes.Unreadable, Reason: "it was changing while it was read"}
	tooDeep  = &probes.Note{Code: probes.DepthLimit, Reason: "it is past limits.depth; watch it, or raise the limit"}

	notCopied = &probes.Note{Code: probes.Unreadable, Reason: "it was not copied: it is nested too deeply, or changed while it was read"}
)

// whyMissing says why the record lacks the memory at addr.
func (r *record) whyMissing(addr uint64) *probes.Note {
	switch {
	case addr < 4096, slices.ContainsFunc(r.faults, func(s span) bool { return s.addr <= addr && addr < s.end }):
		return faulted
	case r.isDump:
		return notDumped
	case r.Flags&vm.FlagStopped != 0:
		return tooSlow
	case r.Flags&vm.FlagFull != 0, r.size > vm.ItemBytes:
		return tooBig
	}
	return notCopied
}

// roots lists the record's roots. The end of its call, if there is one, may fill holes in them.
func (r *record) roots(end *record) []*pendingRoot {
	roots := make([]*pendingRoot, len(r.layout.Roots))
	for i := range roots {
		roots[i] = &pendingRoot{root: &r.layout.Roots[i], record: r, end: end}
	}
	return roots
}

func (t *tree) root(root *capture.Root, end *record) probes.Value {
	o, why := t.rootObject(root)
	if why != nil {
		return missing(root.Type, why)
	}
	if !root.ByAddress && end != nil && end.block != nil && root.Group == capture.Args {
		for _, p := range end.layout.Patches {
			if p.Arg == root.Index && end.word(p.At) == 0 && p.Offset+p.Size <= o.t.Size {
				copy(o.bytes[p.Offset:][:p.Size], end.block[p.At+8:])
				o.holes = slices.DeleteFunc(slices.Clone(o.holes), func(h capture.Hole) bool { return h.Offset == p.Offset })
			}
		}
	}
	t.around = t.rootSurroundings(root)
	return labelled(t.rootLabel(root), o.t, func() probes.Value { return t.value(o, t.schema.Limits.Depth) })
}

// rootObject finds a root in the block, or says why it is not there.
func (r *record) rootObject(root *capture.Root) (object, *probes.Note) {
	switch {
	case root.Missing != nil:
		return object{}, root.Missing
	case r.block == nil:
		return object{}, noRoom
	case r.word(root.At) != 0:
		return object{}, new(r.schema.Reasons.Get(r.word(root.At)))
	}
	o := object{t: root.Type, holes: root.Holes}
	if root.Dynamic {
		if real, err := r.schema.Binary.TypeAt(r.word(root.At+8) - r.Bias); err == nil && real.Size == o.t.Size {
			o.t = real
		}
	}
	if root.ByAddress {
		o.addr = r.word(root.ValueAt())
	} else {
		o.bytes = r.block[root.ValueAt():][:o.t.Size:o.t.Size]
	}
	return o, nil
}
