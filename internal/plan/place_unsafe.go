package plan

import (
	"fmt"
	"path"
	"slices"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/probes"
)

const maxSuggestions = 8

// refuseUnsafe refuses a place in a function, and offers the lines that call it
// and those of its own that can be probed.
func (c *compiler) refuseUnsafe(why error, copies ...*gobin.Func) error {
	r := refuse(probes.UnsafeABI, "%v", why)
	if len(copies) == 0 {
		return r
	}
	offer := func(what string, places []gobin.Frame) {
		first := len(r.Suggestions)
		for _, at := range places {
			place := fmt.Sprintf("%s:%d", at.File, at.Line)
			if len(r.Suggestions) == maxSuggestions || slices.Contains(r.Suggestions, place) {
				continue
			}
			if sites, _ := c.locator.Line(at.File, at.Line, 1); len(sites) > 0 {
				if r.Suggestions = append(r.Suggestions, place); len(r.Suggestions) == first+1 {
					r.Detail += fmt.Sprintf("; you can probe %s, such as %s:%d", what, path.Base(at.File), at.Line)
				}
			}
		}
	}
	inLibrary := func(at gobin.Frame) bool { return !c.Binary.Owns(gobin.PackageOf(at.Function)) }
	offer("a line that calls it", slices.DeleteFunc(slices.Clone(c.Binary.Callers(copies[0])), inLibrary))
	if copies[0].Unsafe() == "" {
		var own []gobin.Frame
		insts, _ := c.Binary.Decode(copies[0]) // none with an error
		for _, in := range insts {
			frames := c.Binary.Frames(in.PC)
			own = append(own, frames[max(len(frames)-1, 0):]...)
		}
		offer("a line inside it", slices.Compact(own))
	}
	return r
}
