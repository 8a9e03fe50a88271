package goruntime

import (
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/borescope/borescope/internal/gobin"
)

const (
	messageState = "google.golang.org/protobuf/internal/impl.MessageState"
	wellKnown    = "google.golang.org/protobuf/types/known/"

	// A oneof is an interface that holds a pointer to a struct of one field.
	oneofLevels = 2
)

var protobufTypes = slices.Concat([]*Known{
	opaqueMessage,
	{Matches: isMessage, Fields: messageFields},
	{Matches: isOneof, Lends: oneofLevels},
	{Matches: isEnum, Display: displayEnum},
	// This stands for the families above where bytecode meets a message inside an interface.
	{Name: messageState, Copy: noMore, Contents: nothing, LendsToInterfaces: oneofLevels},

	{Name: wellKnown + "timestamppb.Timestamp", Free: true, Fields: messageFields, Display: displayTimestamp},
	{Name: wellKnown + "durationpb.Duration", Free: true, Fields: messageFields, Display: displayProtoDuration},

	aJSONValue("Struct", func(c Cursor) Cursor { return c.Field("Fields") }),
	aJSONValue("ListValue", func(c Cursor) Cursor { return c.Field("Values") }),
	aJSONValue("Value", chosenValue),
}, wrapperMessages("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes"))

// isMessage matches what protoc-gen-go generates, and what it and gogo's did before 2020.
func isMessage(t *gobin.Type) bool {
	if t.Kind != reflect.Struct {
		return false
	}
	fields := t.Fields()
	return len(fields) > 0 && (fields[0].Type.Path == messageState || fields[len(fields)-1].Name == "XXX_sizecache")
}

var messageInternals = []string{
	"state", "sizeCache", "unknownFields", "weakFields",
	"XXX_NoUnkeyedLiteral", "XXX_unrecognized", "XXX_sizecache", "XXX_raceDetectHookData", "XXX_lazyUnmarshalInfo",
}

func messageFields(t *gobin.Type) []gobin.Field {
	isInternal := func(f gobin.Field) bool { return slices.Contains(messageInternals, f.Name) }
	return slices.DeleteFunc(slices.Clone(t.Fields()), isInternal)
}

// isOneof matches an interface such as isOrder_Payment.
func isOneof(t *gobin.Type) bool {
	return t.Kind == reflect.Interface && strings.HasPrefix(shortName(t), "is") && strings.Contains(shortName(t), "_")
}

func isEnum(t *gobin.Type) bool {
	if t.Kind != reflect.Int32 {
		return false
	}
	return hasMethod(t, "EnumDescriptor") || hasMethod(t, "Descriptor") && hasMethod(t, "Number") // the opaque API's
}

// displayEnum takes from a constant's name what the generator put before it: the
// enum's own name, as in Status_PAID, or that of the message that it is declared in.
func displayEnum(c Cursor) string {
	const defaults = "Default_" // starts the name of a field's default
	prefix, number := shortName(c.Type())+"_", c.Int()
	isDefault := func(k gobin.Const) bool {
		return strings.HasPrefix(k.Name, defaults) && !strings.HasPrefix(prefix, defaults)
	}
	constants := slices.DeleteFunc(slices.Clone(c.Constants()), isDefault)
	lacksPrefix := func(k gobin.Const) bool { return !strings.HasPrefix(k.Name, prefix) }
	for prefix != "" && slices.ContainsFunc(constants, lacksPrefix) {
		prefix = prefix[:strings.LastIndexByte(prefix[:len(prefix)-1], '_')+1]
	}
	for _, k := range constants {
		if k.Value == number {
			return k.Name[len(prefix):]
		}
	}
	return ""
}

func displayTimestamp(c Cursor) string {
	return time.Unix(c.Field("Seconds").Int(), c.Field("Nanos").Int()).UTC().String()
}

// displayProtoDuration has no text for one that a time.Duration cannot hold.
func displayProtoDuration(c Cursor) string {
	total := big.NewInt(c.Field("Seconds").Int())
	total.Mul(total, big.NewInt(int64(time.Second))).Add(total, big.NewInt(c.Field("Nanos").Int()))
	c.Need(total.IsInt64() && total.Int64() != math.MinInt64)
	return time.Duration(total.Int64()).String()
}

func wrapperMessages(kinds ...string) (entries []*Known) {
	for _, kind := range kinds {
		name := wellKnown + "wrapperspb." + kind + "Value"
		entries = append(entries, &Known{Name: name, Free: true, Lends: 1, Fields: messageFields, Transparent: true})
	}
	return entries
}

// aJSONValue is shown as the map, the slice or the scalar that it stands for.
func aJSONValue(name string, inner func(Cursor) Cursor) *Known {
	return &Known{
		Name: wellKnown + "structpb." + name, Free: true, Fields: messageFields,
		Contents: func(c Cursor) Contents { return Contents{Instead: inner(c)} },
	}
}

func chosenValue(c Cursor) Cursor {
	choice := c.Field("Kind").Held().Target()
	if !c.Need(c.OK() && len(choice.Type().Fields()) == 1) {
		return c
	}
	value := choice.Field(choice.Type().Fields()[0].Name)
	if value.Type().Kind == reflect.Pointer && !value.IsNil() {
		return value.Target()
	}
	return value
}
