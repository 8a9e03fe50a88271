package record

import (
	"reflect"
	"strconv"
	"unicode/utf8"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/probes"
)

// A record is small, but what it decodes to need not be. A byte becomes a JSON
// object, and a value that is shared is copied once and shown at each place. So
// decoding spends a budget, in bytes of JSON. All work is charged to it, whether
// or not its result is kept, which bounds the time as well.

// snapshotBytes bounds the JSON of one snapshot's values.
const snapshotBytes = 256 << 10

const (
	// valueBytes is what must be left to start on a value, besides its type's name.
	// It covers a name, a kind, numbers and a reason.
	valueBytes = 320
	// placeholderBytes is the JSON of a field that did not fit, besides its name and its type's.
	placeholderBytes = 144
	// spareBytes is what a field that is too large leaves to each later one that may be large too.
	spareBytes = 8 << 10
)

// A pendingRoot is one root of a snapshot, on its way to being a value.
type pendingRoot struct {
	root   *capture.Root
	record *record
	end    *record // of the call, which may fill holes in the root; or nil

	value probes.Value
	spent int
}

// decodeRoots shares the budget out. Each root first has an equal part. Those
// that do not fit in it are decoded once more, and share what the others left.
func decodeRoots(roots []*pendingRoot) {
	left, cut := decodeEqually(roots, snapshotBytes, false)
	for _, s := range cut {
		left += s.spent
	}
	decodeEqually(cut, left, true)
}

// decodeEqually returns what is left of a budget, and the roots that it cut.
func decodeEqually(roots []*pendingRoot, budget int, sparing bool) (left int, cut []*pendingRoot) {
	for i, s := range roots {
		share := budget / (len(roots) - i)
		t := tree{record: s.record, budget: share, sparing: sparing}
		s.value = t.root(s.root, s.end)
		s.value.Name, s.value.IsError = s.root.Name, s.root.IsError
		t.charge(&s.value)
		s.spent = share - t.budget
		budget -= s.spent
		if t.cut {
			cut = append(cut, s)
		}
	}
	return budget, cut
}

// affords reports whether so many bytes are left, and otherwise notes that the root is cut.
func (t *tree) affords(bytes int) bool {
	if bytes > t.budget {
		t.cut = true
		return false
	}
	return true
}

// roomFor is what must be left to start on a value of a type.
func roomFor(typ *gobin.Type) int { return valueBytes + len(typ.Name) }

// adopt makes a finished value the next child of another.
func (t *tree) adopt(parent *probes.Value, child probes.Value) {
	t.charge(&child)
	parent.Children = append(parent.Children, child)
}

// charge pays for a finished value, apart from its children, which were paid for
// before. Text that is too long is dropped: a display first, since it only repeats.
func (t *tree) charge(v *probes.Value) {
	if v.Key != nil {
		t.charge(v.Key)
	}
	bytes := ownBytes(v)
	hasText := v.Value != nil || v.Base64 != "" || v.Display != "" || v.Chain != nil
	if hasText && !t.affords(bytes) {
		v.Display, v.Chain = "", nil
		if (v.Value != nil || v.Base64 != "") && ownBytes(v) > t.budget {
			v.Value, v.Base64, v.Truncated, v.Unavailable = nil, "", false, tooBig
		}
	}
	t.budget -= bytes
}

// A reserve is what a struct keeps back from one field for those after it.
type reserve struct {
	placeholders int // bytes, so that each can at least say that it did not fit
	spare        int // bytes, so that each can show something
}

func reserveFor(f gobin.Field) reserve {
	r := reserve{placeholders: placeholderBytes + len(f.Name) + len(f.Type.Name), spare: valueBytes}
	if isComposite(f.Type.Kind) {
		r.spare = spareBytes
	}
	return r
}

func (r reserve) plus(o reserve) reserve {
	return reserve{r.placeholders + o.placeholders, r.spare + o.spare}
}
func (r reserve) minus(o reserve) reserve {
	return reserve{r.placeholders - o.placeholders, r.spare - o.spare}
}

// keepBack takes a reserve from the budget, and returns how many bytes to give back.
func (t *tree) keepBack(r reserve) int {
	bytes := r.placeholders
	if t.sparing {
		bytes += min(r.spare, max(t.budget-bytes, 0)/2)
	}
	t.budget -= bytes
	return bytes
}

func isComposite(k reflect.Kind) bool {
	switch k {
	case reflect.Struct, reflect.Array, reflect.Slice, reflect.Map, reflect.Pointer, reflect.Interface:
		return true
	default:
		return false
	}
}

// ownBytes is at least the size of a value's JSON, without its children and its key.
func ownBytes(v *probes.Value) int {
	bytes := len(`{},`) +
		memberBytes("name", v.Name) + memberBytes("type", v.Type) + memberBytes("kind", v.Kind) +
		memberBytes("base64", v.Base64) + memberBytes("address", v.Address) + memberBytes("display", v.Display)
	if v.Value != nil {
		bytes += len(`"value":"",`) + escapedBytes(*v.Value)
	}
	for _, number := range [...]*int64{v.Len, v.Cap} {
		if number != nil {
			var digits [20]byte
			bytes += len(`"len":,`) + len(strconv.AppendInt(digits[:0], *number, 10))
		}
	}
	for _, present := range [...]bool{v.Cycle, v.Nil, v.IsError, v.Synthetic, v.Truncated, v.Closed != nil, v.Key != nil, v.Children != nil} {
		if present {
			bytes += len(`"truncated":true,`) // the longest of them
		}
	}
	for i := range v.Chain {
		bytes += len(`"chain":[],`) + ownBytes(&v.Chain[i])
	}
	if why := v.Unavailable; why != nil {
		bytes += len(`"unavailable":{},`) + memberBytes("code", string(why.Code)) + memberBytes("reason", why.Reason)
	}
	return bytes
}

func memberBytes(name, text string) int {
	if text == "" {
		return 0
	}
	return len(`"":"",`) + len(name) + escapedBytes(text)
}

// escapedBytes is at least the length of text as encoding/json writes it.
func escapedBytes(text string) int {
	bytes := len(text)
	for _, r := range text {
		switch {
		case r == '"' || r == '\\' || r == '\n' || r == '\r' || r == '\t':
			bytes++
		case r < ' ' || r == '<' || r == '>' || r == '&' || r == '\u2028' || r == '\u2029' || r == utf8.RuneError:
			bytes += len(`\u0000`) - 1
		}
	}
	return bytes
}
