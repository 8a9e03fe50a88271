package main

import (
	"archive/tar"
	"bytes"
	"compress/flate"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"encoding/xml"
	"html"
	"image"
	"image/color"
	"image/png"
	"io"
	"math/big"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"strings"
	"text/template/parse"
)

type order struct {
	ID    int     `json:"id,string" xml:"id,attr"`
	Note  string  `json:"note,omitempty" xml:"note"`
	Total float64 `json:"total" xml:"total"`
	Items []item  `json:"items" xml:"items>item"`
}

type item struct {
	SKU string
	Qty int
}

// formats reads and writes file and wire formats.
func formats() {
	o := order{7, "a <b> & \"é\"\n", 12.5, []item{{"A-1", 2}, {"B-22", -300}}}
	text, _ := json.MarshalIndent(o, "", " ")
	_ = json.Unmarshal(append(text[:len(text)-1], `, "extra": [null, true, 1e3, "\u00e9\ud83d\ude00"]}`...), new(order))
	text, _ = xml.MarshalIndent(o, "", " ")
	_ = xml.Unmarshal(append([]byte(xml.Header+"<!-- c -->"), text...), new(order))
	der, _ := asn1.Marshal(o.Items)
	_, _ = asn1.Unmarshal(der, new([]item))
	pem.Decode(pem.EncodeToMemory(&pem.Block{Type: "ORDER", Bytes: text[:100]}))
	_, _ = base64.URLEncoding.DecodeString(base64.URLEncoding.EncodeToString(der))
	_ = html.UnescapeString(html.EscapeString(o.Note) + "&#233;&#x41;")

	_, _ = parse.Parse("t", `a {{- if and .X (not $.Y) }}{{range $i, $e := .Z | f 1.5 "s" 'c'}}{{$e}}{{end}}{{else}}b{{/* c */}}{{end}}`, "", "", map[string]any{"and": 1, "not": 1, "f": 1})
	_, _, _ = mime.ParseMediaType(`Text/HTML; charset="utf-8"`)
	_, _ = new(mime.WordDecoder).DecodeHeader(mime.QEncoding.Encode("utf-8", o.Note) + " " + mime.BEncoding.Encode("utf-8", o.Note))
	_, _ = mail.ParseAddressList(`"Shop, Inc" <shop@example.com>, orders@example.com (desk)`)
	_, _ = io.ReadAll(quotedprintable.NewReader(strings.NewReader("caf=C3=A9 =\r\nau lait \r\n")))

	n, _ := new(big.Int).SetString("-123456789012345678901234567890123", 10)
	m := new(big.Int).Exp(n, big.NewInt(3), nil)
	_ = new(big.Rat).SetFrac(m.Rsh(m, 70), new(big.Int).Sqrt(n.Abs(n))).FloatString(5)
	_ = new(big.Float).Quo(new(big.Float).SetInt(m), big.NewFloat(3.25)).Text('g', 12)

	var archive, packed bytes.Buffer
	files := tar.NewWriter(&archive)
	_ = files.WriteHeader(&tar.Header{Name: "a/b.xml", Mode: 0o644, Size: 9})
	_, _ = files.Write(text[:9])
	_ = files.Close()
	_, _ = tar.NewReader(&archive).Next()
	w, _ := flate.NewWriter(&packed, flate.BestSpeed)
	_, _ = w.Write(text)
	_ = w.Close()
	_, _ = io.ReadAll(flate.NewReader(&packed))

	picture := image.NewNRGBA(image.Rect(0, 0, 3, 2))
	picture.Set(1, 1, color.NRGBA{R: 9, G: 80, B: 200, A: 128})
	_ = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&packed, picture)
	_, _ = png.Decode(&packed)
}
