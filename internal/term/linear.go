package term

import "slices"

// maxAddends bounds the work on one sum. A longer one is left unflattened.
const maxAddends = 32

// linear is a sum that is being built. Its arguments stay sorted.
type linear struct {
	k     int64
	args  []ID
	coefs []int64
}

func (p *Pool) accumulate(l *linear, x ID, coef int64) {
	switch t := p.terms[x]; {
	case t.Op == Const:
		l.k += coef * t.K
	case t.Op == Sum && len(t.Args) < maxAddends:
		l.k += coef * t.K
		for i, arg := range t.Args {
			l.add(arg, coef*t.Coefs[i])
		}
	default:
		l.add(x, coef)
	}
}

func (l *linear) add(x ID, coef int64) {
	i, found := slices.BinarySearch(l.args, x)
	if !found {
		l.args, l.coefs = slices.Insert(l.args, i, x), slices.Insert(l.coefs, i, 0)
	}
	if l.coefs[i] += coef; l.coefs[i] == 0 && x != Unknown {
		l.args, l.coefs = slices.Delete(l.args, i, i+1), slices.Delete(l.coefs, i, i+1)
	}
}

func (p *Pool) total(l linear) ID {
	switch {
	case len(l.args) == 0:
		return p.Const(l.k)
	case len(l.args) == 1 && l.coefs[0] == 1 && l.k == 0:
		return l.args[0]
	}
	return p.intern(Term{Op: Sum, K: l.k, Args: l.args, Coefs: l.coefs})
}

func (p *Pool) combine(x ID, a int64, y ID, b int64) ID {
	p.sum = linear{args: p.sum.args[:0], coefs: p.sum.coefs[:0]}
	p.accumulate(&p.sum, x, a)
	p.accumulate(&p.sum, y, b)
	return p.total(p.sum)
}

// Add returns x + y.
func (p *Pool) Add(x, y ID) ID {
	if k, constant := p.Constant(y); constant {
		return p.Offset(x, k)
	}
	return p.combine(x, 1, y, 1)
}

// Sub returns x - y.
func (p *Pool) Sub(x, y ID) ID { return p.combine(x, 1, y, -1) }

// Offset returns x + k.
func (p *Pool) Offset(x ID, k int64) ID {
	if k == 0 {
		return x
	}
	switch t := p.terms[x]; {
	case t.Op == Const:
		return p.Const(t.K + k)
	case t.Op == Sum && len(t.Args) < maxAddends:
		return p.total(linear{t.K + k, t.Args, t.Coefs})
	default:
		return p.total(linear{k, []ID{x}, []int64{1}})
	}
}

// Scale returns x × k.
func (p *Pool) Scale(x ID, k int64) ID { return p.combine(x, k, p.Const(0), 0) }

// Split returns x as a base and a constant.
func (p *Pool) Split(x ID) (base ID, offset int64) {
	if t := p.terms[x]; t.Op == Sum || t.Op == Const {
		return p.Offset(x, -t.K), t.K
	}
	return x, 0
}

// Unmask simplifies a pointer that slicing made. So that s[i:] never points
// past its array, Go adds i & (-(cap-i) >> 63), which is i unless the result is
// empty. Nothing is read through an empty slice, so the mask can go.
func (p *Pool) Unmask(pointer ID) ID {
	sum := p.terms[pointer]
	if sum.Op != Sum {
		return pointer
	}
	isMask := func(x ID) bool {
		t := p.terms[x]
		return t.Op == Sar && t.Args[1] == p.Const(63) && slices.ContainsFunc(p.terms[t.Args[0]].Coefs, func(c int64) bool { return c < 0 })
	}
	l := linear{k: sum.K}
	for i, x := range sum.Args {
		if t := p.terms[x]; t.Op == And && sum.Coefs[i] == 1 {
			if mask := slices.IndexFunc(t.Args, isMask); mask >= 0 {
				x = t.Args[1-mask]
			}
		}
		p.accumulate(&l, x, sum.Coefs[i])
	}
	return p.total(l)
}

// maxLookBack is how many stores a load is compared with.
const maxLookBack = 16

// Load returns what memory holds at an address. It looks back through stores
// to the same base, as the compiler does.
func (p *Pool) Load(addr, memory ID, size int64) ID {
	addr = p.Unmask(addr)
	base, offset := p.Split(addr)
	for range maxLookBack {
		store := p.terms[memory]
		if store.Op != Store {
			break
		}
		otherBase, other := p.Split(store.Args[1])
		if otherBase != base {
			break
		}
		if other <= offset && offset+size <= other+store.K {
			return p.Part(store.Args[2], offset-other, size)
		}
		if other < offset+size && offset < other+store.K {
			break
		}
		memory = store.Args[0]
	}
	return p.Raw(Load, size, addr, memory)
}
