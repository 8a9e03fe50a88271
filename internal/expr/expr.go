// Package expr parses a probe's expressions and its log template. It checks
// syntax and size; types are the planner's, which has the binary.
package expr

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/borescope/borescope/internal/duration"
)

// Limits on what is parsed.
const (
	MaxBytes = 4096 // of an expression or a template
	MaxDepth = 64   // of an expression's syntax tree
	MaxCount = 32   // of watches, and of the expressions in a template
)

// Error is a mistake in an expression.
type Error struct {
	Field   string // the part of the probe, such as "when" or "watch[1]"
	Column  int    // in characters, from 1
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s, column %d: %s", e.Field, e.Column, e.Message) }

// Expr is a parsed expression.
type Expr struct {
	Root ast.Expr

	field, source string // the whole field, of which a template's expression is a part
	start         int    // of the expression in source
}

// Parse parses one Go expression. field names it in errors.
func Parse(field, text string) (*Expr, error) { return parseAt(field, text, 0, len(text)) }

func parseAt(field, source string, start, end int) (*Expr, error) {
	e := &Expr{field: field, source: source, start: start}
	if len(source) > MaxBytes {
		return nil, e.errorAt(0, fmt.Sprintf("it has %d bytes, and the limit is %d", len(source), MaxBytes))
	}
	text := source[start:end]
	if strings.TrimSpace(text) == "" {
		return nil, e.errorAt(0, "the expression is empty")
	}
	var err error
	hidden, paths := hidePaths(text)
	e.Root, err = parser.ParseExprFrom(token.NewFileSet(), "", hidden, parser.SkipObjectResolution)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		at := min(list[0].Pos.Offset, len(text))
		return nil, e.errorAt(at, explain(list[0].Msg, text, at))
	}
	if err != nil {
		return nil, e.errorAt(0, err.Error())
	}
	restorePaths(e.Root, paths)
	ast.PreorderStack(e.Root, nil, func(n ast.Node, above []ast.Node) bool {
		if len(above) >= MaxDepth && err == nil {
			err = e.Errorf(n, "it nests more than %d deep", MaxDepth)
		}
		return err == nil
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

var withUnits = regexp.MustCompile(`(?:^|[^\w.])((?:[\d.]+\s*\pL+\s*)+)`)

// durationAt returns, in Go, the duration such as 5ms that an offset of text is within, if there is one.
func durationAt(text string, at int) string {
	for _, m := range withUnits.FindAllStringSubmatchIndex(text, -1) {
		if d, err := duration.Parse(text[m[2]:m[3]]); err == nil && m[2] < at && at < m[3] {
			names := []string{"Hour", "Minute", "Second", "Millisecond", "Microsecond", "Nanosecond"}
			for i, unit := range []time.Duration{time.Hour, time.Minute, time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
				if d%unit == 0 {
					return fmt.Sprintf("%d*time.%s", d/unit, names[i])
				}
			}
		}
	}
	return ""
}

// explain rewords the parser's message for the slips that people make when
// they come from SQL, a shell or a word processor.
func explain(message, text string, at int) string {
	rest, product := text[at:], durationAt(text, at)
	word, _, _ := strings.Cut(strings.ToLower(rest), " ")
	switch {
	case strings.HasPrefix(rest, "="):
		return "use == to compare"
	case strings.HasPrefix(rest, "'"):
		return "a string takes double quotes"
	case strings.HasPrefix(rest, "\u00a0"):
		return "this is a no-break space, as web pages and chat put in; type a plain one"
	case product != "":
		return "a duration is a product in Go; write " + product
	case word == "and":
		return "use && for and"
	case word == "or":
		return "use || for or"
	}
	return strings.Replace(message, "'EOF'", "the end", 1)
}

// Text returns the source of a node of the expression.
func (e *Expr) Text(n ast.Node) string {
	return e.source[e.start+int(n.Pos())-1 : e.start+int(n.End())-1]
}

func (e *Expr) String() string { return e.Text(e.Root) }

// Errorf returns a mistake at a node of the expression.
func (e *Expr) Errorf(n ast.Node, format string, args ...any) *Error {
	return e.errorAt(int(n.Pos())-1, fmt.Sprintf(format, args...))
}

func (e *Expr) errorAt(offset int, message string) *Error {
	return &Error{e.field, utf8.RuneCountInString(e.source[:e.start+offset]) + 1, message}
}
