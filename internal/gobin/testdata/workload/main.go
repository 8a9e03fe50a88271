// Workload runs much of a few standard packages, the same way every time.
package main

import (
	"bytes"
	"compress/flate"
	_ "embed"
	"encoding/xml"
	"fmt"
	"go/parser"
	"go/printer"
	"go/token"
	"io"
	"regexp/syntax"
	"text/template/parse"
)

//go:embed main.go
var source []byte

type Sample[T any] struct {
	Name  string `xml:"name,attr"`
	Parts []T    `xml:"part"`
}

func main() {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "main.go", source, parser.ParseComments)
	var text, packed bytes.Buffer
	fmt.Println(err, printer.Fprint(&text, files, file))

	w, _ := flate.NewWriter(&packed, flate.BestSpeed)
	w.Write(text.Bytes())
	w.Close()
	fmt.Println(io.Copy(io.Discard, flate.NewReader(&packed)))

	for _, pattern := range []string{`^(ab|ac|a[d-f]+)*?\d{2,5}$`, `(?i)(?P<x>k\b|[^\x00-\x20])\.`, `a(`} {
		if re, err := syntax.Parse(pattern, syntax.Perl); err == nil {
			fmt.Println(syntax.Compile(re.Simplify()))
		}
	}

	const template = `{{range $i, $v := .Items}}{{if and $v.A 1.5}}{{$i | printf "%d"}}{{else}}x{{end}}{{end}}{{/* c */}}`
	trees, err := parse.Parse("t", template, "", "", map[string]any{"and": 1, "printf": 1})
	fmt.Println(trees["t"].Root, err)

	var sample Sample[int]
	err = xml.Unmarshal([]byte(`<?xml version="1.0"?><s name="a&amp;b"><!-- c --><part>1</part><part>22</part><x/></s>`), &sample)
	out, _ := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"s"`
		Sample[int]
	}{Sample: sample}, "", " ")
	fmt.Println(string(out), err)
}
