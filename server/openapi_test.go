package server_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-chi/chi/v5"

	"github.com/borescope/borescope/internal/testutil/oidctest"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server"
)

var document = sync.OnceValue(func() *openapi3.T {
	text, err := server.OpenAPI()
	if err != nil {
		panic(err)
	}
	doc, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		panic(err)
	}
	return doc
})

var parameter = regexp.MustCompile(`\{\w+\}`)

var operations = sync.OnceValue(func() map[*regexp.Regexp]*openapi3.Operation {
	all := map[*regexp.Regexp]*openapi3.Operation{}
	for path, item := range document().Paths.Map() {
		for method, op := range item.Operations() {
			all[regexp.MustCompile("^"+method+" /api/v1"+parameter.ReplaceAllString(path, "[^/]+")+"$")] = op
		}
	}
	return all
})

// conforms fails unless an answer is as the document says.
func conforms(t testing.TB, req *http.Request, a answer) {
	t.Helper()
	for pattern, op := range operations() {
		if !pattern.MatchString(req.Method + " " + req.URL.Path) {
			continue
		}
		response := op.Responses.Status(a.status)
		if a.status >= 400 {
			response = op.Responses.Default()
		}
		if response == nil {
			t.Fatalf("%s answered %d, which is not in the document", op.OperationID, a.status)
		}
		kind := a.header.Get("Content-Type")
		content := response.Value.Content.Get(kind)
		if content == nil && len(a.body) > 0 {
			t.Fatalf("%s answered %s, which is not in the document", op.OperationID, kind)
		}
		var value any
		if strings.HasSuffix(kind, "json") {
			must(t, json.Unmarshal(a.body, &value))
			must(t, content.Schema.Value.VisitJSON(value))
			fields := undocumented(value, "", content.Schema.Value)
			if len(fields) > 0 && op.OperationID != "openapi" { // which answers with the document itself
				t.Fatalf("%s answered with fields that are not in the document: %v", op.OperationID, fields)
			}
		}
	}
}

// undocumented returns the fields of a value that none of its schemas names. The
// document itself stays open, so that clients made from it accept a newer server.
func undocumented(value any, path string, schemas ...*openapi3.Schema) (fields []string) {
	inner := func(pick func(*openapi3.Schema) *openapi3.SchemaRef) (found []*openapi3.Schema) {
		for _, s := range withParts(schemas) {
			if ref := pick(s); ref != nil {
				found = append(found, ref.Value)
			}
		}
		return found
	}
	switch value := value.(type) {
	case []any:
		items := inner(func(s *openapi3.Schema) *openapi3.SchemaRef { return s.Items })
		for _, item := range value {
			fields = append(fields, undocumented(item, path+"[]", items...)...)
		}
	case map[string]any:
		for name, member := range value {
			its := inner(func(s *openapi3.Schema) *openapi3.SchemaRef {
				return cmp.Or(s.Properties[name], s.AdditionalProperties.Schema)
			})
			if len(its) == 0 {
				fields = append(fields, path+"."+name)
			} else {
				fields = append(fields, undocumented(member, path+"."+name, its...)...)
			}
		}
	}
	return fields
}

// withParts returns schemas and all that they are composed of.
func withParts(schemas []*openapi3.Schema) []*openapi3.Schema {
	all := slices.Clone(schemas)
	for n := 0; n < len(all); n++ {
		for _, part := range slices.Concat(all[n].AllOf, all[n].AnyOf, all[n].OneOf) {
			all = append(all, part.Value)
		}
	}
	return all
}

// filled returns a value with something in every field, however deep. A type
// that holds itself does so once.
func filled(t reflect.Type, outer ...reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	if first := slices.Index(outer, t); first >= 0 && slices.Contains(outer[first+1:], t) {
		return v
	}
	outer = append(slices.Clip(outer), t)
	switch {
	case t == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Now()))
	case t == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte("1"))
	case t.Kind() == reflect.Struct:
		for field, member := range v.Fields() {
			if field.IsExported() {
				member.Set(filled(field.Type, outer...))
			}
		}
	case t.Kind() == reflect.Pointer:
		v.Set(filled(t.Elem(), outer...).Addr())
	case t.Kind() == reflect.Slice:
		v.Set(reflect.Append(v, filled(t.Elem(), outer...)))
	case t.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(filled(t.Key()), filled(t.Elem(), outer...))
	case t.Kind() == reflect.String:
		v.SetString("x")
	case t.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt() || v.CanUint() || v.CanFloat():
		v.Set(reflect.ValueOf(1).Convert(t))
	}
	return v
}

// The answers that tests provoke leave out most optional fields.
func TestEveryFieldOfTheVocabularyIsInTheDocument(t *testing.T) {
	for _, kind := range []reflect.Type{
		reflect.TypeFor[probes.Evaluation](), reflect.TypeFor[probes.Goroutines](),
		reflect.TypeFor[probes.EvalRequest](), reflect.TypeFor[probes.GoroutinesRequest](),
		reflect.TypeFor[probes.Build](), reflect.TypeFor[probes.DebugFile](), reflect.TypeFor[probes.Aggregate](),
		reflect.TypeFor[probes.Probe](), reflect.TypeFor[probes.Instance](), reflect.TypeFor[probes.Snapshot](),
		reflect.TypeFor[probes.Agent](), reflect.TypeFor[probes.Service](), reflect.TypeFor[probes.Process](),
		reflect.TypeFor[probes.Line](), reflect.TypeFor[probes.Variable](), reflect.TypeFor[probes.Token](),
		reflect.TypeFor[probes.Event](), reflect.TypeFor[probes.Series](), reflect.TypeFor[probes.Caller](),
		reflect.TypeFor[probes.BuildSource](),
	} {
		text, err := json.Marshal(filled(kind).Interface())
		must(t, err)
		var value any
		must(t, json.Unmarshal(text, &value))
		schema := document().Components.Schemas[kind.Name()].Value
		if fields := undocumented(value, kind.Name(), schema); len(fields) > 0 {
			slices.Sort(fields)
			t.Errorf("not in the document: %v", fields)
		}
	}
}

func TestTheDocumentIsValidAndHasEveryRoute(t *testing.T) {
	must(t, document().Validate(t.Context()))
	var served, documented []string
	must(t, chi.Walk(newRig(t).server.Handler().(chi.Routes), func(method, path string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		if path, ok := strings.CutPrefix(path, "/api/v1"); ok {
			served = append(served, method+" "+path)
		}
		return nil
	}))
	for path, item := range document().Paths.Map() {
		for method := range item.Operations() {
			documented = append(documented, method+" "+path)
		}
	}
	slices.Sort(served)
	slices.Sort(documented)
	if !slices.Equal(served, documented) {
		t.Errorf("served:     %v\ndocumented: %v", served, documented)
	}
}

func TestAnyFieldOfAPatchMayBeNull(t *testing.T) {
	r := newRig(t)
	r.newAgent("a", shop(1)).connect()
	id := r.create(nil).ID
	schema := document().Paths.Value("/probes/{id}").Patch.RequestBody.Value.Content.Get("application/json").Schema.Value
	var patches []map[string]any
	for name := range schema.Properties {
		patches = append(patches, map[string]any{name: nil})
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[probes.Limits]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if schema.Properties["limits"].Value.Properties[name] == nil {
			t.Errorf("the document's patch lacks limits.%s", name)
		}
		patches = append(patches, map[string]any{"limits": map[string]any{name: nil}})
	}
	for _, patch := range patches {
		if err := schema.VisitJSON(patch); err != nil {
			t.Errorf("the document refuses %v: %v", patch, err)
		}
		r.patch(id, patch)
	}
}

func TestEveryRouteWithEveryRoleAndWithNone(t *testing.T) {
	provider := oidctest.Start(t)
	r := newRig(t, withProvider(provider))
	admitted := map[string]string{"viewer": "viewer prober admin", "prober": "prober admin", "admin": "admin", "agent": "agent"}
	tokens := map[string]string{"none": "", "wrong": "not-a-token"}
	for role := range admitted {
		tokens[role] = r.token(probes.NewToken{Role: probes.Role(role)}).Secret
	}
	// A person calls from a browser, or from a command line. Signing out ends either, so each is made afresh for that.
	callers := func() map[string][]string {
		all := map[string][]string{}
		for role, token := range tokens {
			all[role+" token"] = bearer(token)
		}
		for _, role := range []string{"viewer", "prober", "admin"} {
			browser := r.signIn(provider, role+"@example.com", role+"s")
			if role != "admin" {
				all[role+" of a namespace"] = bearer(r.token(probes.NewToken{Role: probes.Role(role), Namespaces: []string{"staging"}}).Secret)
			}
			all[role+" browser"], all[role+" command"] = browser, bearer(r.logIn(browser).Secret)
		}
		return all
	}
	signedIn := callers()
	for path, item := range document().Paths.Map() {
		for method, op := range item.Operations() {
			request, need := method+" "+parameter.ReplaceAllString(path, "x"), fmt.Sprint(op.Extensions["x-role"])
			if need == "anyone" && (request == "POST /session" || strings.HasSuffix(request, " /session/provider")) {
				continue // these are how one signs in
			}
			these := signedIn
			if request == "DELETE /session" {
				these = callers()
			}
			for caller, headers := range these {
				role, _, _ := strings.Cut(caller, " ")
				status := r.as("", request, "{}", headers...).status
				switch {
				case admitted[role] == "" && status == 401:
				case slices.Contains(strings.Fields(admitted[need]), role) && status != 401 && status != 403 && status < 500:
				case admitted[role] != "" && !strings.Contains(admitted[need], role) && status == 403:
				default:
					t.Errorf("%s needs %s, and answered %s with %d", request, need, caller, status)
				}
			}
		}
	}
	if a := r.as("", "GET /no/such/route", nil); a.status != 401 {
		t.Errorf("an unknown route answered %d to no token", a.status)
	}
}
