package record

import (
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/probes"
)

// What one frame hides must not be shown by the next under another name, nor in the text of a failure. See capture.TextFlow.

var (
	passedSecret = &probes.Note{Code: probes.Redacted, Reason: "a caller has passed it a secret"}
	toldSecret   = &probes.Note{Code: probes.Redacted, Reason: "the line that makes it puts a secret in its text"}
	holdsTold    = &probes.Note{Code: probes.Redacted, Reason: "a line that gives it its value puts a secret in an error"}
	mayTell      = &probes.Note{Code: probes.Redacted, Reason: "a line of this call puts a secret in an error or a panic"}
)

// StackCall is one call of a stack, with its variables decoded.
type StackCall struct {
	Function  string
	Layout    *capture.Block // nil if it has no variables
	Variables [][]probes.Value
}

// HidePassedSecrets redacts the variables that have text from a caller's secret, or an error that was made from a secret.
// The innermost call comes first. It returns that call's variables with such errors, and whether its line makes a failure so.
func HidePassedSecrets(stack []StackCall) (told []string, failureIsSecret bool) {
	var caller *capture.TextFlow
	var secretParams []int // the caller's
	for _, call := range slices.Backward(stack) {
		passed := passedTo(call.Function, caller, secretParams)
		caller, secretParams, told = nil, nil, nil
		if call.Layout == nil {
			continue
		}
		var names []string
		if caller = call.Layout.Text; caller == nil {
			names = secretArguments(call.Layout, passed)
		} else {
			for position, secret := range passed {
				if secret {
					secretParams = append(secretParams, min(position, caller.Params-1)) // the last may be variadic
				}
			}
			for name, from := range caller.Variables {
				if isSecret(capture.TextSource{Params: from}, secretParams) {
					names = append(names, name)
				}
			}
			for name, from := range caller.Errors {
				if isSecret(from, secretParams) {
					told = append(told, name)
				}
			}
		}
		for _, list := range call.Variables {
			for i, v := range list {
				if slices.Contains(names, v.Name) && (v.Unavailable == nil || v.Value != nil || v.Base64 != "" || v.Initial != nil) {
					list[i] = probes.Value{Name: v.Name, Type: v.Type, Kind: v.Kind, Unavailable: passedSecret}
				} else if slices.Contains(told, v.Name) {
					withholdHeld(&list[i])
				}
			}
		}
	}
	return told, caller != nil && isSecret(caller.Failure, secretParams)
}

// withholdHeld withholds what a value has of an error, but not that it is nil, or why it is missing.
func withholdHeld(v *probes.Value) {
	if v.Initial != nil {
		withholdHeld(v.Initial)
	}
	if v.Children != nil || v.Value != nil || v.Base64 != "" || v.Display != "" {
		withholdFailure(v, holdsTold)
	}
}

func isSecret(source capture.TextSource, secretParams []int) bool {
	return source.Secret || slices.ContainsFunc(source.Params, func(p int) bool { return slices.Contains(secretParams, p) })
}

// passedTo says of each argument that a line passes to a function whether it is secret.
// If none of its calls names the function, as with a func value, any may be the one.
func passedTo(function string, line *capture.TextFlow, secretParams []int) (secret []bool) {
	if line == nil {
		return nil
	}
	names := func(call capture.Passing) bool { return strings.HasSuffix(function, "."+call.Callee) }
	named := slices.ContainsFunc(line.Calls, names)
	for _, call := range line.Calls {
		if named && !names(call) {
			continue
		}
		for i, arg := range call.Args {
			if i == len(secret) {
				secret = append(secret, false)
			}
			secret[i] = secret[i] || isSecret(arg, secretParams)
		}
	}
	return secret
}

// secretArguments goes by positions alone, for a function whose source has not been read. Where those are in doubt, more is hidden.
func secretArguments(layout *capture.Block, passed []bool) (names []string) {
	if !slices.Contains(passed, true) {
		return nil
	}
	args := slices.DeleteFunc(slices.Clone(layout.Roots), func(root capture.Root) bool {
		return root.Group != capture.Args || root.Initial || root.Type == nil
	})
	receivers := len(args) - len(passed)
	for i, arg := range args {
		inDoubt := receivers < 0 || receivers > 1 || i == len(args)-1 && arg.Type.Kind == reflect.Slice
		if redact.HoldsText(arg.Type) && (inDoubt || i >= receivers && passed[i-receivers]) {
			names = append(names, arg.Name)
		}
	}
	return names
}

// hideSecretsOfStack applies that to a snapshot, which has frames if it has a dump. shown are the values of its watches and its log.
func hideSecretsOfStack(s *probes.Snapshot, layout *capture.Block, frames []frameRoots, shown ...[]probes.Value) {
	stack := make([]StackCall, max(len(frames), 1))
	for i, frame := range frames {
		stack[i] = StackCall{s.Stack[i].Function, frame.layout, [][]probes.Value{s.Stack[i].Variables}}
	}
	if stack[0].Variables = [][]probes.Value{s.Args, s.Locals}; stack[0].Layout == nil {
		stack[0].Layout = layout
	}
	told, failureIsSecret := HidePassedSecrets(stack)
	for _, list := range shown {
		for i, v := range list {
			if v.Kind != reflect.Bool.String() && slices.ContainsFunc(told, func(name string) bool { return mentions(v.Name, name) }) {
				withholdHeld(&list[i])
			}
		}
	}
	// An error that comes from a library is born on a later line than the call, where a variable has it.
	if !failureIsSecret && told == nil {
		return
	}
	for name, failure := range map[string]*probes.Value{"error": s.Error, "panic": s.Panic} {
		if failure == nil || isRuntimeError(failure) {
			continue
		}
		withholdFailure(failure, toldSecret)
		for _, call := range stack { // the caller of an inlined function may have it already
			hideFailuresAmong(call.Variables...)
		}
		for _, list := range shown {
			for i := range list {
				if strings.Contains(list[i].Name, name) && list[i].Kind != reflect.Bool.String() {
					withholdFailure(&list[i], toldSecret)
				}
			}
		}
	}
}

// mentions reports whether an expression has a name in it, as a whole word.
func mentions(expression, name string) bool {
	parts := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return slices.Contains(strings.FieldsFunc(expression, parts), name)
}

// isRuntimeError reports whether an interface holds one that the runtime has worded.
func isRuntimeError(v *probes.Value) bool {
	return len(v.Children) == 1 && strings.HasPrefix(strings.TrimPrefix(v.Children[0].Type, "*"), "runtime.")
}

// withholdFailure keeps only what tells that there was one, and of which type.
func withholdFailure(v *probes.Value, why *probes.Note) {
	kept := probes.Value{Name: v.Name, Type: v.Type, Kind: v.Kind, Key: v.Key, IsError: v.IsError, Unavailable: why}
	if v.Kind == reflect.Interface.String() && len(v.Children) == 1 {
		kept.Unavailable = nil
		kept.Children = []probes.Value{{Type: v.Children[0].Type, Kind: v.Children[0].Kind, Unavailable: why}}
	}
	*v = kept
}

// hideFailures is for a call in which some failure may have a secret. Any other may wrap that one, or have recovered it.
func hideFailures(s *probes.Snapshot, logged []probes.Value) {
	hideFailuresAmong(s.Results, s.Watches, logged)
	hidePanic(s.Panic)
	hideFailuresInSteps(s.Steps)
}

func hidePanic(v *probes.Value) {
	if v != nil && !isRuntimeError(v) {
		withholdFailure(v, mayTell)
	}
}

func hideFailuresInSteps(steps []probes.Step) {
	for _, s := range steps {
		if hideFailuresAmong(s.Changed); s.Call != nil {
			hideFailuresAmong(s.Call.Args, s.Call.Results)
			hidePanic(s.Call.Panic)
			hideFailuresInSteps(s.Call.Steps)
		}
	}
}

func hideFailuresAmong(lists ...[]probes.Value) {
	for _, list := range lists {
		for i := range list {
			v := &list[i]
			mayFail := v.Type == "error" || v.Type == "interface {}" || v.IsError || strings.HasSuffix(v.Type, "Error")
			if mayFail && (v.Children != nil || v.Value != nil || v.Display != "") {
				withholdFailure(v, mayTell)
			} else {
				hideFailuresAmong(v.Children)
			}
		}
	}
}
