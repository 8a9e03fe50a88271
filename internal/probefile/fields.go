package probefile

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/borescope/borescope/internal/near"
	"github.com/borescope/borescope/probes"
)

// A value is read as the type that its field has in probes.Spec, not as YAML
// would guess: "5" is a number as a rate, and 007 is text as a host.
//
// The YAML libraries' own decoding into a struct refuses keys in capitals, which
// the manual allows. Worse, it silently reads line 010 as 8, the condition
// `! ok` as `ok`, and the template `order #{id}` as `order`.

func target(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

func isNull(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" && n.Anchor == ""
}

func fieldName(typed string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(typed)), "-", "_")
}

func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field.Type
		}
	}
	return fields
}

// served are the fields of a probe as the server shows it, so that a saved one can be applied.
var served = fieldsOf(reflect.TypeFor[probes.Probe]())

func mistake(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", n.Line, fmt.Sprintf(format, args...))
}

// object reads a struct or a map.
func (f *file) object(n *yaml.Node, t reflect.Type, path string) (map[string]any, error) {
	if n.Kind != yaml.MappingNode {
		return nil, mistake(n, "%s must be fields, each written as NAME: VALUE", cmp.Or(path, "a probe"))
	}
	if len(n.Content) > 2*maxFields {
		return nil, mistake(n, "%s has more than the limit of %d fields", cmp.Or(path, "a probe"), maxFields)
	}
	// The library resolves merges (<<), and refuses a key that repeats.
	var members map[string]yaml.Node
	if err := n.Decode(&members); err != nil {
		return nil, fmt.Errorf("%s", strings.TrimSpace(strings.TrimPrefix(err.Error(), "yaml: unmarshal errors:")))
	}
	fields := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		member := members[key]
		name, field, err := fieldOf(t, key, path)
		if _, twice := fields[name]; twice {
			err = fmt.Errorf("%s is given twice", name)
		}
		if err != nil {
			return nil, mistake(keyOf(n, key), "%v", err)
		}
		if field == nil || isNull(target(&member)) {
			continue
		}
		inner := strings.TrimPrefix(path+"."+name, ".")
		f.at[inner] = keyOf(n, key).Line
		if fields[name], err = f.value(&member, field, inner); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func keyOf(n *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(n.Content, 2) {
		if pair[0].Value == key {
			return pair[0]
		}
	}
	return n
}

// fieldOf returns no type for a field that is to be left out.
func fieldOf(t reflect.Type, key, path string) (string, reflect.Type, error) {
	if strings.Contains(key, ":\u00a0") || t.Kind() == reflect.Map && strings.Contains(key, "\u00a0") {
		return "", nil, fmt.Errorf("%.60q has a no-break space where YAML takes a plain one", key)
	}
	if t.Kind() == reflect.Map {
		return key, t.Elem(), nil
	}
	name, known := fieldName(key), fieldsOf(t)
	if known[name] != nil || path == "" && served[name] != nil {
		return name, known[name], nil
	}
	names := slices.Sorted(maps.Keys(known))
	hint := "its fields are " + strings.Join(names, ", ")
	if like := near.Names(name, slices.Values(names), 1); len(like) > 0 {
		hint = "did you mean " + like[0] + "?"
	}
	for _, outer := range names {
		if known[outer].Kind() == reflect.Struct && fieldsOf(known[outer])[name] != nil {
			hint = "it goes under " + outer
		}
	}
	return "", nil, fmt.Errorf("%.60q is not a field of %s; %s", key, cmp.Or(path, "a probe"), hint)
}

func (f *file) value(n *yaml.Node, t reflect.Type, path string) (any, error) {
	if f.values++; f.values > maxValues {
		return nil, fmt.Errorf("it holds more than the limit of %d values", maxValues)
	}
	switch n = target(n); t.Kind() {
	case reflect.Pointer:
		return f.value(n, t.Elem(), path)
	case reflect.Struct, reflect.Map:
		return f.object(n, t, path)
	case reflect.Slice:
		items, list := n.Content, []any{}
		if n.Kind != yaml.SequenceNode {
			items = []*yaml.Node{n}
		}
		for i, item := range items {
			f.at[fmt.Sprintf("%s[%d]", path, i)] = item.Line
			v, err := f.value(item, t.Elem(), path)
			if err != nil {
				return nil, err
			}
			list = append(list, v)
		}
		return list, nil
	case reflect.String:
		return f.text(n, path)
	case reflect.Bool:
		var b bool
		if (&yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToLower(strings.TrimSpace(n.Value))}).Decode(&b) != nil || n.Value == "" {
			return nil, mistake(n, "%s is %.40q; write true or false", path, n.Value)
		}
		return b, nil
	default:
		return number(n, t, path)
	}
}

var decimal = regexp.MustCompile(`^[+-]?(\d[\d_]*\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

// thousands is 1.000, which is a thousand in much of the world.
var thousands = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)

func number(n *yaml.Node, t reflect.Type, path string) (any, error) {
	text := strings.TrimSpace(n.Value)
	x, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	switch {
	case err != nil || !decimal.MatchString(text):
		return nil, mistake(n, "%s is %.40q; write a number in digits, such as 1000 or 0.5, with no commas or unit", path, n.Value)
	case t.Kind() == reflect.Float64:
		return x, nil
	case x != math.Trunc(x) || math.Abs(x) > 1<<53 || thousands.MatchString(text):
		return nil, mistake(n, "%s is %.40q; write a whole number, with no point", path, n.Value)
	}
	return int64(x), nil
}

// text refuses the expressions and templates of which YAML would silently take a part for its own.
func (f *file) text(n *yaml.Node, path string) (string, error) {
	var source string
	if n.Line <= len(f.lines) {
		const beyond = 200 // is enough of a comment, and all of a file may be on one line
		line := f.lines[n.Line-1]
		line = line[min(n.Column-1, len(line)):]
		source = string(line[:min(len(n.Value)+beyond, len(line))])
	}
	plain := n.Style&^yaml.TaggedStyle == 0
	switch {
	case n.Kind != yaml.ScalarNode:
		return "", mistake(n, "%s must be text; if it is, put it in single quotes", path)
	case strings.HasPrefix(source, "!") && !strings.HasPrefix(source, "!!str "), n.Value == "" && plain && n.Anchor != "":
		return "", mistake(n, "%s starts with %c, which is special in YAML; put it in single quotes", path, cmp.Or(source, "&")[0])
	case path == "file" && strings.ContainsFunc(strings.TrimSpace(n.Value), unicode.IsControl): // as "C:\temp\new.go" has
		return "", mistake(n, "file is %.60q, with a control character; %s", n.Value, backslashAdvice)
	case plain && path == "log" && cutShort.MatchString(strings.TrimPrefix(source, n.Value)):
		return "", mistake(n, "log has a #, which starts a comment in YAML; put it in single quotes")
	}
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		return strings.TrimRight(n.Value, "\n"), nil
	}
	return n.Value, nil
}

var cutShort = regexp.MustCompile(`^\s+#(?:[^\s#]|.*\{)`)
