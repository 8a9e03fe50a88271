package dapserver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/probes"
)

// recording is of a function f, whose line 11 is `b := g(h())`, and whose loop at line 12 has rounds left out.
const recording = `{"function":"f","line":10,"return_line":14,"outcome":"returned",
	"args":[{"name":"a","value":"1"}],"results":[{"name":"r0","value":"9"}],"steps":[
	{"line":11,"changed":[{"name":"b","value":"2"}]},
	{"line":11,"call":{"function":"h","line":30,"results":[{"name":"r0","value":"3"}]}},
	{"line":11,"call":{"function":"g","line":20,"steps":[{"line":21,"changed":[{"name":"x","value":"4"}]},
		{"line":22,"declared":["x"],"changed":[{"name":"x","value":"5"}]},{"line":23},{"line":25,"left":["x"]}]}},
	{"line":12,"changed":[{"name":"i","value":"0"}]},
	{"line":12,"skipped":{"steps":9},"changed":[{"name":"i","value":"9"}]},
	{"line":14}]}`

func (r *replay) String() string {
	var all []string
	for _, f := range r.frames() {
		text := fmt.Sprintf("%s:%d", f.Function, f.Line)
		for _, s := range f.scopes {
			for _, v := range s.values {
				text += " " + v.Name + "=" + *v.Value
				if s.name == beforeGap {
					text += "?"
				}
			}
		}
		all = append(all, text)
	}
	return strings.Join(all, " < ")
}

func TestSteppingShowsOnlyWhatHasHappened(t *testing.T) {
	var s probes.Snapshot
	if err := json.Unmarshal([]byte(recording), &s); err != nil {
		t.Fatal(err)
	}
	r := newReplay(&s)
	for i, step := range []struct {
		move func() bool
		want string
	}{
		{r.back, "stays at f:11 a=1"},
		{r.into, "h:30 r0=3 < f:11 a=1"},
		{r.into, "g:21 < f:11 a=1"},
		{r.over, "g:22 x=4 < f:11 a=1"},
		{r.over, "g:23 x=5 < f:11 a=1"},
		{r.over, "g:25 x=4 < f:11 a=1"},
		{r.back, "g:23 x=5 < f:11 a=1"},
		{r.out, "f:12 a=1 b=2"},
		{r.back, "f:11 a=1"},
		{r.over, "f:12 a=1 b=2"},
		{r.over, "f:12 a=1? b=2? i=0?"},
		{r.over, "f:14 i=9 a=1? b=2?"},
		{r.out, "f:14 r0=9 i=9 a=1? b=2?"},
		{r.over, "stays at f:14 r0=9 i=9 a=1? b=2?"},
	} {
		got := ""
		if !step.move() {
			got = "stays at "
		}
		if got += r.String(); got != step.want {
			t.Fatalf("step %d: got %s, want %s", i, got, step.want)
		}
	}
}

func FuzzServe(f *testing.F) {
	f.Add(`{"seq":1,"type":"request","command":"initialize","arguments":{"linesStartAt1":false}}`)
	f.Add(`{"seq":1,"type":"request","command":"attach","arguments":{"target":7}}`)
	f.Add(`{"seq":1,"type":"request","command":"next"`)
	f.Fuzz(func(t *testing.T, message string) {
		var out bytes.Buffer
		in := strings.NewReader(fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(message), message))
		err := Serve(t.Context(), in, &out, func() (*client.Client, error) { return nil, fmt.Errorf("no server") })
		if err == nil && out.Len() == 0 {
			t.Error("it got no answer")
		}
	})
}
