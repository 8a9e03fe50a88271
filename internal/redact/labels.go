package redact

import (
	"reflect"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

// LabelBytes is the length of the longest label.
const LabelBytes = 64

// Label judges text that may be just a name, such as "--password" or
// "authorization:", so that the value beside it is the secret.
func (r *Rules) Label(text string) Level {
	if len(text) > LabelBytes || strings.ContainsAny(strings.TrimRight(text, " =:"), " =:/") {
		return None
	}
	return r.Level(text)
}

// MapKey judges a map's key. It is a label, or any text with a Strong word in it.
func (r *Rules) MapKey(m *gobin.Type, key string) Level {
	if r.Name(key) || r.on && m.Path == QueryType && oneOf(key, QueryNames...) {
		return Strong
	}
	return r.Label(key)
}

// TypeLabel judges a key that is no text by the name of its type or its constant, as in a context's tokenKey{}.
func (r *Rules) TypeLabel(name string) Level {
	if r.Name(name[strings.LastIndexByte(name, '.')+1:]) {
		return Strong
	}
	return None
}

// QueryType is the map that a query is parsed into.
const QueryType = "net/url.Values"

// QueryNames are secret only in a query: an API's key, and OAuth's code.
var QueryNames = []string{"key", "code"}

// A pair may be a map too, as {"name": …, "value": …} is once it is decoded. These are its keys.
var (
	PairNames  = []string{"name", "Name", "key", "Key"}
	PairValues = []string{"value", "Value"}
)

// CanPair reports whether a map of type m can be such a pair.
func (r *Rules) CanPair(m *gobin.Type) bool {
	return r.on && m.Key().Kind == reflect.String && CanLabel(m.Elem())
}

// Needed returns the least level of a label that hides a value of type t.
func Needed(t *gobin.Type) Level {
	if t.Kind >= reflect.Bool && t.Kind <= reflect.Complex128 {
		return Strong
	}
	return Weak
}

// CanLabel reports whether a value of type t can be a label.
func CanLabel(t *gobin.Type) bool {
	switch t.Kind {
	case reflect.Pointer:
		return t.Elem() != nil && t.Elem().Kind == reflect.String
	case reflect.Interface:
		return t.EmptyInterface()
	default:
		return t.Kind != reflect.Array && isText(t)
	}
}

func namesLabel(name string) bool {
	return oneOf(name, "k", "header", "field", "param", "flag", "env", "envvar", "option", "setting", "attr") ||
		endsWith(name, "name", "key") && !endsWith(name, "username", "filename", "hostname")
}

func namesValue(name string) bool {
	return oneOf(name, "v", "vs", "vv", "val", "vals") || endsWith(name, "value", "values")
}

// FieldLabels returns the fields of a struct that label one of the others: the
// Name of an HTTP/2 header's Value, or the Key of a log field's String.
func (r *Rules) FieldLabels(t *gobin.Type, f gobin.Field) (labels []gobin.Field) {
	if !r.on || !namesValue(f.Name) && !oneOf(f.Name, "string", "str", "integer", "interface", "any", "bytes", "data") {
		return nil
	}
	for _, other := range t.Fields() {
		if namesLabel(other.Name) && CanLabel(other.Type) && r.Named(other.Name, other.Type) == nil {
			labels = append(labels, other)
		}
	}
	return labels
}

// A Variable is an argument, a local or a result.
type Variable struct {
	Name   string
	Type   *gobin.Type
	Result bool
}

// Labels reports whether one variable labels another: name does value in
// setHeader(name, value), and the result in Getenv(name).
func (r *Rules) Labels(label, v Variable) bool {
	paired := namesValue(v.Name) && (v.Result || !label.Result) || v.Result && !label.Result
	return r.on && paired && namesLabel(label.Name) && CanLabel(label.Type) && HoldsText(v.Type) &&
		r.Named(label.Name, label.Type) == nil
}

// Vital reports whether v stays hidden where the compiler has not kept its
// label. That is so for a `value` beside a `name` or a `key`; a `v` is too often something else.
func Vital(label, v string) bool { return oneOf(label, "name", "key") && oneOf(v, "value", "values") }
