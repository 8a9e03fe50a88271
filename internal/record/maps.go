package record

import (
	"cmp"
	"iter"
	"reflect"
	"slices"
	"strconv"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/probes"
)

// maxBuckets is more than a hit has the steps to look at.
const maxBuckets = 1 << 15

// entries decodes the map whose header is m. The kernel side copies the groups
// that have entries until it has enough, so one that is missing is passed over.
func (t *tree) entries(v *probes.Value, m object, depth int) *probes.Note {
	length, writing, slots, why := t.mapHeader(m)
	switch {
	case why != nil:
		return why
	case length > maxLength:
		return garbled
	}
	switch v.Len = new(int64(length)); {
	case length == 0:
		return nil
	case writing:
		return changing
	case slices.Contains(t.above, place{m.addr, m.t.Key()}):
		v.Cycle = true
		return nil
	case depth == 0:
		return tooDeep
	}
	t.above = append(t.above, place{m.addr, m.t.Key()}) // no value of the key's type is at a header
	defer func() { t.above = t.above[:len(t.above)-1] }()

	room, pairs := roomFor(m.t.Key())+roomFor(m.t.Elem()), t.pairs(m.t, slots)
	for key, elem := range pairs {
		if uint64(len(v.Children)) >= min(length, uint64(t.schema.Limits.Items)) || !t.affords(room) {
			break
		}
		t.adopt(v, t.entry(key, elem, t.entryLabel(m.t, key, pairs), depth-1))
	}
	slices.SortStableFunc(v.Children, byKey)
	if v.Truncated = uint64(len(v.Children)) < length; len(v.Children) == 0 && t.schema.Limits.Items > 0 {
		if !t.affords(room) {
			return tooBig
		}
		return t.whyMissing(m.addr)
	}
	return nil
}

// pairs yields the key and the element in each of the slots of a map of type m.
func (t *tree) pairs(m *gobin.Type, slots iter.Seq2[uint64, int64]) iter.Seq2[object, object] {
	layout := m.Map()
	return func(yield func(key, elem object) bool) {
		for group, i := range slots {
			key := t.slot(m.Key(), layout.IndirectKey, group+uint64(layout.KeysOffset+i*layout.KeyStride))
			elem := t.slot(m.Elem(), layout.IndirectElem, group+uint64(layout.ElemsOffset+i*layout.ElemStride))
			if !yield(key, elem) {
				return
			}
		}
	}
}

func (t *tree) slot(typ *gobin.Type, indirect bool, addr uint64) object {
	o := object{t: typ, addr: addr}
	if indirect {
		o.addr, _ = t.number(o, 0, 8) // in the group, which is there
	}
	return o
}

// entry decodes a map's entry, unless its key names a secret or cannot be checked.
func (t *tree) entry(key, elem object, l label, depth int) probes.Value {
	k := t.value(key, depth)
	v := missing(elem.t, k.Unavailable)
	if !l.unread || k.Unavailable == nil {
		v = labelled(l, elem.t, func() probes.Value { return t.value(elem, depth) })
	}
	v.Key = &k
	return v
}

// byKey orders entries as fmt does, so that two snapshots can be compared.
func byKey(a, b probes.Value) int {
	x, y := heldBy(a.Key), heldBy(b.Key)
	if x.Type != y.Type || x.Value == nil || y.Value == nil {
		return cmp.Or(cmp.Compare(x.Type, y.Type), cmp.Compare(x.Display, y.Display))
	}
	if x.Kind != reflect.String.String() {
		m, _ := strconv.ParseFloat(*x.Value, 64)
		n, _ := strconv.ParseFloat(*y.Value, 64)
		if m != n {
			return cmp.Compare(m, n)
		}
	}
	return cmp.Compare(*x.Value, *y.Value)
}

// heldBy returns what an interface holds, and any other value as it is.
func heldBy(v *probes.Value) *probes.Value {
	if v.Kind == reflect.Interface.String() && len(v.Children) == 1 {
		return &v.Children[0]
	}
	return v
}

// mapHeader reads a map's header. slots yields the address of the group, and
// the index within it, of each entry that was copied.
func (t *tree) mapHeader(m object) (length uint64, writing bool, slots iter.Seq2[uint64, int64], why *probes.Note) {
	switch rt, layout := t.schema.Runtime, m.t.Map(); {
	case layout.GroupSize < goruntime.MapSlots:
	case rt.Swiss != nil:
		h, why := t.read(m, 0, rt.Swiss.Size)
		if why != nil {
			return 0, false, nil, why
		}
		return le.Uint64(h[rt.Swiss.Used:]), h[rt.Swiss.Writing] != 0, t.swissSlots(h, layout), nil
	case rt.Old != nil:
		h, why := t.read(m, 0, rt.Old.Size)
		if why != nil {
			return 0, false, nil, why
		}
		return le.Uint64(h[rt.Old.Count:]), h[rt.Old.Flags]&goruntime.OldWriting != 0, t.oldSlots(h, layout), nil
	}
	return 0, false, nil, &probes.Note{Code: probes.NoDebugInfo, Reason: "the build does not describe its maps"}
}

// group yields the full slots of a group, if it was copied. It returns the
// group, and whether to go on.
func (t *tree) group(addr uint64, size int64, full func(control byte) bool, yield func(uint64, int64) bool) ([]byte, bool) {
	t.budget-- // so that maps of nothing cannot take for ever
	b := t.memory(addr, size)
	if int64(len(b)) < size {
		return nil, t.affords(0)
	}
	for i := range int64(goruntime.MapSlots) {
		if full(b[i]) && !yield(addr, i) {
			return nil, false
		}
	}
	return b, t.affords(0)
}

func (t *tree) swissSlots(header []byte, layout gobin.MapLayout) iter.Seq2[uint64, int64] {
	s := t.schema.Runtime.Swiss
	full := func(control byte) bool { return control&goruntime.SwissEmpty == 0 }
	directory, tables := le.Uint64(header[s.Directory:]), le.Uint64(header[s.DirectoryLen:])
	return func(yield func(uint64, int64) bool) {
		if tables == 0 {
			t.group(directory, layout.GroupSize, full, yield)
			return
		}
		var previous uint64
		for entries := t.memory(directory, 8*int64(min(tables, goruntime.SwissMaxTables))); len(entries) >= 8; entries = entries[8:] {
			table := t.memory(le.Uint64(entries), s.TableSize)
			if le.Uint64(entries) == previous || int64(len(table)) < s.TableSize {
				continue
			}
			previous = le.Uint64(entries)
			for i := range min(le.Uint64(table[s.GroupsMask:])+1, goruntime.SwissMaxGroups) {
				if _, more := t.group(le.Uint64(table[s.Groups:])+i*uint64(layout.GroupSize), layout.GroupSize, full, yield); !more {
					return
				}
			}
		}
	}
}

func (t *tree) oldSlots(header []byte, layout gobin.MapLayout) iter.Seq2[uint64, int64] {
	o := t.schema.Runtime.Old
	full := func(control byte) bool { return control >= goruntime.OldMinHash }
	return func(yield func(uint64, int64) bool) {
		n := uint64(1) << (header[o.LogBuckets] % 64)
		for _, first := range []uint64{le.Uint64(header[o.Buckets:]), le.Uint64(header[o.OldBuckets:])} {
			for i := uint64(0); first != 0 && i < min(n, maxBuckets); i++ {
				for addr := first + i*uint64(layout.GroupSize); addr != 0; {
					bucket, more := t.group(addr, layout.GroupSize, full, yield)
					if !more {
						return
					}
					if addr = 0; bucket != nil {
						addr = le.Uint64(bucket[layout.OverflowOffset:])
					}
				}
			}
			if header[o.Flags]&goruntime.OldSameSizeGrow == 0 {
				n /= 2
			}
		}
	}
}
