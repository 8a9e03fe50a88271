package api

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/server/internal/validate"
)

var bodies = []string{
	`{"target":{"service":" shop","labels":{"a":"b"}},"function":"Cart.Add","at":"Entry","allow":["inlined"],"limits":{"rate":2.5,"depth":0}}`,
	`{"target":{"pid":4},"file":"a\\b.go","line":3,"when":"a > 1","watch":["b.c"],"log":"{a}","ttl":"1h 5m","paused":true}`,
	`{"target":{"host":"h"},"function_pattern":"^main\\.","watch":[],"limits":null}`,
}

func accept(text []byte) (probes.Spec, error) {
	spec := probes.Spec{Limits: probes.DefaultLimits()}
	err := decode(text, &spec)
	if err == nil {
		_, err = validate.Tidy(&spec)
	}
	return spec, err
}

// checkBody wants any text refused in words for the caller, or else accepted
// as a spec that an empty patch would leave as it is.
func checkBody(t *testing.T, text []byte) (accepted bool) {
	spec, err := accept(text)
	if err != nil {
		if !errors.As(err, new(*probes.Refusal)) && !errors.As(err, new(*problem.Error)) {
			t.Fatalf("%q: %v would be a 500", text, err)
		}
		return false
	}
	stored, _ := json.Marshal(spec)
	if again, err := accept(stored); err != nil || !reflect.DeepEqual(again, spec) {
		t.Fatalf("%q became %+v, and then %+v, %v", text, spec, again, err)
	}
	return true
}

func TestADamagedBodyIsRefusedOrAcceptedForGood(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, body := range bodies {
		if !checkBody(t, []byte(body)) {
			t.Errorf("%s is refused", body)
		}
		for range 1000 {
			text := []byte(body)
			text[random.IntN(len(text))] = `"{}[],: -019aZ`[random.IntN(14)]
			checkBody(t, text)
		}
	}
}

func FuzzProbeBody(f *testing.F) {
	for _, body := range bodies {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, text []byte) { checkBody(t, text) })
}

func TestAFileAndLineMayComeInOneField(t *testing.T) {
	for _, field := range []string{"file", "function"} {
		spec, err := accept([]byte(`{"target":{"pid":4},"` + field + `":"shop/cart.go:47 +0x1d"}`))
		if err != nil || spec.Function != "" || spec.File != "shop/cart.go" || spec.Line != 47 || spec.At != "" {
			t.Errorf("in %s: %+v, %v", field, spec, err)
		}
	}
}

func TestARefusedBodyNamesItsField(t *testing.T) {
	for body, want := range map[string]probes.Refusal{
		`{"limits": {"rte": null}}`: {Field: "limits.rte", Detail: `"rte" is not a field that can be set here`},
		`{"watch": ["a", 5]}`:       {Field: "watch[1]", Detail: "watch[1] must be a string, not the number that was sent"},
		` {"line": 1.5}`:            {Field: "line", Detail: "line must be a whole number, not the number 1.5 that was sent"},
		`{"target": []}`:            {Field: "target", Detail: "target must be an object, not the array that was sent"},
	} {
		got, ok := errors.AsType[*probes.Refusal](decode([]byte(body), new(probes.Spec)))
		if !ok || got.Field != want.Field || got.Detail != want.Detail {
			t.Errorf("%s: %+v, want %+v", body, got, want)
		}
	}
}

func TestABodyIsReadAsTheStandardLibraryReadsIt(t *testing.T) {
	odd := []string{`{"Line": 1, "LINE": 2, "line": 3}`, "{\"log\": \"caf\xe9\"}", `{"limits": {"rate": null}, "watch": null}`}
	for _, body := range append(odd, bodies...) {
		got, want := probes.Spec{Limits: probes.DefaultLimits()}, probes.Spec{Limits: probes.DefaultLimits()}
		err := errors.Join(decode([]byte(body), &got), json.Unmarshal([]byte(body), &want))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v and %v, want %+v", body, got, err, want)
		}
	}
}
