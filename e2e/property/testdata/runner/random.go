package main

import (
	"math"
	"reflect"
	"strings"
	"unsafe"
)

// held are the types that an interface may hold.
var held []reflect.Type

// hold takes nil pointers to such types.
func hold(pointers ...any) {
	for _, p := range pointers {
		held = append(held, reflect.TypeOf(p).Elem())
	}
}

// The pools are small, so that two values are often equal.
var (
	texts = []string{
		"", "a", "b", "ab", "abc", "bc", "abcdefg", "abcdefgh", "abcdefghi", "abcdefghj", "héllo, 世界", "\xff\x00a", "a\x00",
		strings.Repeat("ab", 48), strings.Repeat("ab", 48) + "c", strings.Repeat("é", 150),
	}
	floats = []float64{0, math.Copysign(0, -1), 1, -1, 0.1, 2.5, -2.5, math.NaN(), math.Inf(1), math.Inf(-1), 5e-324, 1e-45, math.MaxFloat32}
)

func pick[T any](from ...T) T { return from[rng.Intn(len(from))] }

func first()  {}
func second() {}

// random returns an addressable value.
func random(t reflect.Type) reflect.Value { return randomWithin(t, 3) }

func randomWithin(t reflect.Type, depth int) reflect.Value {
	v := reflect.New(t).Elem()
	fill(v, depth)
	return v
}

func integer(bits int) uint64 {
	switch top := uint64(1) << (bits - 1); rng.Intn(4) {
	case 0:
		return rng.Uint64()
	case 1:
		return pick(top, top-1, top+1, math.MaxUint64, math.MaxUint64-1, 7, 8, 31, 32, 63, 64, 65)
	}
	return uint64(rng.Intn(4))
}

func float() float64 {
	if rng.Intn(3) == 0 {
		return rng.NormFloat64() * 1000
	}
	return pick(floats...)
}

func fill(v reflect.Value, depth int) {
	t := v.Type()
	v = reflect.NewAt(t, v.Addr().UnsafePointer()).Elem() // which may be set even if it is not exported
	switch k := t.Kind(); {
	case k == reflect.Bool:
		v.SetBool(rng.Intn(2) == 0)
	case v.CanInt():
		v.SetInt(int64(integer(t.Bits())))
	case v.CanUint():
		v.SetUint(integer(t.Bits()))
	case v.CanFloat():
		v.SetFloat(float())
	case v.CanComplex():
		v.SetComplex(complex(float(), float()))
	case k == reflect.String:
		s := pick(texts...)
		v.SetString(pick(s, strings.Clone(s))) // in the executable, or on the heap
	case k == reflect.Array:
		for i := 0; i < v.Len(); i++ {
			fill(v.Index(i), depth)
		}
	case k == reflect.Struct:
		for i := 0; i < v.NumField(); i++ {
			fill(v.Field(i), depth)
		}
	case depth > 0 && rng.Intn(6) > 0:
		fillReference(v, depth-1)
	}
}

func fillReference(v reflect.Value, depth int) {
	switch t := v.Type(); t.Kind() {
	case reflect.Pointer:
		v.Set(randomWithin(t.Elem(), depth).Addr())
	case reflect.UnsafePointer:
		v.SetPointer(unsafe.Pointer(new(int)))
	case reflect.Func:
		v.Set(reflect.ValueOf(pick(first, second)))
	case reflect.Slice:
		n := length(t.Elem(), depth)
		v.Set(reflect.MakeSlice(t, n+rng.Intn(3), n+2))
		for i := 0; i < v.Len(); i++ {
			fill(v.Index(i), depth)
		}
		v.SetLen(n)
	case reflect.Map:
		v.Set(reflect.MakeMap(t))
		for n := length(t.Elem(), depth); n > 0; n-- {
			key := randomWithin(t.Key(), 1)
			if v.SetMapIndex(key, randomWithin(t.Elem(), depth)); rng.Intn(5) == 0 {
				v.SetMapIndex(key, reflect.Value{})
			}
		}
	case reflect.Chan:
		v.Set(reflect.MakeChan(t, rng.Intn(4)))
		for n := rng.Intn(4); n > 0; n-- {
			v.TrySend(reflect.Zero(t.Elem()))
		}
	case reflect.Interface:
		for {
			if dynamic := pick(held...); dynamic.Implements(t) {
				v.Set(randomWithin(dynamic, depth))
				return
			}
		}
	}
}

func length(elem reflect.Type, depth int) int {
	if depth > 0 && elem.Size() <= 16 && rng.Intn(5) == 0 {
		return rng.Intn(40)
	}
	return rng.Intn(4)
}
