//go:build delve

package opinion

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/probes"
)

// A comparison is of one variable, as far as both have loaded it.
type comparison struct {
	equal    int // values within it that are behind a pointer
	pointers int // that both have followed to the value at hand, or to the difference
}

// differ returns the first difference, or nil.
func (c *comparison) differ(ours probes.Value, theirs variable) error {
	if ours.Unavailable != nil || ours.Synthetic || theirs.Unreadable != "" || theirs.OnlyAddr {
		return nil
	}
	if ours.Kind == "ptr" && theirs.Kind == reflect.UnsafePointer { // we give an atomic.Pointer's its type
		ours.Kind, ours.Children = theirs.Kind.String(), nil
	}
	a, b := c.own(ours, theirs)
	if a != b {
		return fmt.Errorf(": %s, and for Delve %s", a, b)
	}
	before := c.pointers
	if before > 0 {
		c.equal++
	}
	if theirs.Kind == reflect.Pointer && a != "" {
		c.pointers++
	}
	for i, child := range ours.Children {
		if twin, ok := c.twin(i, child, theirs); ok {
			if err := c.differ(child, twin); err != nil {
				return fmt.Errorf("/%d%s%w", i, child.Name, err)
			}
		}
	}
	c.pointers = before
	return nil
}

// own describes the two values alike, without their children.
func (c *comparison) own(ours probes.Value, theirs variable) (a, b string) {
	decoded, _ := base64.StdEncoding.DecodeString(ours.Base64)
	text, length := string(decoded), int64(0)
	if ours.Value != nil {
		text = *ours.Value
	}
	if ours.Len != nil {
		length = *ours.Len
	}
	if strings.TrimRight(ours.Kind, "123468") != strings.TrimRight(theirs.Kind.String(), "123468") && ours.Kind != "uintptr" { // Delve has one kind for all widths
		return ours.Kind, theirs.Kind.String()
	}
	switch theirs.Kind {
	case reflect.Struct, reflect.Array:
		return "", ""
	case reflect.String:
		other := theirs.Value
		if theirs.StringValueBytes != nil {
			other = string(theirs.StringValueBytes)
		}
		n := min(len(text), len(other))
		return fmt.Sprintf("%d %q", length, text[:n]), fmt.Sprintf("%d %q", theirs.Len, other[:n])
	case reflect.Slice:
		var other []byte
		for _, element := range theirs.Children[:min(len(text), len(theirs.Children))] {
			n, _ := strconv.Atoi(number(element))
			other = append(other, byte(n))
		}
		if ours.Cap == nil {
			ours.Cap = &theirs.Cap
		}
		return fmt.Sprintf("%d/%d %q", length, *ours.Cap, text[:len(other)]), fmt.Sprintf("%d/%d %q", theirs.Len, theirs.Cap, other)
	case reflect.Map:
		return fmt.Sprint(length), fmt.Sprint(theirs.Len)
	case reflect.Chan:
		return fmt.Sprint(ours.Nil), fmt.Sprint(theirs.Base == 0)
	case reflect.Pointer, reflect.UnsafePointer:
		if len(theirs.Children) == 0 {
			return "", ""
		}
		address, _ := strconv.ParseUint(ours.Address, 0, 64)
		return fmt.Sprintf("%#x", address), fmt.Sprintf("%#x", theirs.Children[0].Addr)
	case reflect.Interface:
		if len(theirs.Children) == 0 {
			return "", ""
		}
		return fmt.Sprint("nil ", ours.Nil), fmt.Sprint("nil ", theirs.Children[0].Kind == reflect.Invalid && theirs.Children[0].Addr == 0)
	case reflect.Float32, reflect.Float64:
		x, _ := strconv.ParseFloat(text, 64)
		y, _ := strconv.ParseFloat(theirs.Value, 64)
		return fmt.Sprint(x), fmt.Sprint(y)
	case reflect.Complex64, reflect.Complex128:
		x, _ := strconv.ParseComplex(text, 128)
		re, _ := strconv.ParseFloat(theirs.Children[0].Value, 64)
		im, _ := strconv.ParseFloat(theirs.Children[1].Value, 64)
		return fmt.Sprint(x), fmt.Sprint(complex(re, im))
	case reflect.Func:
		return text, gobin.BaseName(theirs.Value)
	}
	return text, number(theirs)
}

// number drops the name that Delve puts before a constant.
func number(v variable) string {
	if i := strings.LastIndexByte(v.Value, '('); i >= 0 {
		return strings.TrimSuffix(v.Value[i+1:], ")")
	}
	return v.Value
}

// twin returns Delve's counterpart of a value's child, if it loaded one.
func (c *comparison) twin(i int, child probes.Value, theirs variable) (variable, bool) {
	switch {
	case child.Key != nil: // keys and values alternate
		for i = 0; i < len(theirs.Children); i += 2 {
			if a, b := c.own(*child.Key, theirs.Children[i]); a == b && a != "" && child.Key.Unavailable == nil && child.Key.Kind != "interface" {
				return theirs.Children[i+1], true
			}
		}
	case child.Name != "":
		i = slices.IndexFunc(theirs.Children, func(v variable) bool { return v.Name == child.Name })
	}
	if i < 0 || i >= len(theirs.Children) {
		return variable{}, false
	}
	return theirs.Children[i], true
}

// whole reports whether all of a variable itself was read, whatever it points to.
func whole(v probes.Value) bool {
	if v.Unavailable != nil {
		return v.Unavailable.Code == probes.DepthLimit || v.Unavailable.Code == probes.SizeLimit
	}
	return v.Kind != "struct" && v.Kind != "array" || !slices.ContainsFunc(v.Children, func(field probes.Value) bool { return !whole(field) })
}

func (v variable) whole() bool {
	if v.Unreadable != "" {
		return false
	}
	return v.Kind != reflect.Struct && v.Kind != reflect.Array || !slices.ContainsFunc(v.Children, func(field variable) bool { return !field.whole() })
}
