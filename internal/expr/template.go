package expr

import "strings"

// Template is a log message: Text[0], Exprs[0], Text[1], and so on.
type Template struct {
	Text  []string
	Exprs []*Expr
}

// ParseTemplate parses text with expressions in braces. {{ and }} stand for
// the braces themselves.
func ParseTemplate(field, source string) (*Template, error) {
	whole := &Expr{field: field, source: source}
	if len(source) > MaxBytes {
		_, err := Parse(field, source)
		return nil, err
	}
	t := &Template{}
	var text strings.Builder
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case strings.HasPrefix(source[i:], "{{"), strings.HasPrefix(source[i:], "}}"):
			text.WriteByte(c)
			i++
		case c == '}':
			return nil, whole.errorAt(i, "this } closes nothing; write }} for a brace")
		case c == '{':
			end := closingBrace(source, i)
			if end < 0 {
				return nil, whole.errorAt(i, "this { is not closed; write {{ for a brace")
			}
			e, err := parseAt(field, source, i+1, end)
			if err != nil {
				return nil, err
			}
			if len(t.Exprs) == MaxCount {
				return nil, e.Errorf(e.Root, "a template may have %d expressions", MaxCount)
			}
			t.Text, t.Exprs = append(t.Text, text.String()), append(t.Exprs, e)
			text.Reset()
			i = end
		default:
			text.WriteByte(c)
		}
	}
	t.Text = append(t.Text, text.String())
	return t, nil
}

// closingBrace finds the brace that closes the one at open, outside literals.
func closingBrace(s string, open int) int {
	var quote byte
	for i, depth := open, 0; i < len(s); i++ {
		switch c := s[i]; {
		case quote != 0 && quote != '`' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '{':
			depth++
		case c == '}':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}
