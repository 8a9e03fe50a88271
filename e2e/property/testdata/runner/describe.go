package main

import (
	"fmt"
	"reflect"
	"runtime"
	"strconv"
)

// A value is what reflect says of one.
type value struct {
	Name, Type, Kind string
	Text             []byte   `json:",omitempty"`
	Address          string   `json:",omitempty"`
	Nil              bool     `json:",omitempty"`
	Len, Cap         *int     `json:",omitempty"`
	Key              *value   `json:",omitempty"`
	Children         []*value `json:",omitempty"`
}

func number(n int) *int { return &n }

func describe(v reflect.Value) *value {
	t := v.Type()
	d := &value{Type: t.String(), Kind: t.Kind().String()}
	switch k := t.Kind(); {
	case k == reflect.Bool:
		d.Text = strconv.AppendBool(nil, v.Bool())
	case v.CanInt():
		d.Text = strconv.AppendInt(nil, v.Int(), 10)
	case v.CanUint():
		d.Text = strconv.AppendUint(nil, v.Uint(), 10)
	case v.CanFloat():
		d.Text = strconv.AppendFloat(nil, v.Float(), 'g', -1, t.Bits())
	case v.CanComplex():
		d.Text = []byte(strconv.FormatComplex(v.Complex(), 'g', -1, t.Bits()))
	case k == reflect.String:
		d.Text, d.Len = []byte(v.String()), number(v.Len())
	case k == reflect.Array:
		d.elements(v)
	case k == reflect.Struct:
		for i := 0; i < v.NumField(); i++ {
			field := describe(v.Field(i))
			if field.Name = t.Field(i).Name; field.Name != "_" {
				d.Children = append(d.Children, field)
			}
		}
	case v.IsNil():
		d.Nil = true
	default:
		d.reference(v)
	}
	return d
}

func (d *value) elements(v reflect.Value) {
	d.Len = number(v.Len())
	for i := 0; i < v.Len(); i++ {
		d.Children = append(d.Children, describe(v.Index(i)))
	}
}

func (d *value) reference(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		d.Children = []*value{describe(v.Elem())}
		return
	case reflect.Func:
		d.Text = []byte(runtime.FuncForPC(v.Pointer()).Name())
		return
	case reflect.Slice:
		if d.Cap = number(v.Cap()); v.Type().Elem() == reflect.TypeOf(byte(0)) {
			d.Text, d.Len = v.Bytes(), number(v.Len())
		} else {
			d.elements(v)
		}
		return
	case reflect.Pointer:
		d.Children = []*value{describe(v.Elem())}
	case reflect.Chan:
		d.Len, d.Cap = number(v.Len()), number(v.Cap())
	case reflect.Map:
		d.Len = number(v.Len())
		for entries := v.MapRange(); entries.Next(); {
			entry := describe(entries.Value())
			entry.Key = describe(entries.Key())
			d.Children = append(d.Children, entry)
		}
	}
	d.Address = fmt.Sprintf("%#x", v.Pointer())
}
