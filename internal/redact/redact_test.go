package redact

import (
	"strconv"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/testutil/planted"
)

func TestNamesMatchByWord(t *testing.T) {
	r := New([]string{" Tax ID "}, nil)
	for _, name := range strings.Fields("dbPassword API_KEY apiKey APIKey Authorization X-Api-Key Set-Cookie HTTPAuthToken2 password1 taxID tax_id Pass DB_PASS pwd PGPASSWORD csrftoken APITOKEN creds") {
		if !r.Name(name) {
			t.Errorf("%s is not redacted", name)
		}
	}
	for _, name := range strings.Fields("tokenizer key secretary api passed syntaxID author passCount bypass maxTokens") {
		if r.Name(name) {
			t.Errorf("%s is redacted", name)
		}
	}
}

func TestTypesAndPackages(t *testing.T) {
	r := New(nil, []string{"example.com/vault/..."})
	for path, want := range map[string]bool{
		"crypto/rsa.PrivateKey": true, "crypto/rsa.PublicKey": false, "net/url.Userinfo": true,
		"example.com/vault.Box[int]": true, "example.com/vault/inner.T": true, "example.com/vaulted.T": false, "int": false,
	} {
		if r.Type(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}

// Q stands for the secret.
var secretTexts = []string{
	`{"a":1,"password":"QQQQQQQQQQ"}`, "Bearer QQQQQQQQQQ x", "x token=QQQQQQ y", "-----BEGIN K-----QQQQ-----END K-----",
	"{User:ann Password:QQ N:1}", `main.C{Password:"Q \"Q", N:1}`, "map[Accept:[a] Cookie:[Q Q]]", `{'password': 'Q Q'}`,
	`body="{\"pass\":\"Q\\\"Q\",\"n\":1}"`, `{"db.password":"QQ"}`, `password = "Q Q"`, "user[password]=QQ&n=1", "user%5Bpassword%5D=QQ",
	"psql --password QQ -v", `<a><wsse:Password Type="t">Q Q</wsse:Password></a>`, "Server=a;Pwd=QQ;",
}

func TestSecretsInOtherNotations(t *testing.T) {
	r, long := New(nil, nil), strings.Repeat("Q", 36)
	for _, text := range append([]string{"root:Q@Q@tcp(db:3306)/shop", "Basic QQQQQQQQ==", "sk-proj-" + long, "AIza" + long, "glpat-" + long}, secretTexts...) {
		if got := r.Text(text); strings.Contains(got, "Q") || r.Text(got) != got {
			t.Errorf("%q became %q, and then %q", text, got, r.Text(got))
		}
	}
	for _, text := range []string{"bad token: unexpected EOF", "at token.go:12", "Basic authentication failed", "if token == nil", "--token --verbose", "max_tokens=100", "task-" + long} {
		if got := r.Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestSecretsInsideText(t *testing.T) {
	r := New(nil, nil)
	for text, want := range map[string]string{
		"sent Bearer abc.DEF-123456 to a":                         "sent Bearer [redacted] to a",
		"t eyJhbGciOi.eyJzdWIiOi.c2ln end":                        "t [redacted] end",
		"cut eyJhbGciOiJIUz":                                      "cut [redacted]",
		"a\n-----BEGIN EC KEY-----\nMHc\n-----END EC KEY-----\nb": "a\n[redacted]\nb",
		"-----BEGIN PRIVATE KEY-----\nMIIcut":                     "[redacted]",
		`{"user":"ann","password" : "p\"w","n":1}`:                `{"user":"ann","password" : "[redacted]","n":1}`,
		`{"card":{"cvv":123}}`:                                    `{"card":{"cvv":[redacted]}}`,
		`{"password":"cut her`:                                    `{"password":"[redacted]`,
		"postgres://ann:p@ss@db/shop":                             "postgres://[redacted]@db/shop",
		"/a?user=ann&api_key=k1&x=2":                              "/a?user=ann&api_key=[redacted]&x=2",
		"GET /\r\nHost: a\r\nCookie: s=1; t=2\r\n":                "GET /\r\nHost: a\r\nCookie: [redacted]\r\n",
		"the bearer of news, at http://a:80/x@y, n=3":             "the bearer of news, at http://a:80/x@y, n=3",
	} {
		if got := r.Text(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
		if got := new(Rules).Text(text); got != text {
			t.Errorf("the zero rules changed %q", text)
		}
	}
}

// However a limit cuts the text, no part of the secret is left.
func TestCutSecretsStayHidden(t *testing.T) {
	r := New(nil, nil)
	for _, text := range secretTexts {
		for n := range len(text) {
			if got := r.Text(text[:n]); strings.Contains(got, "Q") {
				t.Errorf("%q became %q", text[:n], got)
			}
		}
	}
}

func TestWeakNames(t *testing.T) {
	r := New(nil, nil)
	for want, names := range map[Level]string{
		Weak: "Tokens Auth AuthHeader StripeKey SENDGRID_KEY Ocp-Apim-Subscription-Key Sessions X-Amz-Signature",
		None: "Key keys cacheKey PublicKey Idempotency-Key AuthMethod tokenCount TokenType max_tokens",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := r.Level(name); got != want {
				t.Errorf("%s has level %d, want %d", name, got, want)
			}
		}
	}
}

// A part shows just what the whole shows of it.
func FuzzParts(f *testing.F) {
	for i, text := range planted.Texts() {
		f.Add(text, uint(i), i%2 == 0)
	}
	r := New(nil, nil)
	f.Fuzz(func(t *testing.T, text string, at uint, cut bool) {
		n := int(at % uint(len(text)+1))
		unmarked := func(s string) string { return strings.ReplaceAll(s, Mark, "") }
		whole, parts := r.Head(text, cut), r.Part(text, cut, 0, n)+r.Part(text, cut, n, len(text))
		if !strings.Contains(text, "[") && unmarked(whole) != unmarked(parts) {
			t.Errorf("%q is %q whole, and %q when split at %d", text, whole, parts, n)
		}
	})
}

// Text from a request is a stranger's, so the rate must not fall as it grows.
func BenchmarkTextOfNestedPairs(b *testing.B) {
	r := New(nil, nil)
	for _, pairs := range []int{64, 4096} {
		text := strings.Repeat(`token "a=a:"a":[`, pairs)
		b.Run(strconv.Itoa(pairs), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				r.Text(text)
			}
		})
	}
}
