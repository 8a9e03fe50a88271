package record

import (
	"encoding/base64"
	"fmt"
	"math/bits"
	"reflect"
	"strconv"
	"strings"

	"github.com/borescope/borescope/internal/goruntime"
	"github.com/borescope/borescope/probes"
)

// display says how a Go programmer would print a value, where that is not how
// its fields read.
func (t *tree) display(v *probes.Value, o object, known *goruntime.Known, depth int) {
	if v.Unavailable != nil && v.Unavailable.Code != probes.DepthLimit || v.Nil {
		return
	}
	switch k := o.t.Kind; {
	case known.Display != nil:
		c := t.cursor(o, depth)
		if text := known.Display(c); c.OK() {
			v.Display = text
		}
	case k == reflect.Interface || known.Error != nil || len(t.above) == 1 && isError(o.t):
		t.displayError(v, o)
	case known.Transparent:
		v.Display = transparent(v)
	case k == reflect.Slice && goruntime.IsBytes(o.t) && v.Unavailable == nil:
		v.Display = showBytes(v)
	case k >= reflect.Int && k <= reflect.Uintptr && o.t.Path != k.String():
		v.Display = t.constantName(o)
	}
	if v.Display == "" && o.t.Kind == reflect.Interface && len(v.Children) == 1 {
		v.Display = v.Children[0].Display
	}
	v.Display = t.schema.Redact.Text(v.Display)
}

// transparent returns the display of a value that stands for its only child, or for a text.
func transparent(v *probes.Value) string {
	switch {
	case len(v.Children) == 1 && v.Len == nil:
		return brief(v.Children[0])
	case v.Value != nil:
		return brief(probes.Value{Value: v.Value, Truncated: v.Truncated})
	}
	return ""
}

// displayError shows the text of the error that o is or holds, if that can be worked out, and the chain below it.
func (t *tree) displayError(v *probes.Value, o object) {
	c := t.cursor(o, 0)
	c.ErrorText()
	chain := *c.chain
	if len(chain) == 0 || len(v.Children) == 1 && v.Children[0].Nil { // a text would hide the nil pointer
		return
	}
	for i := range chain {
		chain[i].Display = t.schema.Redact.Text(chain[i].Display)
	}
	v.Display = chain[0].Display
	if (o.t.Kind == reflect.Interface || len(t.above) == 1) && len(chain) > 1 {
		v.Chain = chain[1:]
	}
}

func showBytes(v *probes.Value) string {
	var text string
	if v.Value != nil {
		text = strconv.Quote(*v.Value)
	} else {
		b, _ := base64.StdEncoding.DecodeString(v.Base64) // our own
		text = fmt.Sprintf("% x", b)
	}
	if v.Truncated {
		text += "…"
	}
	return text
}

// constantName names a value after its type's constants: one that equals it,
// or, if they are all single bits, those that make it up.
func (t *tree) constantName(o object) string {
	n, _ := t.integer(o) // it has a value
	constants := t.schema.Binary.Constants(o.t)
	flags, rest, all, single := []string{}, n, uint64(0), true
	for _, k := range constants {
		if k.Value == n {
			return k.Name
		}
		all |= uint64(k.Value)
		if single = single && bits.OnesCount64(uint64(k.Value)) <= 1; k.Value&rest != 0 {
			flags, rest = append(flags, k.Name), rest&^k.Value
		}
	}
	// Flags have neighbouring bits. Constants 0, 1 and 2 have too, and are no flags.
	if !single || rest != 0 || all&(all>>1) == 0 || all < 4 {
		return ""
	}
	return strings.Join(flags, "|")
}
