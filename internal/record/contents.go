package record

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/probes"
)

var internal = &probes.Note{Code: probes.DepthLimit, Reason: "it is a library's own business; watch it"}

func (r *record) known(t *gobin.Type) *goruntime.Known { return r.schema.Runtime.Known.Lookup(t) }

// contentsOf decodes a value whose entry has Contents, and reports whether the entry could read it.
func (t *tree) contentsOf(v *probes.Value, o object, known *goruntime.Known, depth int) bool {
	c := t.cursor(o, depth)
	contents := known.Contents(c)
	var display string
	if known.Display != nil {
		display = known.Display(c)
	}
	if !c.OK() {
		return false
	}
	if contents.Instead != nil {
		*v = contents.Instead.(cursor).decode(depth)
		v.Type = o.t.Name
	} else {
		t.parts(v, contents, depth)
	}
	v.Synthetic = !contents.AreFields
	if display == "" && known.Transparent {
		display = transparent(v)
	}
	v.Display = cmp.Or(t.schema.Redact.Text(display), v.Display)
	return true
}

func (t *tree) parts(v *probes.Value, contents goruntime.Contents, depth int) {
	const spare = 4 * valueBytes // so that one large part leaves something for each of the others
	v.Truncated = contents.Truncated
	for i, part := range contents.Parts {
		if !t.affords(2 * valueBytes) {
			v.Truncated = true
			break
		}
		kept := t.keepBack(reserve{spare: spare * (len(contents.Parts) - 1 - i)})
		t.adopt(v, t.part(part, depth))
		t.budget += kept
	}
	if contents.Kind == reflect.Invalid {
		return
	}
	v.Kind, v.Truncated = contents.Kind.String(), int64(len(v.Children)) != contents.Len
	if contents.Len != goruntime.UnknownLen {
		v.Len = &contents.Len
	}
	if contents.Kind == reflect.Map {
		slices.SortStableFunc(v.Children, byKey)
	}
}

// keyDepth shows what an interface holds, and what that points to.
const keyDepth = 2

func (t *tree) part(part goruntime.Part, depth int) probes.Value {
	var v probes.Value
	switch {
	case part.List != nil:
		v = t.list(part.List)
	case part.Unreadable != "":
		v = missing(part.Value.Type(), &probes.Note{Code: probes.Unreadable, Reason: part.Unreadable})
	case part.Unset:
		v = missing(part.Value.Type(), nil)
		v.Nil = true
	default:
		v = part.Value.(cursor).decode(depth)
	}
	if key, keyed := part.Key.(cursor); keyed {
		if why := t.hidesEntry(key.object, part); why != nil {
			v = probes.Value{Type: v.Type, Kind: v.Kind, Unavailable: why}
		}
		v.Key = new(key.decode(min(depth+1, keyDepth)))
	}
	v.Name = part.Name
	if v.Unavailable == nil {
		v.Display = cmp.Or(part.Display, v.Display)
	}
	return v
}

// hidesEntry judges a part by its key, as a map's entry and a pair of fields are judged.
func (t *tree) hidesEntry(key object, part goruntime.Part) *probes.Note {
	if key.t == nil || !t.schema.Redact.On() {
		return nil
	}
	typ := stringType
	if part.Value != nil && part.Value.Type() != nil {
		typ = part.Value.Type()
	}
	l, _ := t.keyLabel(typ, key)
	return l.or(t.pairLabel(key, true)).or(t.contextKeyLabel(key)).hides(typ)
}

// contextKeyLabel judges the ways in which a context's key has a name that no map's key
// has: by its type, as tokenKey("t") does, or by its only field, as &contextKey{"token"} does.
func (t *tree) contextKeyLabel(key object) label {
	if key.t.Kind != reflect.Interface {
		return label{}
	}
	held, why := t.held(key)
	if why != nil || held.t == nil {
		return label{unread: why != nil}
	}
	l := label{level: t.schema.Redact.TypeLabel(held.t.Name)}
	if held.t.Kind == reflect.Pointer {
		addr, _ := t.number(held, 0, goruntime.WordBytes) // in the interface, which was read
		if held = (object{t: held.t.Elem(), addr: addr}); addr == 0 {
			return l
		}
	}
	if fields := held.t.Fields(); len(fields) == 1 && fields[0].Type.Kind == reflect.String {
		l = l.or(t.pairLabel(held.part(fields[0].Type, fields[0].Offset), true))
	}
	return l
}

func (t *tree) list(texts []goruntime.Cursor) probes.Value {
	v := probes.Value{Type: "[]string", Kind: reflect.Slice.String(), Len: new(int64(len(texts)))}
	for _, text := range texts {
		if v.Truncated = len(v.Children) == t.schema.Limits.Items || !t.affords(valueBytes); v.Truncated {
			break
		}
		t.adopt(&v, text.(cursor).decode(0))
	}
	return v
}
