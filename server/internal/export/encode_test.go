package export

import (
	"fmt"
	"strings"
	"testing"
)

func one(t *testing.T, document string) snapshot {
	t.Helper()
	batch := parse([][]byte{[]byte(document)})
	if len(batch) != 1 {
		t.Fatalf("%s does not parse", document)
	}
	return batch[0]
}

func TestAttributesAreRightOrSayWhyNot(t *testing.T) {
	s := one(t, `{"args":[
		{"name":"c","kind":"ptr","children":[{"kind":"struct","children":[
			{"name":"id","value":"7"},
			{"name":"token","unavailable":{"code":"redacted"}},
			{"name":"items","kind":"map","len":9,"children":[{"key":{"value":"k"},"value":"v"}]}]}]},
		{"name":"empty","value":"","len":0},
		{"name":"cut","value":"ab","len":900,"truncated":true},
		{"name":"raw","base64":"/w=="},
		{"name":"d","value":"1000","display":"1µs"},
		{"name":"p","nil":true},
		{"name":"p","value":"shadowed"}]}`)
	a := describe(s.Snapshot)
	var got []string
	for _, kv := range a.list {
		got = append(got, strings.TrimPrefix(kv.Key, "borescope.args.")+"="+kv.Value.GetStringValue())
	}
	want := "empty= cut=ab… raw=base64:/w== d=1µs p=nil c.id=7 c.token=<redacted> c.items=<len 9>"
	if strings.Join(got, " ") != want || a.dropped != 1 {
		t.Errorf("got %q with %d dropped, want %q with 1", got, a.dropped, want)
	}
}

func TestAnInitialValueHasAnAttributeOfItsOwn(t *testing.T) {
	s := one(t, `{"locals":[{"name":"o","unavailable":{"code":"unproven"},
		"initial":{"kind":"struct","children":[{"name":"ID","value":"7"}]}}]}`)
	var got []string
	for _, kv := range describe(s.Snapshot).list {
		got = append(got, kv.Key+"="+kv.Value.GetStringValue())
	}
	if want := "borescope.locals.o=<unproven> borescope.initial.o.ID=7"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAttributesAreBounded(t *testing.T) {
	var locals []string
	for i := range 300 {
		locals = append(locals, fmt.Sprintf(`{"name":"v%d","value":"x%s"}`, i, strings.Repeat("é", 600)))
	}
	s := one(t, `{"locals":[`+strings.Join(locals, ",")+`]}`)
	r := s.logRecord()
	if len(r.Attributes) != 96 || r.DroppedAttributesCount != 204 || !strings.HasSuffix(r.Attributes[0].Value.GetStringValue(), "é…") {
		t.Errorf("there are %d attributes, and %d dropped", len(r.Attributes), r.DroppedAttributesCount)
	}
	_, err := encodeLogs([]snapshot{s}) // which refuses half a character
	must(t, err)
}

func TestOnlyAKnownFailureIsAnError(t *testing.T) {
	for members, want := range map[string]string{
		`"results":[{"type":"error","nil":true}]`:                                           "",
		`"results":[{"type":"error","unavailable":{"code":"optimized_out"}}]`:               "",
		`"results":[{"type":"int","value":"1"}]`:                                            "",
		`"results":[{"type":"error","display":"out of stock"}]`:                             "out of stock",
		`"results":[{"type":"error","kind":"interface","children":[{"type":"*main.Odd"}]}]`: "*main.Odd",
		`"outcome":"panicked","panic":{"kind":"interface","children":[{"value":"boom"}]}`:   "panic: boom",
	} {
		if status := one(t, "{"+members+"}").span().Status; status.GetMessage() != want || (status == nil) != (want == "") {
			t.Errorf("%s: the status is %v, want %q", members, status, want)
		}
	}
}

func TestOnlyAFinishedCallIsASpan(t *testing.T) {
	for document, want := range map[string]bool{
		`{"outcome":"returned"}`: true, `{"outcome":"panicked"}`: true, `{"outcome":"unfinished"}`: false,
		`{"message":"\"outcome\":\"returned\""}`: false,
	} {
		if isFinishedCall([]byte(document)) != want {
			t.Errorf("%s: want %v", document, want)
		}
	}
}

func TestASpanWithNoGoodContextIsARoot(t *testing.T) {
	for _, document := range []string{`{"id":"a"}`, `{"id":"a","trace_id":"abcd","span_id":"0102030405060708"}`} {
		if span := one(t, document).span(); len(span.TraceId) != 16 || len(span.SpanId) != 8 || span.ParentSpanId != nil {
			t.Errorf("%s became %v", document, span)
		}
	}
}
