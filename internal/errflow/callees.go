package errflow

import (
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/arch"
	"github.com/borescope/borescope/internal/gobin"
)

// callee is what a function's name and signature say about errors.
type callee struct {
	result    *gobin.Param // the last, if it is an error
	params    []*gobin.Param
	own       bool
	takesFunc bool
	// constructs says that it makes an error, rather than that it may fail.
	constructs bool
	// formats marks the user's own errorf. Only its callers show whether it wraps, so it counts as a library's constructor.
	formats bool
	// takesOver marks one like writeError(w, err), which has no result and so does not just compare.
	takesOver bool
}

func (a *Analyser) callee(fn *gobin.Func) *callee {
	if known, ok := a.callees.Load(fn); ok {
		return known.(*callee)
	}
	c := &callee{own: !fn.Wrapper && a.own(fn.Name)}
	if !strings.HasPrefix(fn.Name, "runtime.") {
		if sig, err := a.bin.Signature(fn); err == nil {
			for i := range sig.Params {
				c.takesFunc = c.takesFunc || sig.Params[i].Type.Kind == reflect.Func
				if sig.Params[i].Type.Path == a.errorType.Path {
					c.params = append(c.params, &sig.Params[i])
				}
			}
			c.result = a.errorResult(sig)
			c.takesOver = c.own && len(c.params) == 1 && len(sig.Results) == 0
			c.formats = c.own && c.result != nil && len(c.params) == 0 && a.onlyFormats(fn, sig)
		}
	}
	c.own = c.own && !c.formats
	c.constructs = c.formats || !c.own && isConstructor(fn.Name)
	a.callees.Store(fn, c)
	return c
}

func (a *Analyser) errorResult(sig *gobin.Signature) *gobin.Param {
	if last := len(sig.Results) - 1; last >= 0 && sig.Results[last].Type.Path == a.errorType.Path {
		return &sig.Results[last]
	}
	return nil
}

var formatterName = regexp.MustCompile(`(?i)(err|fail|fault)[^.]*$`)

// onlyFormats reports whether a function is named for errors, takes a ...any, and calls nothing that can fail.
func (a *Analyser) onlyFormats(fn *gobin.Func, sig *gobin.Signature) bool {
	if len(sig.Params) == 0 || sig.Params[len(sig.Params)-1].Type.Path != "[]interface {}" || !formatterName.MatchString(fn.Name) {
		return false
	}
	body, err := a.bin.Body(fn)
	if err != nil {
		return false
	}
	for i, called := range body.Callees {
		switch {
		case called == nil && body.Insts[i].Flow == arch.Call:
			return false
		case called == nil || isConstructor(called.Name):
		default:
			if theirs, err := a.bin.Signature(called); err == nil && a.errorResult(theirs) != nil && called != fn {
				return false
			}
		}
	}
	return true
}

// isConstructor reports whether a library's function is one that makes an error
// rather than one that may fail, such as fmt.Errorf, errors.Wrap or status.Error.
func isConstructor(symbol string) bool {
	pkg, name, _ := strings.Cut(path.Base(gobin.BaseName(symbol)), ".")
	if strings.HasSuffix(pkg, "errors") {
		return !strings.Contains(name, ".") && name != "Unwrap" && name != "Cause"
	}
	return slices.Contains([]string{"Errorf", "errorf", "Error", "NewError"}, name)
}
