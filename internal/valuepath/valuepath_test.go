package valuepath

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

func variables(t testing.TB) (all []probes.Value) {
	err := json.Unmarshal([]byte(`[
		{"name":"n","kind":"int","value":"-7"}, {"name":"n2","kind":"uint8","value":"200"},
		{"name":"f","kind":"float64","value":"0.1"}, {"name":"err","kind":"interface","nil":true},
		{"name":"gone","kind":"ptr","unavailable":{"code":"optimized_out","reason":"it is dead here"}},
		{"name":"c","kind":"ptr","children":[{"kind":"struct","children":[
			{"name":"Name","kind":"string","value":"Al\"","len":3},
			{"name":"Note","kind":"string","value":"cu","len":9,"truncated":true},
			{"name":"Items","kind":"slice","len":5,"truncated":true,"children":[{"kind":"int","value":"4"}]},
			{"name":"Tags","kind":"map","len":1,"children":[{"key":{"kind":"string","value":"a].b"},"kind":"bool","value":"true"}]}]}]},
		{"name":"c.Items[3]","kind":"int","value":"9"}]`), &all)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestAnExpressionHasItsValueOrSaysWhyNot(t *testing.T) {
	for text, want := range map[string]string{
		" n ": "-7", "c.Items[0]": "4", "c.Items[3]": "9", `c.Tags["a].b"]`: "true", "n/2 - c.Items[0]": "-7",
		"len(c.Items) > 4 && err == nil": "true", `c.Name + "!"`: `"Al\"!"`, "f*3": "0.30000000000000004", "int(n2) + n": "193",
		"c != nil": "true",

		"n2 + n2": "overflows", "n + n2": "mismatched", "n/0": "division by zero", "c.Items[1]": "not in the part of c.Items",
		`c.Note == "cu"`: "captured whole", "gone.X": "it is dead here", "gone != nil": "it is dead here", "err.X": "err is nil",
		"c.Nam": "there is no c.Nam", "main.n": ErrNoVariable.Error(), "n +": "cannot be read", "n + limit": "undefined: limit",
	} {
		v, err := Compute(variables(t), text)
		if err == nil && render.Line(v, 100) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, %v; want %s", text, v, err, want)
		}
	}
}

func TestArithmeticAgreesWithGo(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		a, b := r.IntN(2001)-1000, r.IntN(1000)+1
		all := []probes.Value{{Name: "a", Kind: "int", Value: new(fmt.Sprint(a))}, {Name: "b", Kind: "int", Value: new(fmt.Sprint(b))}}
		got, err := Compute(all, "b-a*a/b + a%b - -a>>1")
		if want := fmt.Sprint(b - a*a/b + a%b - -a>>1); err != nil || *got.Value != want {
			t.Fatalf("with %d and %d: got %v, %v; want %s", a, b, got, err, want)
		}
	}
}

func FuzzCompute(f *testing.F) {
	f.Add(`len(c.Items) + n > 1 || c.Tags["a].b"]`)
	all := variables(f)
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := Compute(all, text); (v == nil) == (err == nil) {
			t.Errorf("got %v and %v", v, err)
		}
	})
}
