package catalog

import (
	"path"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/goname"
)

// PackageFiles returns those of Files that are the Go files of the package with
// an import path. A file with no code, only declarations, is in no build.
func (c *Catalog) PackageFiles(pkg string) []string {
	for i := range c.rows {
		r := &c.rows[i]
		if strings.TrimSuffix(goname.Unescape(c.texts[r.pkg]), ".") != pkg || r.flags&wrapper != 0 {
			continue
		}
		// A closure is named after the function that it was inlined into, which may be of another package.
		isMethod := strings.HasPrefix(c.rest(r), "(*")
		dots := strings.Count(c.rest(r), ".")
		file := c.texts[r.file]
		if dots > 1 || dots == 1 && !isMethod && strings.ContainsAny(c.rest(r), "0123456789") || path.Ext(file) != ".go" {
			continue
		}
		return slices.DeleteFunc(slices.Clone(c.Files), func(other string) bool {
			return path.Dir(other) != path.Dir(file) || path.Ext(other) != ".go"
		})
	}
	return nil
}
