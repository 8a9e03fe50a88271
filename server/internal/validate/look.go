package validate

import (
	"regexp"
	"strings"

	"github.com/borescope/borescope/internal/expr"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/problem"
)

// TidyEval is Tidy for a look at expressions.
func TidyEval(req *probes.EvalRequest) error {
	if err := tidyLook(&req.Target, req.Limits); err != nil {
		return err
	}
	if _, refusal := expr.ParseList("expressions", req.Expressions); refusal != nil {
		return refusal
	}
	return nil
}

// TidyGoroutines is Tidy for a look at goroutines.
func TidyGoroutines(req *probes.GoroutinesRequest) error {
	if err := tidyLook(&req.Target, req.Limits); err != nil {
		return err
	}
	req.FunctionPattern = strings.TrimSpace(req.FunctionPattern)
	if len(req.FunctionPattern) > maxPlace {
		return problem.Invalid("function_pattern", "function_pattern is over the limit of %d bytes", maxPlace)
	}
	if _, err := regexp.Compile(req.FunctionPattern); err != nil {
		return problem.Invalid("function_pattern", "function_pattern is not an RE2 pattern: %v", err)
	}
	if req.Examples < 0 || req.Examples > probes.MaxExamples {
		return problem.Invalid("examples", "examples is %d; it must be from 0 to %d", req.Examples, probes.MaxExamples)
	}
	return nil
}

func tidyLook(target *probes.Target, limits probes.Limits) error {
	if err := TidyTarget(target); err != nil {
		return err
	}
	return checkLimits(&probes.Spec{Limits: limits})
}
