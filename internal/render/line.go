package render

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/borescope/borescope/probes"
)

// line returns a value as Go-like text, of at most room bytes unless a type's name
// alone takes more. As in a literal, a field that is left out is zero. An ellipsis
// stands for all else that is left out, and <code> for what is unavailable.
//
// A line that is too long is not cut at its end, which would lose all but its first
// field. Small parts stay whole, and large ones share the room that is left:
//
//	&{Method: "GET", Header: {"Accept": {"*/*"}, … 9 more}, Host: "shop.test", Form: {"q": {"a lon"…}}}
func line(v *probes.Value, room int) string {
	var b strings.Builder
	phraseOf(v, false).write(&b, room)
	return b.String()
}

// A phrase is a value as text: an opening, then a text or parts, and a closing.
type phrase struct {
	opening, closing string

	text   string
	escape func(string) string // set if it is a text
	parts  []phrase

	cut   bool   // the value has more than the text or the parts
	count *int64 // of a collection's parts in all
	size  int    // of it whole
}

const (
	separator = ", "
	// leastBytes is the least that is worth showing of a text or of parts.
	leastBytes = 40
)

func plain(text string) phrase { return textPhrase(text, false, Text) }

func textPhrase(text string, cut bool, escape func(string) string) phrase {
	p := phrase{text: text, escape: escape, cut: cut, size: len(escape(text))}
	if cut {
		p.size += len("…")
	}
	return p
}

func (p phrase) within(opening, closing string) phrase {
	opening = Text(opening)
	p.opening, p.closing, p.size = opening+p.opening, p.closing+closing, p.size+len(opening)+len(closing)
	return p
}

// isMissing reports whether nothing of a value's contents is there.
func isMissing(v *probes.Value) bool {
	return v.Unavailable != nil && v.Value == nil && v.Base64 == "" && v.Display == "" && len(v.Children) == 0
}

func isText(v *probes.Value) bool {
	return v.Base64 != "" || v.Value != nil && (v.Kind == "string" || v.Kind == "slice" || v.Kind == "array")
}

// isZero reports whether a value is known to be its type's zero.
func isZero(v *probes.Value) bool {
	switch {
	case v.Unavailable != nil || v.Truncated:
		return false
	case v.Nil:
		return true
	case isText(v):
		return v.Kind == "string" && v.Base64 == "" && *v.Value == ""
	case v.Value != nil:
		return *v.Value == "0" || *v.Value == "false"
	case v.Synthetic || v.Kind != "struct" && v.Kind != "array":
		return false
	}
	return !slices.ContainsFunc(v.Children, func(child probes.Value) bool { return !isZero(&child) })
}

// initialRoom is how much of a line an unproven variable's first value takes.
const initialRoom = 80

// phraseOf gives a composite its type if an interface holds it, since nothing else then says it.
func phraseOf(v *probes.Value, held bool) phrase {
	switch {
	case isMissing(v) && v.Initial != nil:
		return plain("<" + string(v.Unavailable.Code) + ", initially " + line(v.Initial, initialRoom) + ">")
	case isMissing(v):
		return plain("<" + string(v.Unavailable.Code) + ">")
	case v.Nil && held:
		return plain("(" + v.Type + ")(nil)")
	case v.Nil:
		return plain("nil")
	case v.Cycle:
		return plain("<cycle>")
	case v.Type == "error" && v.Display != "":
		closing := ")"
		if fields := unsaid(v); fields != nil {
			closing += " " + line(fields, 2*keyBytes)
		}
		return textPhrase(v.Display, false, strconv.Quote).within("error(", closing)
	case v.Kind == "interface" && len(v.Children) == 1 && (v.Display == "" || v.Display == v.Children[0].Display):
		return phraseOf(&v.Children[0], true)
	case wrapsText(v):
		return phraseOf(&v.Children[0], false)
	case isText(v):
		raw, _ := base64.StdEncoding.DecodeString(v.Base64) // the agent's own
		if v.Display == "" || v.Kind == "string" && !held || v.Display[0] == '"' {
			return textPhrase(*cmp.Or(v.Value, new(string(raw))), v.Truncated, strconv.Quote)
		}
		return plain(v.Display)
	case v.Display != "" || v.Value != nil:
		return plain(cmp.Or(v.Display, *cmp.Or(v.Value, new(""))))
	case v.Kind == "ptr" && len(v.Children) == 1 && (v.Children[0].Display != "" || v.Children[0].Synthetic):
		return phraseOf(&v.Children[0], held)
	case v.Kind == "ptr" && len(v.Children) == 1:
		return phraseOf(&v.Children[0], held).within("&", "")
	case v.Kind == "chan" && v.Len != nil && v.Cap != nil:
		return plain(channel(v))
	case v.Kind != "struct" && v.Kind != "map" && v.Kind != "slice" && v.Kind != "array":
		return plain(v.Address)
	case held && !v.Synthetic:
		return compositePhrase(v).within(v.Type+"{", "}")
	}
	return compositePhrase(v).within("{", "}")
}

// keyBytes is the room for a map's key.
const keyBytes = 2 * leastBytes

func compositePhrase(v *probes.Value) phrase {
	p := phrase{cut: v.Truncated, count: v.Len}
	for i := range v.Children {
		child := &v.Children[i]
		if v.Kind == "struct" && !v.Synthetic && isZero(child) {
			continue
		}
		part := phraseOf(child, false)
		if child.Key != nil {
			part = part.within(line(child.Key, keyBytes)+": ", "")
		} else if child.Name != "" {
			part = part.within(child.Name+": ", "")
		}
		p.size += part.size + len(separator)*min(len(p.parts), 1)
		p.parts = append(p.parts, part)
	}
	p.size += len(p.rest(len(p.parts)))
	return p
}

// rest is what follows the first parts, to say that there are others.
func (p phrase) rest(shown int) (text string) {
	switch {
	case shown == len(p.parts) && !p.cut:
		return ""
	case shown > 0:
		text = separator
	}
	if p.count == nil {
		return text + "…"
	}
	return text + fmt.Sprintf("… %d more", *p.count-int64(shown))
}

func (p phrase) write(b *strings.Builder, room int) {
	b.WriteString(p.opening)
	inner := room - len(p.opening) - len(p.closing)
	if p.escape != nil {
		p.writeText(b, inner)
	} else {
		rooms := p.share(inner, p.size <= room)
		for i, room := range rooms {
			if i > 0 {
				b.WriteString(separator)
			}
			p.parts[i].write(b, room)
		}
		b.WriteString(p.rest(len(rooms)))
	}
	b.WriteString(p.closing)
}

func (p phrase) writeText(b *strings.Builder, room int) {
	text, ending := p.text, ""
	if p.cut {
		ending = "…"
	}
	for len(text) > 0 && len(p.escape(text))+len(ending) > room {
		text, ending = strings.ToValidUTF8(text[:max(min(len(text)-1, room), 0)], ""), "…"
	}
	b.WriteString(p.escape(text) + ending)
}

// share returns the room for each of as many of the first parts as have enough.
func (p phrase) share(room int, allFit bool) (rooms []int) {
	room -= len(separator) + len(p.rest(0))
	for _, part := range p.parts {
		least := min(part.size, len(part.opening)+leastBytes+len(part.closing))
		if allFit {
			least = part.size
		} else if least > room {
			break
		}
		rooms, room = append(rooms, least), room-least-len(separator)
	}
	wants := func(i int) int { return p.parts[i].size - rooms[i] }
	order := make([]int, len(rooms))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return wants(i) - wants(j) })
	for served, i := range order {
		more := min(wants(i), max(room, 0)/(len(order)-served))
		rooms[i], room = rooms[i]+more, room-more
	}
	return rooms
}
