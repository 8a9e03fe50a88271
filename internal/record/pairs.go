package record

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/probes"
)

// A secret's name can be data, which lies beside it.
var labelled = &probes.Note{Code: probes.Redacted, Reason: "the name before it suggests a secret"}

// label returns the text of a string, or of one in an interface, if it names a secret.
func (t *tree) label(v *probes.Value) string {
	if v.Kind == "interface" && len(v.Children) == 1 {
		v = &v.Children[0]
	}
	if v.Kind != "string" || v.Value == nil || !t.schema.Redact.Labels(*v.Value) {
		return ""
	}
	return *v.Value
}

// valueOfSecret reports whether a field is the value in a pair such as an HTTP/2
// header, a log attribute or a context's entry, whose name is a secret's.
func (t *tree) valueOfSecret(field string, before []probes.Value) bool {
	is := func(name string, names ...string) bool {
		return slices.ContainsFunc(names, func(s string) bool { return strings.EqualFold(name, s) })
	}
	return is(field, "value", "val", "values") && slices.ContainsFunc(before, func(v probes.Value) bool {
		return is(v.Name, "name", "key") && t.label(&v) != ""
	})
}

// followsLabel reports whether the next element is the value of a secret flag,
// or of a secret key among the alternating keys and values that loggers take.
func (t *tree) followsLabel(before []probes.Value) bool {
	if len(before) == 0 {
		return false
	}
	last := &before[len(before)-1]
	label := t.label(last)
	return strings.HasPrefix(label, "-") || label != "" && last.Kind == "interface"
}
