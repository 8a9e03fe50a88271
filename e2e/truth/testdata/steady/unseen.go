package main

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/ascii85"
	"encoding/hex"
	"go/build/constraint"
	"go/constant"
	"go/doc/comment"
	"go/token"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"index/suffixarray"
	"io"
	"log/slog"
	"mime/multipart"
	"net/http"
	"path/filepath"
	"strings"
	"text/template"
	"time"
)

const request = "POST /a/b?x=1&y=2 HTTP/1.1\r\nHost: example.com\r\nCookie: a=1; b=\"two\"\r\nTransfer-Encoding: chunked\r\n" +
	"Content-Type: multipart/form-data; boundary=B\r\n\r\n3e\r\n--B\r\nContent-Disposition: form-data; name=\"n\"\r\n\r\nvalue!\r\n--B--\r\n0\r\n\r\n"

// unseen runs the packages that the published figure comes from. Do not tune the analysis on them.
func unseen() {
	r, _ := http.ReadRequest(bufio.NewReader(strings.NewReader(request)))
	r.Cookies()
	part, _ := multipart.NewReader(r.Body, "B").NextPart()
	_, _ = io.ReadAll(part)
	cookie, _ := http.ParseSetCookie("id=a b; Path=/x; Domain=example.com; Max-Age=60; Secure; SameSite=Lax")
	_ = cookie.String() + http.DetectContentType([]byte("  <html><p>"))
	http.NewServeMux().Handle("GET example.com/a/{b}/{c...}", http.NotFoundHandler())

	var out bytes.Buffer
	o := order{7, "a b", 12.5, []item{{"A-1", 2}, {"B-22", -300}}}
	_ = template.Must(template.New("").Parse(`{{range $i, $e := .Items}}{{if lt $e.Qty 0}}{{printf "%5d|%-6s|%x" $e.Qty $e.SKU $i}}{{end}}{{end}} {{.Note | js}} {{slice .Note 1 | len}}`)).Execute(&out, o)
	record := slog.NewRecord(time.Time{}, slog.LevelWarn, "slow order", 0)
	record.Add("id", o.ID, "note", o.Note, slog.Group("money", "total", o.Total))
	_ = slog.NewTextHandler(&out, nil).Handle(r.Context(), record)
	_ = slog.NewJSONHandler(&out, nil).Handle(r.Context(), record)

	doc := new(comment.Parser).Parse("Package p does [io.Reader] things, as at https://example.com/a_(b).\n\n# Heading\n\n  - one ``two''\n  - three\n\nCode:\n\n\tx := 1\n")
	out.Write((&comment.Printer{TextWidth: 24}).Text(doc))
	out.Write(new(comment.Printer).Markdown(doc))
	tags, _ := constraint.Parse("//go:build (linux || darwin) && !cgo")
	_, _ = constraint.PlusBuildLines(tags)
	_ = constant.BinaryOp(constant.MakeFromLiteral("1.5e40", token.FLOAT, 0), token.QUO, constant.Shift(constant.MakeInt64(3), token.SHL, 70)).String()
	_, _ = filepath.Rel("/a/b/c", "/a/d/../e")
	_, _ = filepath.Match("*/[a-c]?", "x/by")
	suffixarray.New(out.Bytes()[:150]).Lookup([]byte("o"), 5)
	words := bufio.NewScanner(bytes.NewReader(bytes.Title(bytes.ReplaceAll(out.Bytes()[:80], []byte("o"), []byte("é")))))
	for words.Split(bufio.ScanWords); words.Scan(); {
	}
	_ = hex.Dump(out.Bytes()[:20])
	text := make([]byte, 40)
	_, _, _ = ascii85.Decode(make([]byte, 40), text[:ascii85.Encode(text, out.Bytes()[:14])], true)

	out.Reset()
	files := zip.NewWriter(&out)
	w, _ := files.CreateHeader(&zip.FileHeader{Name: "é/a.txt"})
	_, _ = w.Write(text)
	_ = files.Close()
	archive, _ := zip.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
	f, _ := archive.Open("é/a.txt")
	_, _ = io.ReadAll(f)

	picture := image.NewRGBA(image.Rect(0, 0, 4, 3))
	draw.Draw(picture, image.Rect(1, 1, 3, 3), image.NewUniform(color.NRGBA{R: 9, G: 80, B: 200, A: 128}), image.Point{}, draw.Over)
	out.Reset()
	_ = gif.Encode(&out, picture, &gif.Options{NumColors: 4})
	_, _ = gif.Decode(&out)
	out.Reset()
	_ = jpeg.Encode(&out, picture, nil)
	_, _ = jpeg.Decode(&out)
}
