// Package goname takes apart the names that Go's linker gives to functions, such as
//
//	gopkg.in/yaml%2ev3.(*Decoder).Decode
//
// The linker escapes the dots in the last element of an import path, so the first dot after the last
// slash ends the path. A type argument may hold slashes too, so names must come without those.
package goname

import "strings"

// Qualifier returns how a name starts: its import path, still escaped, and the dot. A name with no such
// dot, as one from C or assembly, is cut after its last slash. Stored catalogs are sorted by this cut.
func Qualifier(name string) string {
	slash := strings.LastIndexByte(name, '/') + 1
	return name[:slash+strings.IndexByte(name[slash:], '.')+1]
}

// Split returns a name's import path, unescaped, and what follows its dot. The path is "" if there is none.
func Split(name string) (pkg, rest string) {
	qualifier := Qualifier(name)
	pkg, found := strings.CutSuffix(qualifier, ".")
	if !found {
		return "", name
	}
	return Unescape(pkg), name[len(qualifier):]
}

// Escape spells an import path as names have it.
func Escape(pkg string) string {
	slash := strings.LastIndexByte(pkg, '/') + 1
	return pkg[:slash] + strings.ReplaceAll(pkg[slash:], ".", "%2e")
}

// Unescape spells the import paths in a name as the source has them.
func Unescape(name string) string { return strings.ReplaceAll(name, "%2e", ".") }

// Within reports whether an import path is root, or is below it.
func Within(pkg, root string) bool {
	rest, ok := strings.CutPrefix(pkg, root)
	return ok && (rest == "" || rest[0] == '/')
}

// Own reports whether a package is a program's own, and not a library's. The main module is "" if it has none.
func Own(pkg, mainModule string) bool {
	return pkg == "main" || mainModule != "" && Within(pkg, mainModule)
}
