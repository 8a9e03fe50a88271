// Command unseen uses the packages that the published figures come from. Do not
// tune the analysis on them.
package main

import (
	"archive/zip"
	"bytes"
	"encoding/asn1"
	"encoding/xml"
	"go/doc/comment"
	"image"
	"image/color"
	"image/png"
	"io"
	"net/mail"
	"strings"

	"github.com/fatih/structtag"
	"github.com/gobwas/glob/syntax"
	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/hcl/parser"
	"github.com/hexops/gotextdiff"
	"github.com/hexops/gotextdiff/myers"
	"github.com/pelletier/go-toml/v2"
	"gopkg.in/ini.v1"
)

type order struct {
	ID    int    `xml:"id,attr"`
	Note  string `xml:"note"`
	Items []item `xml:"items>item"`
}

type item struct {
	SKU string
	Qty int32
}

var sample = order{7, "a <b> é", []item{{"A-1", 2}, {"B-22", -300}}}

func work() {
	messages()
	markup()
	certificates()
	archives()
	pictures()
	settings()
	versions()
	texts()
}

func messages() {
	for _, text := range []string{`"Shop, Inc" <shop@example.com>, o@example.com (desk)`, "g: a@b, =?utf-8?q?=C3=A9?= <c@[1.2.3.4]>;", "a@", `"a`, "A <a", "a@b (c", "g: a;", "a@[x"} {
		list, _ := mail.ParseAddressList(text)
		for _, address := range list {
			_ = address.String()
		}
	}
	_, _ = mail.ParseDate("Thu, 29 Feb 2024 01:02:03 +0000 (UTC)")
	_, _ = mail.ReadMessage(strings.NewReader("To: a@b\r\n\r\nhi"))
	_, _ = mail.ReadMessage(strings.NewReader("To\r\n"))
}

func markup() {
	text, _ := xml.MarshalIndent(sample, "", " ")
	for _, text := range []string{xml.Header + "<!-- c -->" + string(text), `<o id="x"/>`, "<o><items><item><Qty>x</Qty>", "<o><note>&#233;<![CDATA[a]]></o>", "<o><x><y>"} {
		_ = xml.Unmarshal([]byte(text), new(order))
	}
	_, _ = xml.Marshal(struct{ A []chan int }{})
	_ = xml.EscapeText(breaksAfter(1), []byte("a<b"))
	doc := new(comment.Parser).Parse("Package p does [io.Reader] things, as at https://example.com/a_(b).\n\n# Heading\n\n  - one ``two''\n  - three\n\nCode:\n\n\tx := 1\n")
	(&comment.Printer{TextWidth: 24}).Text(doc)
	new(comment.Printer).Markdown(doc)
}

func certificates() {
	type signed struct {
		Items []item
		Kind  asn1.ObjectIdentifier
		Valid bool `asn1:"optional,explicit,tag:1"`
	}
	der, _ := asn1.Marshal(signed{sample.Items, asn1.ObjectIdentifier{1, 2, 840}, true})
	_, _ = asn1.Unmarshal(der, new(signed))
	for _, at := range []int{1, 5, 7, 12, 28, len(der) - 6, len(der) - 1} {
		damaged := bytes.Clone(der)
		damaged[at] = 0x80
		_, _ = asn1.Unmarshal(damaged, new(signed))
	}
	_, _ = asn1.Marshal([]struct{ A, B float64 }{{}})
}

func archives() {
	var archive bytes.Buffer
	for _, out := range []io.Writer{&archive, breaksAfter(10)} {
		files := zip.NewWriter(out)
		w, _ := files.CreateHeader(&zip.FileHeader{Name: "é/a.txt"})
		_, _ = io.WriteString(w, sample.Note)
		_ = files.Close()
	}
	for _, at := range []int{10, 0, 40, 64, archive.Len() - 22} {
		damaged := bytes.Clone(archive.Bytes())
		damaged[at]++
		if r, err := zip.NewReader(bytes.NewReader(damaged), int64(len(damaged))); err == nil {
			if f, err := r.Open("é/a.txt"); err == nil {
				_, _ = io.ReadAll(f)
			}
		}
	}
}

func pictures() {
	picture := image.NewNRGBA(image.Rect(0, 0, 3, 2))
	picture.Set(1, 1, color.NRGBA{R: 9, G: 80, B: 200, A: 128})
	var file bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, picture)
	for _, size := range []int{file.Len(), 4, 12, 20, 31, 42, 50, file.Len() - 14, file.Len() - 2} {
		_, _ = png.Decode(bytes.NewReader(file.Bytes()[:size]))
	}
}

func settings() {
	text, _ := toml.Marshal(sample)
	for _, text := range []string{string(text), "ID = 'x'", "ID = 0x7\nID = 1", "Items = [{Qty = 3_000_000_000}]", "ID = 1__0", "a = 1.5e2"} {
		_ = toml.Unmarshal([]byte(text), new(order))
	}
	for _, text := range []string{"; c\nID = 7\n[s]\nNote = \"a\" # d\nlist = 1, x\n", "[s", "key", "`a = 1", "a = \"\"\"b"} {
		if f, err := ini.Load([]byte(text)); err == nil {
			_ = f.MapTo(new(order))
			_, _ = f.Section("s").Key("list").StrictInts(",")
			f.Section("s").Key("Note").MustInt(3)
			_, _ = f.WriteTo(breaksAfter(5))
		}
	}
	for _, text := range []string{"# c\na = 1\nb \"x\" {\n c = [true, \"d\"]\n}\n", "a = [1 2]", "a { b = }", "a = [{ = }]", "a b"} {
		_, _ = parser.Parse([]byte(text))
	}
}

func versions() {
	for _, text := range []string{">= 1.2, < 2.0.0-rc.1", "~> 1.4.0-beta.2", "> x", "1.99999999999999999999"} {
		if wanted, err := version.NewConstraint(text); err == nil {
			for _, text := range []string{"1.4.0-beta.11+x", "v1.3", "1.4.0-beta.a"} {
				v := version.Must(version.NewVersion(text))
				wanted.Check(v)
				_ = v.Core().String() + wanted.String()
			}
		}
	}
	_ = new(version.Version).UnmarshalText([]byte("x"))
}

func texts() {
	before, after := "a\nb\nc\nd\n", "a\nc\nx\nd\ne"
	gotextdiff.ToUnified("before", "after", before, myers.ComputeEdits("file:///f", before, after))
	for _, text := range []string{`json:"id,omitempty" xml:"a\"b"`, `json:id`, `a:"\z"`} {
		if tags, err := structtag.Parse(text); err == nil {
			tags.AddOptions("json", "string")
			tags.DeleteOptions("json", "omitempty")
			_ = tags.String()
		}
	}
	for _, text := range []string{`*.{a,b?}[!x-z]\*`, "[a", "[z-a]"} {
		_, _ = syntax.Parse(text)
	}
}
