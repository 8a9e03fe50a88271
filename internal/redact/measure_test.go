package redact

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/testutil/planted"
)

// These tests print the figures in docs/evidence.md when they run with -v.

func TestMisses(t *testing.T) {
	r, missed, cuts, cutsMissed := New(nil, nil), 0, 0, 0
	texts := planted.Texts()
	for _, text := range texts {
		got := r.Text(text)
		if planted.Shows(got) {
			missed++
			t.Errorf("%q became %q", text, got)
		} else if again := r.Text(got); planted.Kept(again) != planted.Kept(text) { // a log line is searched again
			t.Errorf("too much is hidden: %q became %q, and then %q", text, got, again)
		}
		for n := strings.Index(text, planted.Letter) + 1; n < len(text); n++ {
			cuts++
			got := r.Head(text[:n], true)
			if !planted.Shows(got) {
				continue
			}
			cutsMissed++
			// With neither a scheme nor its @, such a password cannot be told from "note:some words" or "user:7:cart".
			if password, bare := strings.CutPrefix(got, "app:"); !bare || !strings.ContainsAny(password, " :") {
				t.Errorf("%q, cut, became %q", text[:n], got)
			}
		}
	}
	t.Logf("missed %d of %d texts, and %d of %d cuts of them", missed, len(texts), cutsMissed, cuts)
}

// falseAlarms fails if the rules change more than a share of some harmless texts.
func falseAlarms(t *testing.T, kind string, texts []string, most float64, hidden func(string) bool) {
	t.Helper()
	alarms := slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !hidden(text) })
	share := float64(len(alarms)) / float64(len(texts))
	t.Logf("%s: %d of %d, or %.2f%%", kind, len(alarms), len(texts), 100*share)
	if len(texts) < 1000 || share > most {
		t.Errorf("%s: want at most %.2f%% of 1,000 or more. Some are:\n%.160q", kind, 100*most, alarms[:min(len(alarms), 100)])
	}
}

func TestFalseAlarmsInServiceText(t *testing.T) {
	r, random := New(nil, nil), rand.New(rand.NewPCG(1, 2))
	of := func(alphabet string, n int) string {
		b := make([]byte, n)
		for i := range b {
			b[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(b)
	}
	const hex, upper = "0123456789abcdef", "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	const mixed = upper + "abcdefghijklmnopqrstuvwxyz"
	var texts []string
	for range 20 {
		for _, id := range []string{
			of(hex, 8) + "-" + of(hex, 4) + "-4" + of(hex, 3) + "-a" + of(hex, 3) + "-" + of(hex, 12),
			of(hex, 32), of(hex, 40), "01" + of(upper, 24), of(mixed, 27), "cus_" + of(mixed, 14), of(hex[:10], 18),
		} {
			for _, form := range serviceText {
				texts = append(texts, strings.ReplaceAll(form, "ID", id))
			}
		}
	}
	falseAlarms(t, "IDs, URLs and log lines", texts, 0, func(s string) bool { return r.Text(s) != s })
}

// serviceText is what a service handles all day. ID stands for one of several kinds.
var serviceText = []string{
	"ID", "/v1/orders/ID/items?page=2&sort=-created", "https://api.example.com:8443/users/ID?fields=name,email#top",
	"https://example.com/@ann/posts/ID", "https://example.com/search?q=ann@example.com&cursor=ID", "http://[::1]:8080/ID",
	"postgres://db.internal:5432/shop?sslmode=require&application_name=ID", "ssh://git@example.com/shop/ID.git",
	"git@example.com:shop/ID.git", "s3://invoices/2024/ID.pdf", "registry.example.com/shop:v1.2@sha256:ID",
	"arn:aws:iam::123456789012:role/ID", "user:ID:cart", "mailto:ID@example.com", "Ann <ann@example.com> paid ID",
	`{"id":"ID","name":"Ann","email":"ann@example.com","total":12.5,"tags":["new","gift"]}`,
	`{"key":"ID","value":"blue"}`, `{"token_type":"Bearer","expires_in":3600,"request":"ID"}`,
	`{"usage":{"prompt_tokens":12,"max_tokens":100},"id":"ID"}`, `level=info msg="order placed" order=ID took=12ms`,
	"cache_key=ID hit=true", "Idempotency-Key: ID", "X-Request-Id: ID\r\nAccept: */*\r\n", "traceparent: 00-ID-01",
	"refresh token: context deadline exceeded (request ID)", "order ID: invalid password", "auth-service:8080 refused ID",
	"dial tcp 10.0.0.7:5432: connect: connection refused; retrying ID", "SELECT name FROM users WHERE id = 'ID' AND active",
	"2024-05-01T12:30:45Z GET /login/ID 200", "{Order:ID Items:[a b] Author:ann}", "name: shop\nimage: ID\nports:\n- 80\n",
	"/auth/callback/ID", "password reset mail sent for ID", "status code=404 for ID",
}

// standardLibrary returns the distinct string literals, lines of comments and
// names of fields in Go's own source: text that was not written for these rules.
func standardLibrary(t *testing.T) (literals, comments, fields []string) {
	sets := [3]map[string]bool{{}, {}, {}}
	err := filepath.WalkDir(filepath.Join(build.Default.GOROOT, "src")+"/", func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && slices.Contains([]string{"cmd", "testdata", "vendor", "runtime", "syscall", "simd", "internal"}, d.Name()):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return fmt.Errorf("parse: %w", err)
		}
		for _, group := range file.Comments {
			for line := range strings.Lines(group.Text()) {
				sets[1][strings.TrimSpace(line)] = true
			}
		}
		for node := range ast.Preorder(file) {
			switch n := node.(type) {
			case *ast.BasicLit:
				if text, err := strconv.Unquote(n.Value); err == nil && n.Kind == token.STRING && len(text) <= 256 {
					sets[0][text] = true
				}
			case *ast.Field:
				for _, name := range n.Names {
					sets[2][name.Name] = true
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return slices.Sorted(maps.Keys(sets[0])), slices.Sorted(maps.Keys(sets[1])), slices.Sorted(maps.Keys(sets[2]))
}

func TestFalseAlarmsInTheStandardLibrary(t *testing.T) {
	r := New(nil, nil)
	literals, comments, fields := standardLibrary(t)
	changed := func(s string) bool { return r.Text(s) != s }
	falseAlarms(t, "string literals", literals, 0.001, changed)
	falseAlarms(t, "lines of comments", comments, 0.001, changed)
	falseAlarms(t, "names of fields and parameters", fields, 0.02, func(s string) bool { return r.Level(s) > None })
}
