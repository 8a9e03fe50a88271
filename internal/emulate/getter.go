package emulate

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
)

// Getter is a method that only returns a part of its receiver.
type Getter struct {
	Path []gobin.Field // through nested structs; empty for the whole
	// ZeroIfNil says that it returns the zero value for a nil receiver, and does not panic.
	ZeroIfNil bool
}

// Returned reports whether the code at entry, given the address of a receiver,
// only returns a part of that. A condition can then do as the method does.
//
// The code is run on random bytes, on their complement, and on others. If nothing
// is tested once the first is read, every receiver that is not nil takes the same
// path. If one field came back each time, that path changes none of its bits.
func Returned(bin *gobin.Binary, entry uint64, receiver, result *gobin.Type) (Getter, bool) {
	if entry == 0 || !inRegisters(result) || receiver.Size > heapBytes {
		return Getter{}, false
	}
	candidates := partsLike(result, receiver, part{})
	random, data := rand.NewChaCha8([32]byte{}), make([]byte, receiver.Size)
	for run := 0; run < 3 && len(candidates) > 0; run++ {
		for i := range data {
			data[i] = ^data[i]
		}
		if run != 1 {
			_, _ = random.Read(data) // it cannot fail
		}
		returned, ok := runOn(bin, entry, receiverAt, data)
		candidates = slices.DeleteFunc(candidates, func(p part) bool {
			return !ok || !bytes.Equal(returned[:result.Size], data[p.offset:][:result.Size])
		})
	}
	if len(candidates) != 1 {
		return Getter{}, false
	}
	returned, ok := runOn(bin, entry, 0, nil)
	return Getter{candidates[0].path, ok && bytes.Equal(returned[:result.Size], make([]byte, result.Size))}, true
}

// inRegisters reports whether a result is in the first general registers, a word in each.
func inRegisters(t *gobin.Type) bool {
	switch k := t.Kind; k {
	case reflect.Invalid, reflect.Struct, reflect.Array:
		return false
	default:
		return k < reflect.Float32 || k > reflect.Complex128
	}
}

type part struct {
	path   []gobin.Field
	offset int64
}

// partsLike returns those of a t, which is at a part, that are laid out as another type is.
func partsLike(like, t *gobin.Type, at part) (parts []part) {
	if t.Kind == like.Kind && t.Size == like.Size {
		return []part{at}
	}
	for _, f := range t.Fields() {
		if f.Type.Size >= like.Size {
			parts = append(parts, partsLike(like, f.Type, part{append(slices.Clip(at.path), f), at.offset + f.Offset})...)
		}
	}
	return parts
}

const receiverAt = 0x0200_0000_0000_0000

// runOn returns the bytes of a method's results, unless its path hung on the receiver's.
func runOn(bin *gobin.Binary, entry, receiver uint64, data []byte) (results []byte, ok bool) {
	target := &loneReceiver{data: data}
	target.m = New(bin, target)
	words, ok := target.m.Call(entry, receiver)
	for _, word := range words {
		results = le.AppendUint64(results, word)
	}
	return results, ok && (!target.read || target.m.Tests == target.testsBefore)
}

// A loneReceiver is a Target with no other memory.
type loneReceiver struct {
	m           *Machine
	data        []byte
	read        bool
	testsBefore int // the first read
}

func (r *loneReceiver) Read(into []byte, addr uint64) bool {
	if !r.read {
		r.read, r.testsBefore = true, r.m.Tests
	}
	offset := addr - receiverAt
	return offset <= uint64(len(r.data)) && copy(into, r.data[offset:]) == len(into)
}

func (*loneReceiver) Text(_, _ uint64) (string, bool)      { return "", false }
func (*loneReceiver) Answer(_, _ uint64) (string, bool)    { return "", false }
func (*loneReceiver) Dispatch(uint64, *gobin.Type, string) {}
