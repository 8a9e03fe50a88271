package known

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

// A condition is an argument of report in one of the program's functions.
type condition struct {
	function, text string
	index          int
}

func conditionsIn(t testing.TB, file string) (conditions []condition) {
	source, err := os.ReadFile(filepath.Join(serviceDir, file))
	fixture.Must(t, err)
	parsed, err := parser.ParseFile(token.NewFileSet(), file, source, 0)
	fixture.Must(t, err)
	for _, decl := range parsed.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && strings.HasPrefix(fn.Name.Name, "on") {
			for i, n := range fn.Body.List[0].(*ast.ExprStmt).X.(*ast.CallExpr).Args {
				// A binary knows a package by its own name, and not by the one that an import gives it.
				text := strings.ReplaceAll(string(source[n.Pos()-1:n.End()-1]), "binlog.", "grpc_binarylog_v1.")
				conditions = append(conditions, condition{"main." + fn.Name.Name, text, i})
			}
		}
	}
	return conditions
}

func allConditions(t testing.TB) []condition {
	if libraries == "" {
		return conditionsIn(t, "conditions.go")
	}
	conditions := append(conditionsIn(t, "conditions.go"), conditionsIn(t, "libraries_conditions.go")...)
	if libraries == "new" {
		conditions = append(conditions, conditionsIn(t, "opaque.go")...)
	}
	return conditions
}

func messages(p *direct.Probe) (list []string) {
	for _, s := range p.Snapshots {
		list = append(list, s.Message)
	}
	return list
}

func TestConditionsAreWhatGoComputes(t *testing.T) {
	target, conditions := start(t), allConditions(t)
	install := func(spec probes.Spec) *direct.Probe {
		planned, err := target.Compile(spec)
		if err != nil {
			t.Fatalf("%s%s: %v", spec.When, spec.Log, err)
		}
		return target.Install(planned)
	}
	// Each is a condition, a value in a log, which has guards for secrets, and a part that is kept until the return.
	var uses [][3]*direct.Probe
	for _, c := range conditions {
		uses = append(uses, [3]*direct.Probe{
			install(probes.Spec{Function: c.function, At: probes.AtEntry, When: c.text, Log: "{n}"}),
			install(probes.Spec{Function: c.function, At: probes.AtEntry, Log: "{" + c.text + "}"}),
			install(probes.Spec{Function: c.function, When: "(" + c.text + ") != panicked()", Log: "{n}"}),
		})
	}
	target.Arm()
	t.Cleanup(target.Detach)

	results := map[string][][]bool{}
	type report struct {
		Function string
		Results  []bool
	}
	for _, r := range run[report](t, target, "conditions", 5**rounds) {
		results[r.Function] = append(results[r.Function], r.Results)
	}
	t.Logf("%d conditions, each on %d inputs", len(conditions), 5**rounds)
	for i, c := range conditions {
		var hits, values []string
		for n, all := range results[c.function] {
			if values = append(values, fmt.Sprint(all[c.index])); all[c.index] {
				hits = append(hits, fmt.Sprint(n))
			}
		}
		if len(hits) == 0 || len(hits) == len(values) {
			t.Errorf("%s is true for %d of %d inputs, which tests little", c.text, len(hits), len(values))
		}
		for use, want := range [][]string{hits, values, hits} {
			got := messages(uses[i][use])
			if use == 1 && c.text == "ctx.Value(key) == 7" { // a key that is a constant of a declared type may name a secret
				continue
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s, use %d:\n got %.300s\nwant %.300s", c.text, use, fmt.Sprint(got), fmt.Sprint(want))
				break
			}
		}
	}
}

func TestWhatAProbeCannotKnowIsUndecided(t *testing.T) {
	target := start(t)
	logs := map[[2]string][]string{
		{"onContext", "ctx.Value(zoneKey)"}:                  {"7", "nil"},
		{"onContext", "ctx.Value(shardKey)"}:                 {"its own Value method", "nil"},
		{"onContext", "ctx.Value(key)"}:                      {"its own Value method", "<redacted>"},
		{"onError", "errors.Is(err, errGone)"}:               {"true", "false"},
		{"onError", "errors.Is(err, io.EOF)"}:                {"Unwrap or Is method", "false"},
		{"onError", "errors.AsType[*notFound](err).ID"}:      {"Unwrap or As method", "7"},
		{"onError", "errors.AsType[*stepError](err) == nil"}: {"Unwrap or As method", "false"},
		{"onError", "len(err.Error())"}:                      {"does more than return a field", "does more than"},
		{"onError", "err.Error()"}:                           {"odd\ngone", "a: no user with ID 7"},
	}
	attached := map[[2]string]*direct.Probe{}
	for log := range logs {
		attached[log] = target.Attach(probes.Spec{Function: "main." + log[0], At: probes.AtEntry, Log: "{" + log[1] + "}"})
	}
	late := target.Attach(probes.Spec{
		Function: "main.search", Log: "{sku}",
		When: `slices.ContainsFunc(result(0), func(item "example.test/service/model".Item) bool { return item.SKU == sku })`,
	})
	target.Run("odd", *seed, 1)
	for log, want := range logs {
		if got := messages(attached[log]); !slices.EqualFunc(got, want, strings.Contains) {
			t.Errorf("%s:\n got %q\nwant %q", log[1], got, want)
		}
	}
	if got := messages(late); !slices.Equal(got, []string{"globex"}) {
		t.Errorf("a result's elements, compared with an argument: %q", got)
	}
}

func refusal(t *testing.T, target *direct.Target, function, when string) *probes.Refusal {
	t.Helper()
	_, err := target.Compile(probes.Spec{Function: "main." + function, When: when})
	r, _ := errors.AsType[*probes.Refusal](err)
	if r == nil && err != nil {
		t.Fatalf("%s: %v", when, err)
	}
	return r
}

func TestOnlyAGetterIsTakenForOneAndNoneReadsASecret(t *testing.T) {
	target := start(t)
	for _, c := range []struct {
		function, when string
		code           probes.Code
	}{
		{"onOrder", "o.Unpaid()", probes.BadExpression},
		{"onOrder", "o.OddRank() > 0", probes.BadExpression},
		{"onOrder", "o.Positive() > 0", probes.BadExpression},
		{"onOrder", "o.Next() > 0", probes.BadExpression},
		{"onOrder", "o.Boxed() == nil", probes.BadExpression},
		{"onOrder", `o.getOwner().Phrase() == "a"`, probes.Redacted},
		{"onContext", `ctx.Value(tokenKey{}) == "a"`, probes.Redacted},
		{"onContext", `ctx.Value(ctxKey("password")) == "a"`, probes.Redacted},
		{"onRequest", `r.Header.Get("authorization") == "a"`, probes.Redacted},
		{"onRequest", `query.Get("code") == "a"`, probes.Redacted},
	} {
		if r := refusal(t, target, c.function, c.when); r == nil || r.Code != c.code {
			t.Errorf("%s gets %v, want %s", c.when, r, c.code)
		}
	}
}

type noSource struct{}

func (noSource) File(string) ([]byte, error) { return nil, errors.New("it was not uploaded") }

// A mistake is a condition in which a refusal's suggestion, found by a pattern, replaces the part in «».
type mistake struct{ function, when, pattern string }

func wantSuggestionsAccepted(t *testing.T, target *direct.Target, mistakes ...mistake) {
	wrong := regexp.MustCompile("«(.*)»")
	for _, m := range mistakes {
		r := refusal(t, target, m.function, wrong.ReplaceAllString(m.when, "$1"))
		if r == nil {
			t.Errorf("%s is accepted", m.when)
			continue
		}
		suggested := regexp.MustCompile(m.pattern).FindStringSubmatch(r.Detail)
		if suggested == nil {
			t.Errorf("%s gets no suggestion: %v", m.when, r)
		} else if mended := wrong.ReplaceAllLiteralString(m.when, suggested[1]); refusal(t, target, m.function, mended) != nil {
			t.Errorf("%s gets %q, and then %v", m.when, r.Detail, refusal(t, target, m.function, mended))
		}
	}
}

const (
	written = `write (.*?)(?: or |, or | for |$)`
	meant   = `did you mean (.*?)\?`
)

func TestARefusalsSuggestionIsAccepted(t *testing.T) {
	target := start(t)
	wantSuggestionsAccepted(t, target,
		mistake{"onOrder", `v.(«model.Item»).SKU == "acme"`, written},
		mistake{"onOrder", `v.(«model.Item»).SKU == "acme"`, ` or (.*)$`},
		mistake{"onOrder", `v.(model.«Cont») == 1`, meant},
		mistake{"onOrder", `v.(model.Count) == «least»`, `as in (.*)$`},
		mistake{"onOrder", `slices.ContainsFunc(o.items, func(x «int») bool { return true })`, written},
		mistake{"onOrder", `«slices.Contain»(o.items[0].Tags, "a")`, meant},
		mistake{"onError", `err.(«notFound») != nil`, meant},
		mistake{"onError", `errors.As(err, «missing»)`, `as in (.*)$`},
		mistake{"onError", `«errors.AsType»(err) != nil`, `as in (.*)$`},
		mistake{"onError", `errors.Is(err, «errGon»)`, meant},
		mistake{"onError", `strings.Contains(«err», "a")`, written},
		mistake{"onRequest", `«r.Header["Accept"]» == "a"`, written},
	)

	target.Options.Source = noSource{}
	wantSuggestionsAccepted(t, target, mistake{"onOrder", `«o.getItems()» == nil`, meant})
	wantParts(t, refusal(t, target, "onOrder", "o.getItems() == nil").Detail, "it was not uploaded")
	wantParts(t, refusal(t, target, "onContext", "ctx.Value(tenantKey) == nil").Detail, `T("text")`, "it was not uploaded")
	if r := refusal(t, target, "onOrder", `o.ID() > 0 && maybe.By() == "" && thing.ID() > 0`); r != nil {
		t.Errorf("getters that have code need no source, and get %v", r)
	}
}
