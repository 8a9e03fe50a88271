// Command steady runs the same code of the standard library in the same order
// each time: nothing in it depends on time, addresses or the order of a map.
package main

import (
	"bufio"
	"bytes"
	"compress/lzw"
	"encoding/base32"
	"encoding/csv"
	"fmt"
	"go/format"
	"io"
	"net/netip"
	"net/url"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"text/scanner"
	"text/tabwriter"
	"time"
)

const source = `package p

import "fmt"

// T is a type.
type T struct { A, b int ` + "`x`" + `; c []string }
func (t *T) M(x float64, rest ...any) (n int, err error) {
	for i := range t.c { if i%2==0 && x > 1.5e3 { n += len(t.c[i]) } else { continue } }
	switch v := rest[0].(type) { case int: return v<<2, nil; default: fmt.Println('a', "b\n", 0x1F) }
	return
}
`

func work() {
	out, _ := format.Source([]byte(source))
	for _, pattern := range []string{`(?i)\b(func|type)\s+(\w+)`, `^[a-f0-9]{2,4}|x*?y$`} {
		regexp.MustCompile(pattern).FindAllSubmatchIndex(out[:90], -1)
	}
	for _, text := range []string{"3.14159", "-1e-7", "0x1p4", "123456789012345678901", "12"} {
		f, _ := strconv.ParseFloat(text, 64)
		_, _ = strconv.ParseInt(text, 0, 32)
		_, _ = strconv.Unquote(strconv.Quote(text + "\té" + strconv.FormatFloat(f, 'f', 3, 64)))
	}
	u, _ := url.Parse("https://ann@example.com:8443/a/../b%20c?x=1&y=%C3%A9#top")
	u = u.JoinPath("d", "..", "e")
	_, _ = path.Match("/b*/[d-f]", path.Clean(u.Path+"//./"+u.String()))
	for _, text := range []string{"10.1.2.3/8", "2001:db8::1:0:0:7/64", "::ffff:1.2.3.4/100"} {
		_ = netip.MustParsePrefix(text).Masked().String()
	}
	at, _ := time.Parse("Mon Jan 2 15:04:05.000 -0700 2006", "Thu Feb 29 01:02:03.450 +0130 2024")
	d, _ := time.ParseDuration("1h2m3.5s")
	_ = at.Add(d).AddDate(0, 13, 40).UTC().Format(time.RFC1123Z) + d.String()
	rows, _ := csv.NewReader(strings.NewReader("a,\"b \"\"c\"\"\",d\r\n1,\"2\n3\",4\n")).ReadAll()
	table := tabwriter.NewWriter(io.Discard, 2, 4, 1, '.', tabwriter.AlignRight)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	table.Flush()
	var packed bytes.Buffer
	w := lzw.NewWriter(&packed, lzw.LSB, 8)
	w.Write(out[:120])
	w.Close()
	_, _ = base32.StdEncoding.DecodeString(base32.StdEncoding.EncodeToString(packed.Bytes()[:23]))
	_, _ = io.ReadAll(lzw.NewReader(&packed, lzw.LSB, 8))
	var s scanner.Scanner
	for s.Init(strings.NewReader(source[90:])); s.Scan() != scanner.EOF; {
	}
	_ = strings.NewReplacer("ab", "x", "b", "yy").Replace(strings.ToUpper(strings.Join(strings.Fields(" ab é  b "), "ab")))
}

func main() {
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		work()
		formats()
		unseen()
		traps()
		fmt.Println("done")
	}
}
