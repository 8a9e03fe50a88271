package gobin

import (
	"bytes"
	"debug/dwarf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin/dwarfmap"
	"github.com/borescope/borescope/internal/gobin/image"
)

// ErrSignature means that what is known of a function's parameters does not
// account for the argument area that pclntab describes.
var ErrSignature = errors.New("its parameters cannot be located")

// Signature is a function's parameters and results, in the order of their declaration.
type Signature struct {
	Params, Results []Param
	Receiver        bool    // Params starts with it
	Dict            bool    // a generic's dictionary follows the receiver, and is not in Params
	DictPieces      []Piece // where it is at entry
}

// Param is a parameter or a result.
type Param struct {
	Name      string // empty if it has none, or if that is unknown; "&x" for a pointer to a captured x
	Type      *Type
	DictIndex int     // the slot of the dictionary that holds its real type, or -1
	Pieces    []Piece // by Go's register ABI: at entry, or for a result at a return

	// Home is its stack or spill slot, in the argument area. A result in registers has none.
	Home    int64
	OnStack bool

	die dwarfmap.Offset
}

// Signature returns a function's signature, checked against pclntab. Without
// DWARF it knows the methods whose types the linker kept, and for the rest
// fails with ErrNoDebugInfo.
func (b *Binary) Signature(f *Func) (*Signature, error) {
	return get(b, func() *Signature { return b.signature(f) })
}

func (b *Binary) signature(f *Func) *Signature {
	if s := b.signatures[f.index]; s != nil {
		return s
	}
	var e *dwarfmap.Entry
	if b.debugImage != nil {
		e = b.dwarf().Func(f.Entry)
	}
	var s *Signature
	if e == nil {
		if params, results, ok := b.runtimeSignature(f); ok {
			s = b.fit(f, params, results)
		}
		if s == nil {
			image.Fail(ErrNoDebugInfo)
		}
	} else {
		params, results := b.declared(e)
		if s = b.fit(f, params, results); s == nil {
			s = b.restoreBlanks(f, params, results)
		}
		if s == nil {
			image.Fail(fmt.Errorf("%s: %w", PrintName(f.Name), ErrSignature))
		}
		if b.GoMinor <= 21 {
			b.doubtUnshown(f, s)
		}
	}
	b.signatures[f.index] = s
	return s
}

func (b *Binary) runtimeSignature(f *Func) (params, results []Param, ok bool) {
	name, method, ok := methodOf(f.Name)
	if !ok || strings.Contains(f.Name, "[") {
		return nil, nil, false
	}
	receiver := b.lookupDescriptor(name)
	if receiver == nil {
		return nil, nil, false
	}
	in, out, ok := b.methodType(receiver, method)
	return unnamed(append([]*Type{receiver}, in...)), unnamed(out), ok
}

func unnamed(types []*Type) []Param {
	params := make([]Param, len(types))
	for i, t := range types {
		params[i] = Param{Type: t, DictIndex: -1}
	}
	return params
}

// declared returns the parameters and results that DWARF lists.
func (b *Binary) declared(fn *dwarfmap.Entry) (params, results []Param) {
	seen := map[string]bool{".dict": true}
	for e := range b.dwarf().Children(fn) {
		if e.Tag != dwarf.TagFormalParameter {
			continue
		}
		v := b.declaration(e)
		if v.Indirect { // a closure that is called where it stands takes what it captures as parameters
			v.Name, v.Type = "&"+v.Name, b.typeOf(b.origin(e).Type)
		}
		if seen[v.Name] && v.Name != "_" { // some results are listed twice
			continue
		}
		seen[v.Name] = true
		p := Param{Name: v.Name, Type: v.Type, DictIndex: v.DictIndex, die: e.Offset}
		if temporary(p.Name) {
			p.Name = ""
		}
		if v.Result {
			results = append(results, p)
		} else {
			params = append(params, p)
		}
	}
	return params, results
}

// fit places a signature, and returns it if pclntab agrees.
func (b *Binary) fit(f *Func, params, results []Param) *Signature {
	s := &Signature{Results: slices.Clone(results)}
	_, _, s.Receiver = methodOf(f.Name)
	generic := strings.Contains(f.Name, "[") && !generated([]byte(f.Name))
	promoted := s.Receiver && strings.Contains(f.Name, "[go.shape.") // other wrappers supply the dictionary
	s.Dict = generic && (!f.Wrapper || promoted) && !IsClosure(f.Name)
	dict := 0
	if s.Receiver {
		if dict = 1; len(params) == 0 || s.Dict && b.GoMinor < 20 { // then the dictionary came first
			return nil
		}
	}
	s.Params = slices.Clone(params)
	if s.Dict {
		s.Params = slices.Insert(s.Params, dict, Param{Type: untypedWord(8, false)})
	}
	if assign(b.CPU, s.Params, s.Results) != int64(f.ArgsSize) {
		return nil
	}
	if info := b.table.Func(f.index).ArgInfo(); info != nil {
		shown := s.Params
		if strings.Contains(f.Name, "[") && len(shown) > 0 { // the compiler takes the first for a dictionary
			shown = shown[1:]
		}
		if info = argInfo(info); !bytes.Equal(info, encodeArgs(shown)) && !bytes.Equal(info, encodeArgs(s.Params)) {
			return nil
		}
	}
	if s.Dict {
		s.DictPieces = s.Params[dict].Pieces
		s.Params = slices.Delete(s.Params, dict, dict+1)
	}
	return s
}
