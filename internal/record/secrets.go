package record

import (
	"iter"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/probes"
)

// A secret's name can be data, which lies beside it. Package redact says which
// values label which; this file reads the labels. It reads them from the
// record and not from what was decoded, which the limits may have cut.

// A label is what a name beside a value says of it.
type label struct {
	level  redact.Level
	unread bool // it may say anything
}

func (l label) or(other label) label {
	return label{max(l.level, other.level), l.unread || other.unread}
}

// labelled decodes a value of type typ, unless its label hides it.
func labelled(l label, typ *gobin.Type, decode func() probes.Value) probes.Value {
	if l.level == redact.None && !l.unread {
		return decode()
	}
	needed := redact.Needed(typ)
	if l.level >= needed {
		return missing(typ, redact.ByLabel)
	}
	v := decode()
	isMissing := v.Unavailable != nil && v.Value == nil && v.Base64 == "" && v.Children == nil
	if l.unread && needed == redact.Weak && !isMissing && !v.Nil {
		return missing(typ, redact.NoLabel)
	}
	return v
}

// hides says why a label keeps a value of type typ out of a text that is made from it, or returns nil.
func (l label) hides(typ *gobin.Type) *probes.Note {
	switch needed := redact.Needed(typ); {
	case l.level >= needed:
		return redact.ByLabel
	case l.unread && needed == redact.Weak:
		return redact.NoLabel
	}
	return nil
}

// labelText returns the text that an object is, points to or holds, up to a
// limit. If that is no text, it returns the object that it is.
func (r *record) labelText(o object, limit int) (text string, length int64, other object, why *probes.Note) {
	switch o.t.Kind {
	case reflect.Pointer:
		addr, why := r.number(o, 0, 8)
		if why != nil || addr == 0 {
			return "", 0, object{}, why
		}
		o = object{t: o.t.Elem(), addr: addr}
	case reflect.Interface:
		if o, why = r.held(o); o.t == nil || o.t.Kind != reflect.String {
			return "", 0, o, why
		}
	default:
	}
	b, length, why := r.contents(o, limit)
	if why == nil && int64(len(b)) < length && length <= redact.LabelBytes {
		why = tooBig
	}
	return string(b), length, object{}, why
}

// pairLabel judges the label of a field or a variable. One that the site does not have counts only if it is vital.
func (r *record) pairLabel(o object, vital bool) label {
	rules := r.schema.Redact
	text, length, other, why := r.labelText(o, redact.LabelBytes)
	switch {
	case length > redact.LabelBytes:
		return label{}
	case why != nil:
		return label{unread: vital || why.Code == probes.SizeLimit || why.Code == probes.Unreadable}
	case other.t != nil:
		return label{level: max(rules.TypeLabel(other.t.Name), r.constantLabel(other))}
	}
	return label{level: rules.Label(text)}
}

// constantLabel judges a key that is an integer by the name of its constant.
func (r *record) constantLabel(o object) (level redact.Level) {
	if k := o.t.Kind; k < reflect.Int || k > reflect.Uintptr || o.t.Path == k.String() {
		return redact.None
	}
	n, why := r.integer(o)
	for _, constant := range r.schema.Binary.Constants(o.t) {
		if why != nil || constant.Value == n {
			level = max(level, r.schema.Redact.TypeLabel(constant.Name))
		}
	}
	return level
}

// field decodes a struct's field, unless it is secret.
func (t *tree) field(o object, f gobin.Field, depth int) probes.Value {
	rules := t.schema.Redact
	if why := rules.Named(f.Name, f.Type); why != nil {
		return missing(f.Type, why)
	}
	l := t.fieldLabel(o, f)
	if buffer, ok := rules.Buffer(o.t, f.Name); ok {
		t.around = t.bufferSurroundings(o, f, buffer)
		defer func() { t.around = nil }()
	}
	return labelled(l, f.Type, func() probes.Value { return t.value(o.part(f.Type, f.Offset), depth) })
}

func (r *record) fieldLabel(o object, f gobin.Field) (l label) {
	for _, other := range r.schema.Redact.FieldLabels(o.t, f) {
		l = l.or(r.pairLabel(o.part(other.Type, other.Offset), redact.Vital(other.Name, f.Name)))
	}
	return l
}

// hidesField says why a struct's field may not be read for a display, or returns nil.
func (r *record) hidesField(o object, f gobin.Field) *probes.Note {
	if why := r.schema.Redact.Named(f.Name, f.Type); why != nil {
		return why
	}
	return r.fieldLabel(o, f).hides(f.Type)
}

// element decodes the element at an index, unless the one before names it as a
// secret, as a flag does, or a key among alternating keys and values.
func (t *tree) element(o object, index int64, depth int) probes.Value {
	return labelled(t.elementLabel(o, index), o.t, func() probes.Value { return t.value(o, depth) })
}

func (t *tree) elementLabel(o object, index int64) (l label) {
	if index > 0 && t.schema.Redact.On() && redact.CanLabel(o.t) {
		text, length, other, why := t.labelText(o.part(o.t, -o.t.Size), redact.LabelBytes)
		if other.t == nil && length <= redact.LabelBytes {
			l = label{t.schema.Redact.Label(text), why != nil}
		}
	}
	return l
}

// keyLabel judges a key of a map of type m, and returns its text.
func (t *tree) keyLabel(m *gobin.Type, key object) (label, string) {
	rules := t.schema.Redact
	if k := key.t.Kind; !rules.On() || k != reflect.String && k != reflect.Interface {
		return label{}, ""
	}
	text, _, other, why := t.labelText(key, max(t.schema.Limits.String, redact.LabelBytes))
	return label{rules.MapKey(m, text), why != nil && other.t == nil}, text
}

// entryLabel is keyLabel and, if the map is a pair and this is its value, judges its name.
func (t *tree) entryLabel(m *gobin.Type, key object, entries iter.Seq2[object, object]) label {
	l, text := t.keyLabel(m, key)
	if t.schema.Redact.CanPair(m) && slices.Contains(redact.PairValues, text) {
		for key, elem := range entries {
			if name, _, _, _ := t.labelText(key, redact.LabelBytes); slices.Contains(redact.PairNames, name) {
				l = l.or(t.pairLabel(elem, true))
			}
		}
	}
	return l
}

// rootLabel judges the variables that label a root. Those of a result may be in the record of the call's entry.
func (r *record) rootLabel(root *capture.Root) (l label) {
	for _, name := range root.Labels {
		isLabel := func(other capture.Root) bool { return other.Name == name && other.Group <= capture.Results }
		in := r
		if !slices.ContainsFunc(r.layout.Roots, isLabel) && r.start != nil {
			in = r.start
		}
		vital := root.Group == capture.Results || redact.Vital(name, root.Name)
		i := slices.IndexFunc(in.layout.Roots, isLabel)
		if i < 0 {
			l.unread = true
			continue
		}
		if next := in.layout.Roots[i+1:]; len(next) > 0 && next[0].Initial {
			i++ // the label is unproven, and its first value is the best that there is
		}
		if o, why := in.rootObject(&in.layout.Roots[i]); why != nil {
			l.unread = l.unread || vital || why.Code == probes.SizeLimit
		} else {
			l = l.or(in.pairLabel(o, vital))
		}
	}
	return l
}
