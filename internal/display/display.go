// Package display turns a user's templates into entries of the table of known
// types. A template is a log's, over the fields of one struct:
//
//	shop.Money: '{Cents} {Currency}'
package display

import (
	"fmt"
	"go/ast"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/borescope/borescope/internal/expr"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
)

// MaxTypes bounds the templates, since each is looked for in a build whenever a probe is planned.
const MaxTypes = 256

var typeName = regexp.MustCompile(`^[^\s*\[\]]+\.[\pL_][\pL\d_]*$`)

// Entries returns one for each template, by the name of its type.
func Entries(templates map[string]string) ([]*goruntime.Known, error) {
	if len(templates) > MaxTypes {
		return nil, fmt.Errorf("there are templates for %d types, and the limit is %d", len(templates), MaxTypes)
	}
	var entries []*goruntime.Known
	for _, given := range slices.Sorted(maps.Keys(templates)) {
		name := strings.TrimPrefix(strings.TrimSpace(given), "*")
		if !typeName.MatchString(name) {
			return nil, fmt.Errorf("%q is not a type with its package, such as shop.Money or example.com/shop.Money", given)
		}
		t, err := parse(name, templates[given])
		if err != nil {
			return nil, err
		}
		entries = append(entries, &goruntime.Known{Name: name, Display: t.display, Copy: t.copy})
	}
	return entries, nil
}

// A template is text[0], fields[0], text[1], and so on.
type template struct {
	text   []string
	fields []field
}

// A field is a path of them, which may go through pointers, or the length of what that leads to.
type field struct {
	path   []string
	length bool
}

func parse(name, source string) (t template, _ error) {
	if strings.TrimSpace(source) == "" {
		return t, fmt.Errorf("%s has no template", name)
	}
	parsed, err := expr.ParseTemplate(name, source)
	if err != nil {
		return t, err
	}
	t.text = parsed.Text
	for _, e := range parsed.Exprs {
		var f field
		n := e.Root
		if call, ok := n.(*ast.CallExpr); ok && e.Text(call.Fun) == "len" && len(call.Args) == 1 {
			n, f.length = call.Args[0], true
		}
		if f.path = pathOf(n); f.path == nil {
			return t, e.Errorf(n, "a display has only fields and their lengths, as in {Owner.Name} or {len(Items)}")
		}
		t.fields = append(t.fields, f)
	}
	return t, nil
}

func pathOf(n ast.Expr) []string {
	switch n := n.(type) {
	case *ast.Ident:
		return []string{n.Name}
	case *ast.SelectorExpr:
		if path := pathOf(n.X); path != nil {
			return append(path, n.Sel.Name)
		}
	}
	return nil
}

// resolve returns a path from a t with the embedded structs in it that a template may leave out. If a
// field is missing it says so, for the display to have in its place, since an agent serves many builds.
func resolve(t *gobin.Type, path []string) (full []string, mistake string) {
	for _, name := range path {
		if f, own := goruntime.FieldNamed(t, name); own { // which spares most values the search below
			full, t = append(full, name), f.Type
			continue
		}
		fields := goruntime.Selectable(t)
		i := slices.IndexFunc(fields, func(path []gobin.Field) bool { return path[len(path)-1].Name == name })
		if i < 0 {
			return nil, fmt.Sprintf("<%s has no field %s>", t.Name, name)
		}
		for _, f := range fields[i] {
			full, t = append(full, f.Name), f.Type
		}
	}
	return full, ""
}

// follows reports whether a value is a pointer that is followed for the rest of a path.
// At its end, one to a struct takes depth as usual, since it may lead on for ever.
func follows(t *gobin.Type, rest []string) bool {
	if t == nil || t.Kind != reflect.Pointer {
		return false
	}
	return len(rest) > 0 || t.Elem().Kind != reflect.Struct && t.Elem().Kind != reflect.Pointer
}

// copy copies what is behind the pointers on the way to the fields, at any depth.
func (t template) copy(c goruntime.Copier) {
	var paths [][]string
	for _, f := range t.fields {
		if path, mistake := resolve(c.Type(), f.path); mistake == "" {
			paths = append(paths, path)
		}
	}
	copyPaths(c, paths)
}

// copyPaths follows each pointer once, for all the paths through it.
func copyPaths(c goruntime.Copier, paths [][]string) {
	onward := map[string][][]string{}
	for _, path := range paths {
		if len(path) == 0 {
			c.Show()
		} else {
			onward[path[0]] = append(onward[path[0]], path[1:])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(onward)) {
		next, rests := c.Field(name), onward[name]
		if slices.ContainsFunc(rests, func(rest []string) bool { return follows(next.Type(), rest) }) {
			next.Follow(func(target goruntime.Copier) { copyPaths(target, rests) })
		} else {
			copyPaths(next, rests)
		}
	}
}

func (t template) display(c goruntime.Cursor) string {
	var text strings.Builder
	for i, f := range t.fields {
		text.WriteString(t.text[i] + f.read(c))
	}
	return text.String() + t.text[len(t.fields)]
}

func (f field) read(c goruntime.Cursor) string {
	path, mistake := resolve(c.Type(), f.path)
	if mistake != "" {
		return mistake
	}
	for i, name := range path {
		if c = c.Field(name); follows(c.Type(), path[i+1:]) {
			if c.IsNil() {
				return "nil"
			}
			c = c.Target()
		}
	}
	if f.length {
		return strconv.FormatInt(c.Len(), 10)
	}
	return c.Brief()
}
