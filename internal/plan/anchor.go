package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/probes"
)

// An anchor stands in for the source around a line, which a binary does not
// have. It errs towards seeing a change. Stores keep it, so its fields stay.
type anchor struct {
	Function string `json:"function"`
	Start    int    `json:"start"`
	// Calls is a digest of what each of the function's lines calls, which no
	// compiler changes. Code is one of the lines that have code and of this
	// line's operations, and compares only between builds by one Compiler.
	Calls    string `json:"calls"`
	Code     string `json:"code"`
	Compiler string `json:"compiler"`
}

func (c *compiler) anchor(p point, file string, line int) string {
	bin, name := c.Binary, gobin.BaseName(p.Function)
	a := anchor{Function: name, Compiler: bin.GoVersion + " " + bin.Arch}
	if p.Function == p.Func.Name {
		a.Start = p.Func.Line
	}
	for _, s := range bin.Info.Settings {
		if slices.Contains([]string{"-gcflags", "-race", "-buildmode", "GOAMD64", "GOARM64", "GOEXPERIMENT"}, s.Key) {
			a.Compiler += " " + s.Key + "=" + s.Value
		}
	}
	calls, code := map[string]bool{}, map[string]bool{}
	insts, _ := bin.Decode(p.Func) // it has a site, so it decodes
	for _, in := range insts {
		frames := bin.Frames(in.PC)
		i := slices.IndexFunc(frames, func(f gobin.Frame) bool { return gobin.BaseName(f.Function) == name && f.File == file })
		if i < 0 {
			continue
		}
		at, callee := frames[i].Line, ""
		if i > 0 {
			callee = frames[i-1].Function
		} else if target := bin.FuncAt(in.Target); in.Flow == arch.Call && target != nil {
			callee = target.Name
		}
		if callee != "" && !strings.HasPrefix(callee, "runtime.") && !strings.HasPrefix(callee, "internal/") {
			calls[fmt.Sprint(at, " ", gobin.BaseName(callee))] = true
		}
		code[fmt.Sprint(at)] = true
		if at == line && i == 0 {
			code[bin.CPU.Operation(&in)] = true
		}
	}
	a.Calls, a.Code = digest(calls), digest(code)
	text, _ := json.Marshal(a) // plain strings and numbers
	return string(text)
}

func digest(set map[string]bool) string {
	sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(maps.Keys(set)), "\n")))
	return fmt.Sprintf("%x", sum[:8])
}

// changed compares the anchor that a probe was accepted with to this build's,
// which is empty if the line has no code.
func changed(accepted, current, file string, line int) error {
	var was, is anchor
	if err := json.Unmarshal([]byte(accepted), &was); err != nil {
		return fmt.Errorf("read the probe's anchor: %w", err)
	}
	_ = json.Unmarshal([]byte(current), &is) // ours, or empty
	var what string
	switch place := fmt.Sprintf("%s:%d", path.Base(file), line); {
	case is.Function == "":
		what = fmt.Sprintf("%s has moved or changed, and %s has no code", was.Function, place)
	case is.Function != was.Function:
		what = fmt.Sprintf("%s has moved, and %s is in %s", was.Function, place, is.Function)
	case is.Start != was.Start && is.Start != 0 && was.Start != 0:
		what = fmt.Sprintf("%s has moved from line %d to line %d", was.Function, was.Start, is.Start)
	case is.Calls != was.Calls || is.Compiler == was.Compiler && is.Code != was.Code:
		what = fmt.Sprintf("%s has changed, so %s may be other code", was.Function, place)
	default:
		return nil
	}
	return refuse(probes.Changed, "in this build %s; put a new probe on the line that you mean", what)
}
