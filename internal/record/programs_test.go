package record_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/record"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/testutil/oneline"
	"github.com/borescope/borescope/internal/testutil/rootless"
	"github.com/borescope/borescope/probes"
)

// These tests decode records of a real program, made without root.

func runValues(t *testing.T, function string, limits probes.Limits) *rootless.Result {
	build := rootless.Open(t, fixture.Build(t, "testdata/values"))
	return build.Run(t, probes.Spec{Function: function, At: probes.AtEntry, Limits: limits})
}

func deepLimits() probes.Limits {
	limits := probes.DefaultLimits()
	limits.Depth, limits.Burst = 6, 100
	return limits
}

// fieldsOfAll is what the fixture puts in its struct.
var fieldsOfAll = map[string]string{
	"Small":  "-128",
	"Large":  "18446744073709551615",
	"Ratio":  "-0.25",
	"Text":   `"héllo"`,
	"Bytes":  "‹ff 00›",
	"List":   "[-1 2]",
	"Table":  `map["k":[3]]`,
	"Queue":  "chan(1/3 closed:true)",
	"Ring":   "&{N:1 Next:&{N:2 Next:cycle}}",
	"Wait":   "‹1m30s›",
	"Err":    "‹open: denied›",
	"Boxed":  "(main.node){N:4 Next:nil}",
	"Login":  `{User:"ann" Password:<redacted>}`,
	"Astray": "nil",
}

func fieldsOf(s *probes.Snapshot) []probes.Value { return s.Args[0].Children[0].Children }

func TestValuesOfStaticTypes(t *testing.T) {
	r := runValues(t, "main.typed", deepLimits())
	fields := fieldsOf(r.Snapshots[0])
	if len(fields) != len(fieldsOfAll) {
		t.Errorf("%d fields, want %d", len(fields), len(fieldsOfAll))
	}
	for _, f := range fields {
		if got, want := oneline.Value(f), fieldsOfAll[f.Name]; got != want {
			t.Errorf("%s = %s, want %s", f.Name, got, want)
		}
	}
	astray := fieldsOf(r.Snapshots[1])[len(fields)-1]
	if got := oneline.Value(astray); !strings.Contains(got, "<unreadable>") {
		t.Errorf("a pointer to no page = %s", got)
	}
}

func TestValuesInInterfacesReadTheSame(t *testing.T) {
	r := runValues(t, "main.show", deepLimits())
	if len(r.Snapshots) != 11 {
		t.Errorf("%d snapshots of 11 calls", len(r.Snapshots))
	}
	for _, s := range r.Snapshots {
		name := *s.Args[0].Value
		if got, want := oneline.Value(s.Args[1].Children[0]), fieldsOfAll[name]; got != want {
			t.Errorf("%s = %s, want %s", name, got, want)
		}
	}
}

func TestLimitsCutValuesAndSaySo(t *testing.T) {
	limits := probes.DefaultLimits()
	limits.String, limits.Items, limits.Depth = 4, 2, 2
	got := oneline.Values(runValues(t, "main.large", limits).Snapshots[0].Args)
	if want := `text="abab"…1000 list=[1 2 …5] chain=&{N:1 Next:&{N:2 Next:<depth_limit>}}`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// decodeDamaged requires an error or a snapshot that can be sent, and no panic.
func decodeDamaged(t *testing.T, r *rootless.Result, data []byte) {
	snapshot, err := record.NewDecoder(&r.Plan.Schema).Decode(data)
	if err != nil || snapshot == nil {
		return
	}
	if _, err := json.Marshal(snapshot.Args); err != nil {
		t.Errorf("%v, from %x", err, data)
	}
}

// A target may change its memory while it is copied, so a record may hold anything.
func TestDamagedRecordsDecodeOrAreRefused(t *testing.T) {
	r := runValues(t, "main.typed", deepLimits())
	whole := r.Records[0]
	for size := range whole {
		decodeDamaged(t, r, bytes.Clone(whole[:size]))
	}
	random := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		data := bytes.Clone(whole)
		for range 1 + random.IntN(4) {
			data[random.IntN(len(data))] = byte(random.Uint32())
		}
		decodeDamaged(t, r, data)
	}
}
