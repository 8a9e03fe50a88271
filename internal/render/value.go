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

// A node is a value as text: a head, and for a composite its parts and a tail.
type node struct {
	head, tail span
	parts      []node
	width      int  // of it all on one line
	filled     bool // its parts are a list's, and share lines
}

func (n node) after(spans ...span) node {
	prefix := join(spans...)
	n.head, n.width = join(prefix, n.head), n.width+prefix.width
	return n
}

func (n node) before(suffix span) node {
	n.tail, n.width = join(n.tail, suffix), n.width+suffix.width
	return n
}

func (n *node) flat(b *strings.Builder) {
	b.WriteString(n.head.text)
	for i := range n.parts {
		if i > 0 {
			b.WriteString(", ")
		}
		n.parts[i].flat(b)
	}
	b.WriteString(n.tail.text)
}

// fold writes a node on one line if it fits, and otherwise each of its parts on their own.
func (n *node) fold(b *strings.Builder, indent, width int) {
	if len(n.parts) == 0 || indent+n.width <= width {
		n.flat(b)
		return
	}
	b.WriteString(n.head.text)
	margin, column := "\n"+strings.Repeat(" ", indent), width
	for i := range n.parts {
		part := &n.parts[i]
		if n.filled && column+part.width+2 <= width {
			b.WriteString(" ")
		} else {
			b.WriteString(margin + "  ")
			column = indent + 1
		}
		part.fold(b, indent+2, width-1)
		b.WriteString(",")
		column += part.width + 2
	}
	b.WriteString(margin + n.tail.text)
}

// A painter makes the nodes of one snapshot, and gathers why values are missing.
type painter struct {
	Style
	reasons []string
}

func (p *painter) leaf(hue Hue, text string) node {
	s := p.span(hue, text)
	return node{head: s, width: s.width}
}

const maxReasons = 8

// missing names a value's code in place. Its reason is said once, under the snapshot.
func (p *painter) missing(why *probes.Note) span {
	label := "<" + strings.ReplaceAll(string(why.Code), "_", " ") + ">"
	p.explain(label + " " + why.Reason)
	return p.span(Yellow, label)
}

func (p *painter) explain(reason string) {
	if len(p.reasons) < maxReasons && !slices.Contains(p.reasons, reason) {
		p.reasons = append(p.reasons, reason)
	}
}

func (p *painter) value(v *probes.Value) node {
	n := p.content(v)
	if fields := unsaid(v); fields != nil {
		n = p.composite(fields, "{", "}").after(n.head, n.tail, p.span(Plain, " "))
	}
	if v.Unavailable == nil || v.Display != "" && v.Unavailable.Code == probes.DepthLimit {
		return n
	}
	if n.width > 0 {
		n = n.before(p.span(Plain, " "))
	}
	return n.before(p.missing(v.Unavailable))
}

func (p *painter) content(v *probes.Value) node {
	switch {
	case v.Nil:
		return p.leaf(Magenta, "nil")
	case v.Cycle:
		return p.leaf(Dim, "<cycle to "+v.Address+">")
	case v.Kind == "interface" && len(v.Children) == 1:
		held := p.value(&v.Children[0])
		if v.Display != "" && v.Display != v.Children[0].Display || v.Type == "error" && v.Display != "" {
			held = p.leaf(Red, strconv.Quote(v.Display))
		} else if v.Display != "" {
			held = p.content(&v.Children[0])
		}
		return held.after(p.span(Dim, "("+v.Children[0].Type+") "))
	case wrapsText(v):
		return p.content(&v.Children[0])
	case v.Base64 != "":
		raw, _ := base64.StdEncoding.DecodeString(v.Base64) // the agent's own
		return p.text(v, string(raw))
	case v.Value != nil && (v.Kind == "string" || v.Kind == "slice" || v.Kind == "array"):
		return p.text(v, *v.Value)
	case v.Display != "" && v.Value != nil && v.Display != *v.Value && v.Type != "time.Duration":
		return p.leaf(Magenta, v.Display).before(p.span(Dim, " ("+*v.Value+")"))
	case v.Display != "" || v.Value != nil:
		return p.leaf(Magenta, cmp.Or(v.Display, *cmp.Or(v.Value, new(""))))
	case v.Kind == "ptr" && len(v.Children) == 1:
		return p.value(&v.Children[0]).after(p.span(Plain, "&"))
	case v.Kind == "chan" && v.Len != nil && v.Cap != nil:
		return p.leaf(Plain, channel(v))
	case v.Unavailable != nil && len(v.Children) == 0 && v.Len != nil:
		return p.leaf(Dim, fmt.Sprintf("len %d", *v.Len))
	case v.Unavailable != nil && len(v.Children) == 0:
		return node{}
	case v.Kind == "slice" || v.Kind == "array":
		return p.composite(v, "[", "]")
	case v.Kind == "struct" || v.Kind == "map" || len(v.Children) > 0:
		return p.composite(v, "{", "}")
	}
	return p.leaf(Magenta, v.Address)
}

// unsaid returns a struct of those fields of an error that its text leaves out, or nil.
func unsaid(err *probes.Value) *probes.Value {
	target := err
	for (target.Kind == "interface" || target.Kind == "ptr") && len(target.Children) == 1 {
		target = &target.Children[0]
	}
	ofRuntime := strings.HasPrefix(target.Type, "runtime.") // whose fields are codes for its text
	if err.Display == "" || target.Display != "" || target.Kind != "struct" || target.Synthetic || ofRuntime {
		return nil
	}
	fields := slices.DeleteFunc(slices.Clone(target.Children), func(f probes.Value) bool {
		if isZero(&f) || isMissing(&f) || f.Type == "error" || f.Type == "[]error" {
			return true
		}
		p := phraseOf(&f, false)
		return p.escape != nil && strings.Contains(err.Display, p.text)
	})
	if len(fields) == 0 {
		return nil
	}
	return &probes.Value{Kind: "struct", Children: fields}
}

// wrapsText reports whether a struct displays as its one string, as a valid sql.NullString does.
// That is shown in quotes, or "NULL" would pass for none.
func wrapsText(v *probes.Value) bool {
	if v.Kind != "struct" || len(v.Children) == 0 {
		return false
	}
	text, rest := &v.Children[0], v.Children[1:]
	isValid := len(rest) == 1 && rest[0].Name == "Valid" && !isZero(&rest[0])
	isAlone := len(rest) == 0 && text.Name == "Value" && v.Display != ""
	return text.Kind == "string" && text.Value != nil && *text.Value == v.Display && (isValid || isAlone)
}

func channel(v *probes.Value) string {
	text := fmt.Sprintf("chan holding %d of %d", *v.Len, *v.Cap)
	if v.Closed != nil && *v.Closed {
		text += ", closed"
	}
	return text
}

func (p *painter) text(v *probes.Value, text string) node {
	n := p.leaf(Green, strconv.Quote(text))
	if v.Truncated && v.Len != nil {
		n = n.before(p.span(Dim, fmt.Sprintf("… (%d bytes)", *v.Len)))
	}
	return n
}

func (p *painter) composite(v *probes.Value, opening, closing string) node {
	n := p.leaf(Plain, opening).before(p.span(Plain, closing))
	n.filled = opening == "["
	add := func(part node) {
		n.width += part.width + 2*min(len(n.parts), 1)
		n.filled = n.filled && len(part.parts) == 0
		n.parts = append(n.parts, part)
	}
	for i := range v.Children {
		child := &v.Children[i]
		part := p.value(child)
		if child.Key != nil {
			var b strings.Builder
			key := p.value(child.Key)
			key.flat(&b)
			part = part.after(span{b.String(), key.width}, p.span(Plain, ": "))
		} else if v.Kind == "struct" {
			part = part.after(p.span(Plain, child.Name+": "))
		}
		add(part)
	}
	if v.Truncated && v.Len != nil {
		add(p.leaf(Dim, fmt.Sprintf("… %d more", *v.Len-int64(len(v.Children)))))
	} else if v.Truncated {
		add(p.leaf(Dim, "… more"))
	}
	return n
}
