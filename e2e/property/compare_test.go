package property

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/probes"
)

// A value is what reflect said of one, inside the target.
type value struct {
	Name, Type, Kind string
	Text             []byte
	Address          string
	Nil              bool
	Len, Cap         *int64
	Key              *value
	Children         []*value
}

// A tally counts values by why they are unavailable, and those that are right under "right".
type tally map[probes.Code]int

// shapeOnly counts generic values whose dictionary was lost when the stack grew.
const shapeOnly = "shape_only"

// A comparer checks captured values, and accepts a gap only where it has a cause.
type comparer struct {
	limits probes.Limits
	tally  tally
	// Up to Go 1.21, an argument whose place is in doubt is withheld.
	old bool
}

func (c comparer) list(group string, got []probes.Value, want []*value) error {
	if len(got) != len(want) {
		return fmt.Errorf("%d %s, want %d: %s", len(got), group, len(want), direct.RenderAll(got))
	}
	for i := range want {
		if err := c.compare(got[i], want[i], 0); err != nil {
			return fmt.Errorf("%s[%d]%w", group, i, err)
		}
	}
	return nil
}

// compare checks a value that is behind a number of pointers.
func (c comparer) compare(got probes.Value, want *value, depth int) error {
	differs := func(what string, got, want any) error { return fmt.Errorf(": %s is %v, want %v", what, got, want) }
	switch {
	case depth == 0 && strings.Contains(got.Type, "go.shape."):
		c.tally[shapeOnly]++
		return nil
	case depth == 0 && got.Unavailable != nil && got.Unavailable.Code == probes.OptimizedOut && (c.old || strings.Contains(got.Unavailable.Reason, "stack grew")):
		c.tally[probes.OptimizedOut]++
		return nil
	case got.Type != want.Type:
		return differs("the type", got.Type, want.Type)
	case got.Kind != want.Kind:
		return differs("the kind", got.Kind, want.Kind)
	case got.Len != nil && *got.Len != orZero(want.Len):
		return differs("len", *got.Len, orZero(want.Len))
	case got.Cap != nil && *got.Cap != orZero(want.Cap):
		return differs("cap", *got.Cap, orZero(want.Cap))
	case got.Address != "" && got.Address != want.Address:
		return differs("the address", got.Address, want.Address)
	case got.Unavailable != nil:
		return c.excuse(got, depth)
	case got.Nil != want.Nil:
		return differs("nil", got.Nil, want.Nil)
	case got.Address != want.Address, got.Len == nil && want.Len != nil, got.Cap == nil && want.Cap != nil, got.Cycle:
		return fmt.Errorf(": %+v is not all of %+v", got, *want)
	}
	if err := c.text(got, want); err != nil {
		return err
	}
	c.tally["right"]++
	return c.children(got, want, depth)
}

func orZero(n *int64) int64 {
	if n == nil {
		return 0
	}
	return *n
}

func (c comparer) excuse(got probes.Value, depth int) error {
	code := got.Unavailable.Code
	c.tally[code]++
	floating := strings.HasPrefix(got.Kind, "float") || strings.HasPrefix(got.Kind, "complex")
	excused := code == probes.FloatRegister && floating && depth == 0 || code == probes.DepthLimit && depth == c.limits.Depth || code == probes.SizeLimit
	if !excused || got.Value != nil || got.Nil || len(got.Children) > 0 {
		return fmt.Errorf(": a %s behind %d pointers is %s: %s", got.Type, depth, code, got.Unavailable.Reason)
	}
	return nil
}

func (c comparer) text(got probes.Value, want *value) error {
	text, err := base64.StdEncoding.DecodeString(got.Base64)
	if got.Value != nil {
		text = []byte(*got.Value)
	}
	right := bytes.Equal(text, want.Text)
	if got.Truncated && len(want.Text) > 0 {
		if right = bytes.HasPrefix(want.Text, text) && len(text) < len(want.Text); len(text) <= c.limits.String-utf8.UTFMax {
			c.tally[probes.SizeLimit]++
		}
	}
	if err != nil || !right {
		return fmt.Errorf(": the %s is %q, want %q", got.Type, text, want.Text)
	}
	return nil
}

func (c comparer) children(got probes.Value, want *value, depth int) error {
	if n := len(got.Children); n > len(want.Children) || len(want.Children) > 0 && got.Truncated != (n < len(want.Children)) {
		return fmt.Errorf(": %d children, want %d", n, len(want.Children))
	}
	if got.Truncated && len(got.Children) < min(c.limits.Items, len(want.Children)) {
		c.tally[probes.SizeLimit]++
	}
	if want.Kind != "struct" && want.Kind != "array" {
		depth++
	}
	if want.Kind == "map" {
		return c.entries(got.Children, slices.Clone(want.Children), depth)
	}
	for i, child := range got.Children {
		if child.Name != want.Children[i].Name {
			return fmt.Errorf(": child %d is named %q, want %q", i, child.Name, want.Children[i].Name)
		}
		if err := c.compare(child, want.Children[i], depth); err != nil {
			return fmt.Errorf("/%d%s%w", i, child.Name, err)
		}
	}
	return nil
}

// entries finds each captured entry a real one of its own. A key that is NaN or
// cut short fits several, so this is a bipartite matching.
func (c comparer) entries(got []probes.Value, want []*value, depth int) error {
	trial := comparer{limits: c.limits, tally: tally{}, old: c.old}
	owners := map[int]int{}
	var why error
	var assign func(i int, tried map[int]bool) bool
	assign = func(i int, tried map[int]bool) bool {
		for j, w := range want {
			if tried[j] || trial.compare(*got[i].Key, w.Key, depth) != nil {
				continue
			}
			if why = trial.compare(got[i], w, depth); why != nil {
				continue
			}
			tried[j] = true
			if owner, taken := owners[j]; !taken || assign(owner, tried) {
				owners[j] = i
				return true
			}
		}
		return false
	}
	for i, entry := range got {
		if why = nil; !assign(i, map[int]bool{}) {
			return fmt.Errorf(": the map has no entry %s:%s (%w)", direct.Render(*entry.Key), direct.Render(entry), why)
		}
	}
	for j, i := range owners {
		_ = c.compare(got[i], want[j], depth) // for the tally
	}
	return nil
}
