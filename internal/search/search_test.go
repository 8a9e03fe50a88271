package search

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/borescope/borescope/probes"
)

const quote = `{"host": "web-1", "goroutine": 77, "outcome": "returned", "duration_ns": 150000000, "args": [
	{"name": "to", "kind": "ptr", "children": [{"kind": "struct", "children": [
		{"name": "Name", "kind": "string", "value": "Ada Byron"},
		{"name": "Address", "kind": "struct", "children": [{"name": "Country", "kind": "string", "value": "UK"}]},
		{"name": "Note", "kind": "string", "value": "leave it", "truncated": true, "len": 40},
		{"name": "Token", "kind": "string", "unavailable": {"code": "redacted"}},
		{"name": "Next", "kind": "ptr", "address": "0x10", "unavailable": {"code": "depth_limit"}},
		{"name": "Boss", "kind": "ptr", "nil": true}]}]},
	{"name": "tries", "kind": "int", "unavailable": {"code": "unproven"}, "initial": {"kind": "int", "value": "5"}},
	{"name": "qty", "kind": "int", "value": "12"},
	{"name": "id", "kind": "uint64", "value": "18446744073709551615"},
	{"name": "state", "kind": "int", "value": "2", "display": "Paid"},
	{"name": "url", "kind": "string", "value": "/?a=b"},
	{"name": "tags", "kind": "slice", "children": [{"kind": "string", "value": "x"}, {"kind": "string", "value": "y"}]},
	{"name": "m", "kind": "map", "children": [{"key": {"kind": "string", "value": "a <b>"}, "kind": "int", "value": "1"}]}],
	"results": [{"name": "err", "type": "error", "kind": "interface", "display": "dial: i/o timeout"}]}`

func decode(t testing.TB, text string) *probes.Snapshot {
	var s probes.Snapshot
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		t.Fatal(err)
	}
	return &s
}

func TestSearchesAsPeopleTypeThem(t *testing.T) {
	s := decode(t, quote)
	for want, searches := range map[Verdict][]string{
		Yes: {
			"", " TIMEOUT  ada ", `"uk"`, "to.Address.Country=UK", `Country == "UK"`, "country==uk", "Address.Country = 'UK'", "Country = “UK”",
			"Country!=US", "Name=Ada Byron", `Name="Ada Byron"`, "Name=Ada Byron timeout qty=12", "Country=UK timeout", "Country!=US && timeout",
			`Country=="UK"&&qty>3`, "qty > 3", "qty<=12", "qty=12.0", "id>18446744073709551614", "state=paid", "state=2", "a=b", "Boss=nil",
			"initial(tries)=5", "initial(tries)>4",
			"err!=nil", "Next!=nil", "Note!=other", "leave", "tags[1]=y", `m["a <b>"]=1`, "web-1", "host=web-1", "failed()=true", "duration()>100ms",
		},
		No: {
			"timeout paris", `"u"`, "country", "Country=U", "Country!=UK", "Name=Ada", "Name=Ada Lovelace", "Country=UK paris", "qty=1", "qty>12",
			"id=18446744073709551614", "err=nil", `Boss="nil"`, `Note="leave it"`, `"leave it"`, "failed()=false", "true", "Token=x Country=US",
		},
		Undecided: {"tries=5", "tries!=5", "Token=x", "Token!=x", `Note="leave it outside"`, `Note!="leave it outside"`, "ountry=UK", "Contry!=UK", "Boss.Name!=x", "Next=x"},
	} {
		for _, text := range searches {
			if q, err := Parse(text, nil); err != nil || q.Match(s) != want {
				t.Errorf("%s: got %v, %v; want %v", text, q.Match(s), err, want)
			}
		}
	}
}

func TestFailedAndPanickedMeanWhatTheyDoInAConditionOrAreUndecided(t *testing.T) {
	for ending, want := range map[string][2]Verdict{
		`"panicked"`:                  {No, Yes},
		`"unfinished"`:                {Undecided, Undecided},
		`"returned", "message": "ok"`: {Undecided, No},
		`"returned", "results": []`:   {No, No},
		`"returned", "results": [{"type": "error", "nil": true}]`:             {No, No},
		`"returned", "results": [{"type": "error", "display": "EOF"}]`:        {Yes, No},
		`"returned", "results": [{"type": "*shop.Denial", "is_error": true}]`: {Yes, No},
		`"returned", "results": [{"type": "*fs.PathError"}]`:                  {Undecided, No},
		`"returned", "results": [{"unavailable": {"code": "no_debug_info"}}]`: {Undecided, No},
	} {
		s := decode(t, `{"outcome": `+ending+`}`)
		for i, text := range []string{"failed()=true", "panicked()=true"} {
			if q, err := Parse(text, nil); err != nil || q.Match(s) != want[i] {
				t.Errorf("%s on %s: got %v, %v; want %v", text, ending, q.Match(s), err, want[i])
			}
		}
	}
}

func TestASearchReachesCallersAndRecordedStepsWhereTheCallHasNoSuchName(t *testing.T) {
	s := decode(t, `{"args": [{"name": "n", "kind": "int", "value": "1"}],
		"stack": [{}, {"variables": [{"name": "user", "kind": "string", "value": "Ada"}, {"name": "n", "kind": "int", "value": "2"}]}],
		"steps": [{"changed": [{"name": "due", "kind": "int", "value": "0"}]},
			{"call": {"steps": [{"changed": [{"name": "depot", "kind": "string", "value": "ghent"}]}]}}]}`)
	for text, want := range map[string]Verdict{"ada": Yes, "user=Ada": Yes, "due=0": Yes, "due>0": No, "ghent": Yes, "n=1": Yes, "n=2": No} {
		if q, err := Parse(text, nil); err != nil || q.Match(s) != want {
			t.Errorf("%s: got %v, %v; want %v", text, q.Match(s), err, want)
		}
	}
}

func TestAFilterIsExact(t *testing.T) {
	s := decode(t, quote)
	for filter, want := range map[string]Verdict{
		`to.Address.Country == "UK"`: Yes, `to.Address.Country == "uk"`: No, `to.Address.Country != "uk"`: Yes, `Country == "UK"`: Undecided,
		`err == "dial: i/o timeout"`: Yes, `m["a <b>"] == 1`: Yes, `to.Boss != nil`: No,
	} {
		if q, err := Parse("", []string{filter}); err != nil || q.Match(s) != want {
			t.Errorf("%s: got %v, %v; want %v", filter, q.Match(s), err, want)
		}
	}
}

func TestWhatIsUnclearIsRefusedWithItsCause(t *testing.T) {
	for text, says := range map[string]string{
		"Name!=Ada Byron": `write name != "ada byron"`, "qty>": "needs a value", "qty>many": "a number", "a || b": "||",
		strings.Repeat("a ", 33): "32 words", strings.Repeat("a", 5000): "4096",
	} {
		if _, err := Parse(text, nil); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%.40s: got %v, want %q", text, err, says)
		}
	}
}

func TestAFilterMadeFromAValueKeepsItsSnapshotAndItsInverseDropsIt(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	parts := []string{`"`, `\`, " == ", " != ", "\n", "]", ".", "é", "a", strings.Repeat("z", 250)}
	tricky := func() (text, quoted string) {
		for range rng.IntN(6) {
			text += parts[rng.IntN(len(parts))]
		}
		encoded, _ := json.Marshal(text)
		return text, string(encoded)
	}
	for range 1000 {
		key, quotedKey := tricky()
		value, quotedValue := tricky()
		with := func(value string) *probes.Snapshot {
			entry := probes.Value{Key: &probes.Value{Kind: "string", Value: &key}, Kind: "string", Value: &value}
			return &probes.Snapshot{Args: []probes.Value{{Name: "m", Kind: "map", Children: []probes.Value{entry}}}}
		}
		for operator, want := range map[string]Verdict{" == ": Yes, " != ": No} {
			filter := "m[" + quotedKey + "]" + operator + quotedValue
			if q, err := Parse("", []string{filter}); err != nil || q.Match(with(value)) != want || q.Match(with(value+"!")) != Yes-want {
				t.Fatalf("%s: %v", filter, err)
			}
		}
	}
}

func FuzzSearch(f *testing.F) {
	for _, seed := range []string{`a="b c" d`, `m["x"] != 1`, "n>1e999999999", "'", "a=\f\u2003b", "x == '"} {
		f.Add(seed)
	}
	s := decode(f, quote)
	f.Fuzz(func(t *testing.T, text string) {
		for _, filters := range [][]string{nil, {text}} {
			q, err := Parse(text, filters)
			if err != nil {
				continue
			}
			if narrower, err := Parse(text, append(filters, "qty == 13")); err == nil && (narrower.Match(s) != No || q.Match(s) > Yes) {
				t.Errorf("%q overrides a filter", text)
			}
		}
	})
}
