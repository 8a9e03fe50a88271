package goruntime

import (
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/borescope/borescope/internal/gobin"
)

// These hold one value behind an untyped pointer.
var boxTypes = []*Known{
	{
		Name: "log/slog.Value", Layout: []string{"num", "any"}, Transparent: true,
		Copy: copySlog, Display: displaySlog, Contents: slogContents,
	},
	aReflectValue("typ_"),
	aReflectValue("typ"), // before Go 1.21
	{Name: "weak.Pointer[...]", Layout: []string{"_", "u"}, Copy: copyWeak, Contents: weakContents},
}

// The type of a slog.Value's field any says what num is: a length, a time, or a number of a Kind.
const (
	slogString   = "log/slog.stringptr"
	slogGroup    = "log/slog.groupptr"
	slogLocation = "log/slog.timeLocation"
	slogTime     = "log/slog.timeTime" // one that does not fit num
	slogKind     = "log/slog.Kind"
)

// Values of slog.Kind, which are part of its API.
const (
	slogBool     = 1
	slogDuration = 2
	slogFloat    = 3
	slogInt      = 4
	slogUint     = 7
)

func copySlog(c Copier) {
	num, box := c.Field("num"), c.Field("any")
	box.Switch([]Case{
		{slogString, func(data Copier) { data.Window(nil, num) }},
		{slogGroup, func(data Copier) { data.Elements(num) }},
		{slogLocation, func(data Copier) { data.Follow(copyLocation) }},
		{slogTime, func(Copier) { box.Need(1) }},
		{slogKind, func(Copier) { box.Need(1) }},
	}, box.Show)
}

// slogHolds returns what the field any holds, and its type's name.
func slogHolds(c Cursor) (Cursor, string) {
	if c.Field("any").IsNil() {
		return nil, ""
	}
	held := c.Field("any").Held()
	if !c.OK() {
		return nil, ""
	}
	return held, held.Type().Path
}

func displaySlog(c Cursor) string {
	num := c.Field("num").Int()
	switch held, name := slogHolds(c); name {
	case slogLocation:
		if held.IsNil() {
			return time.Time{}.String()
		}
		return inLocation(time.Unix(0, num), held).String()
	case slogTime:
		return displayTime(held)
	case slogKind:
		text, known := map[int64]string{
			slogBool:     strconv.FormatBool(num == 1),
			slogDuration: time.Duration(num).String(),
			slogFloat:    strconv.FormatFloat(math.Float64frombits(uint64(num)), 'g', -1, 64),
			slogInt:      strconv.FormatInt(num, 10),
			slogUint:     strconv.FormatUint(uint64(num), 10),
		}[held.Int()]
		c.Need(known)
		return text
	}
	return ""
}

func slogContents(c Cursor) Contents {
	num := c.Field("num").Int()
	switch held, name := slogHolds(c); name {
	case slogLocation, slogTime, slogKind:
		return Contents{}
	case slogString:
		return Contents{Instead: held.Window(0, num)}
	case slogGroup:
		group := Contents{Kind: reflect.Map, Len: num}
		if c.Need(num >= 0) && num > 0 {
			held.Index(num - 1) // which must lie in the same allocation as the first
		}
		for i := range min(num, c.Items()) {
			attr := held.Index(i)
			group.Parts = append(group.Parts, Part{Key: attr.Field("Key"), Value: attr.Field("Value")})
		}
		return group
	}
	return Contents{Instead: c.Field("any")}
}

// Bits of a reflect.Value's flag.
const (
	reflectIndirect = 1 << 7 // ptr is the value's address, and not the value
	reflectMethod   = 1 << 9 // the value is a method of what ptr has
)

func aReflectValue(typeField string) *Known {
	contents := func(c Cursor) Contents {
		flag := c.Field("flag").Int()
		if flag == 0 || !c.Need(flag&reflectMethod == 0) {
			return Contents{}
		}
		t := c.Field(typeField).Describes()
		if flag&reflectIndirect != 0 {
			return Contents{Parts: []Part{{Name: "value", Value: c.Field("ptr").TargetAs(t)}}}
		}
		return Contents{Parts: []Part{{Name: "value", Value: c.Field("ptr").As(t)}}}
	}
	display := func(c Cursor) string {
		if c.Field("flag").Int() == 0 {
			return "<invalid reflect.Value>"
		}
		return ""
	}
	return &Known{
		Name: "reflect.Value", Layout: []string{typeField, "ptr", "flag"}, Transparent: true,
		Copy:    func(c Copier) { c.Field("ptr").Described(c.Field(typeField), c.Field("flag"), reflectIndirect) },
		Display: display, Contents: contents,
	}
}

// A weak.Pointer[T] starts with a field of type [0]*T. Its u points to a handle,
// which has the object's address until the collector clears it.
func weakTarget(t *gobin.Type) *gobin.Type {
	if marker := t.Fields()[0].Type; marker.Kind == reflect.Array {
		return marker.Elem()
	}
	return nil
}

func copyWeak(c Copier) { c.Field("u").FollowAs(weakTarget(c.Type()), Copier.Show) }

func weakContents(c Cursor) Contents {
	if c.Field("u").IsNil() {
		return Contents{Instead: c.Field("u").As(weakTarget(c.Type()))}
	}
	return Contents{Instead: c.Field("u").TargetAs(weakTarget(c.Type()))}
}
