package record

import (
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/emulate"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
)

// A process is a record as the memory of an emulated method: an emulate.Target.
//
// Machine code has no field names, and redaction goes by them. So memory can be
// read only where its type is known. At first that is the receiver. When a
// pointer is read, what it points to is known too. A read of a secret field fails.
//
// Constants come from the executable, whose addresses are link-time ones. So a
// pointer into the executable loses its bias on the way out of the record.
type process struct {
	cursor  cursor
	machine *emulate.Machine

	regions []region
	itabs   map[uint64]itab
	known   map[uint64]*gobin.Type // by the entry of their Error or String, which the table stands in for
	failed  bool                   // the text of one of those could not be read
}

// A region is an array in the target, by its run-time address. That of a string has no elem.
type region struct {
	addr, size uint64
	elem       *gobin.Type
}

// An itab is made up, since one that the runtime made is neither in the record nor in the file.
type itab struct{ iface, held *gobin.Type }

func newProcess(c cursor) *process {
	p := &process{cursor: c, itabs: map[uint64]itab{}, known: map[uint64]*gobin.Type{}}
	p.machine = emulate.New(p.bin(), p)
	return p
}

func (p *process) bin() *gobin.Binary { return p.cursor.tree.schema.Binary }

func (p *process) linked(addr uint64) uint64 {
	if mapped, _ := p.bin().Mapped(addr - p.cursor.tree.Bias); mapped {
		return addr - p.cursor.tree.Bias
	}
	return addr
}

func (p *process) loaded(addr uint64) uint64 {
	if mapped, _ := p.bin().Mapped(addr); mapped {
		return addr + p.cursor.tree.Bias
	}
	return addr
}

// receiver returns the data word of an interface that holds an object.
func (p *process) receiver(o object) (word uint64, ok bool) {
	if !o.t.Direct {
		p.learn(o.addr, 1, o.t)
		return p.linked(o.addr), o.bytes == nil
	}
	var data [goruntime.WordBytes]byte
	ok = p.readObject(data[:], o, 0)
	return le.Uint64(data[:]), ok
}

// held is the opposite of receiver.
func (p *process) held(t *gobin.Type, data uint64) object {
	if t.Direct {
		return madeUp(t, p.loaded(data))
	}
	return object{t: t, addr: p.loaded(data)}
}

func (p *process) learn(addr uint64, count int64, elem *gobin.Type) {
	r := region{addr, uint64(count), elem}
	if elem != nil {
		r.size *= uint64(elem.Size)
	}
	if r.size > 0 && !slices.Contains(p.regions, r) {
		p.regions = append(p.regions, r)
	}
}

// regionOf returns the first region that was found to have some bytes, which is the outermost.
func (p *process) regionOf(addr, n uint64) (region, bool) {
	for _, r := range p.regions {
		if offset := addr - r.addr; offset < r.size && n <= r.size-offset {
			return r, true
		}
	}
	return region{}, false
}

func (p *process) Read(into []byte, addr uint64) bool {
	if p.readItab(into, addr) {
		return true
	}
	at := p.loaded(addr)
	r, typed := p.regionOf(at, uint64(len(into)))
	switch {
	case !typed:
		return p.readConstant(into, addr)
	case r.elem == nil:
		return copy(into, p.cursor.tree.joined(at, int64(len(into)))) == len(into) || p.readConstant(into, addr)
	}
	return p.readElements(into, object{t: r.elem, addr: r.addr}, int64(at-r.addr))
}

// readConstant reads the executable. Two of the runtime's variables are as good as constants:
// a flag that only decides how a pointer is stored, and a table of small numbers for interfaces.
func (p *process) readConstant(into []byte, addr uint64) bool {
	mapped, constant := p.bin().Mapped(addr)
	isIn := func(variable string) bool {
		start, t, found := p.bin().Global("runtime", variable)
		return found && addr-start < uint64(t.Size)
	}
	switch {
	case !mapped:
		return false
	case constant:
	case isIn("writeBarrier"):
		clear(into)
		return true
	case !isIn("staticuint64s"):
		return false
	}
	data, err := p.bin().Read(addr, len(into))
	copy(into, data)
	return err == nil
}

// readElements reads from an offset in the array that starts with an object.
func (p *process) readElements(into []byte, first object, offset int64) bool {
	size := first.t.Size
	for len(into) > 0 && size > 0 {
		i, within := offset/size, offset%size
		n := min(size-within, int64(len(into)))
		o := first.part(first.t, i*size)
		if p.cursor.tree.elementLabel(o, i).hides(o.t) != nil || !p.readObject(into[:n], o, within) {
			return false
		}
		into, offset = into[n:], offset+n
	}
	return true
}

// readObject reads from an offset in an object, and learns of what the part that is read points to.
func (p *process) readObject(into []byte, o object, offset int64) bool {
	t := p.cursor.tree
	if t.schema.Redact.Value(o.t) != nil {
		return false
	}
	switch o.t.Kind {
	case reflect.Array:
		return p.readElements(into, o.part(o.t.Elem(), 0), offset)
	case reflect.Struct:
		for _, f := range o.t.Fields() {
			low, high := max(f.Offset, offset), min(f.Offset+f.Type.Size, offset+int64(len(into)))
			if low >= high {
				continue
			}
			part := into[low-offset : high-offset]
			if t.hidesField(o, f) != nil || !p.readObject(part, o.part(f.Type, f.Offset), low-f.Offset) {
				return false
			}
		}
		return true
	default:
	}
	data, why := t.read(o, 0, o.t.Size)
	if why != nil {
		return false
	}
	data = slices.Clone(data)
	ok := p.follow(o, data)
	copy(into, data[offset:])
	return ok
}

// follow learns of what a value points to, and takes the bias from the pointers in its bytes.
func (p *process) follow(o object, data []byte) bool {
	t := p.cursor.tree
	unbias := func(at int) uint64 {
		le.PutUint64(data[at:], p.linked(le.Uint64(data[at:])))
		return le.Uint64(data[at:])
	}
	switch o.t.Kind {
	case reflect.Pointer:
		p.learn(le.Uint64(data), 1, o.t.Elem())
		unbias(goruntime.PointerAt)
	case reflect.String, reflect.Slice:
		addr, length, why := t.header(o)
		if why != nil {
			return false
		}
		if o.t.Kind == reflect.String || goruntime.IsBytes(o.t) {
			p.learn(addr, length, nil)
		} else {
			p.learn(addr, length, o.t.Elem())
		}
		unbias(goruntime.PointerAt)
	case reflect.Interface:
		held, why := t.held(o)
		if why != nil || held.t == nil {
			return why == nil
		}
		if table := unbias(goruntime.TypeAt); !o.t.EmptyInterface() {
			p.itabs[table] = itab{o.t, held.t}
		}
		word, ok := p.receiver(held)
		le.PutUint64(data[goruntime.DataAt:], word)
		return ok
	case reflect.Func, reflect.UnsafePointer:
		unbias(goruntime.PointerAt)
	default:
	}
	return true
}

func (p *process) readItab(into []byte, addr uint64) bool {
	if len(into) != goruntime.WordBytes {
		return false
	}
	if table, ok := p.itabs[addr-goruntime.ItabTypeAt]; ok {
		le.PutUint64(into, table.held.Runtime)
		return true
	}
	for start, table := range p.itabs {
		const maxMethods = 64
		offset := addr - start - goruntime.ItabMethodsAt
		if offset >= maxMethods*goruntime.WordBytes {
			continue
		}
		if names, i := table.iface.MethodNames(), int(offset/goruntime.WordBytes); i < len(names) {
			method, _ := table.held.Method(names[i])
			p.Dispatch(method.Entry, table.held, names[i])
			le.PutUint64(into, method.Entry)
			return true
		}
	}
	return false
}

// Text hides in a part of a text what would be hidden in the whole.
func (p *process) Text(addr, length uint64) (string, bool) {
	t, at := p.cursor.tree, p.loaded(addr)
	r, typed := p.regionOf(at, length)
	if !typed || r.elem != nil {
		const longest = 4096
		constant := make([]byte, min(length, longest))
		ok := length <= longest && p.readConstant(constant, addr)
		return string(constant), ok
	}
	whole, _, why := t.contents(madeUp(stringType, r.addr, r.size), t.schema.Limits.String)
	from, to := min(int(at-r.addr), len(whole)), min(int(at-r.addr+length), len(whole))
	text := t.schema.Redact.Part(string(whole), uint64(len(whole)) < r.size, from, to)
	if uint64(to-from) < length {
		text += "…"
	}
	return text, why == nil
}

func (p *process) Dispatch(entry uint64, t *gobin.Type, method string) {
	if known := goruntime.Lookup(t); method == "Error" && known.Error != nil || method == "String" && known.Stringer {
		p.known[entry] = t
	}
}

func (p *process) Answer(entry, receiver uint64) (string, bool) {
	t := p.known[entry]
	if t == nil {
		return "", false
	}
	o := p.held(t, receiver)
	if own := p.machine.Own(receiver, uint64(t.Size)); own != nil && !t.Direct { // the method has boxed it
		o = object{t: t, bytes: own}
	}
	c := p.cursor.Try().(cursor).at(o)
	read := goruntime.Cursor.ErrorText
	if known := goruntime.Lookup(t); known.Stringer {
		read = known.Display
	}
	text := read(c)
	p.failed = p.failed || !c.OK()
	return text, true
}
