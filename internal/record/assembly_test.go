package record_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/record"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/testutil/rootless"
	"github.com/borescope/borescope/internal/vm"
	"github.com/borescope/borescope/probes"
)

func recordSteps(t testing.TB) *rootless.Result {
	build := rootless.Open(t, fixture.Build(t, "testdata/steps"))
	return build.Run(t, probes.Spec{Function: "main.work", Record: &probes.Record{}})
}

// assemble returns the snapshots of some records, and checks that nothing is held afterwards.
func assemble(t *testing.T, schema *capture.Schema, records [][]byte) (snapshots []*probes.Snapshot) {
	assembler := record.NewAssembler(schema)
	var done []*record.Recording
	for _, data := range records {
		if r := assembler.Add(data, true, time.Now()); r != nil {
			done = append(done, r)
		}
	}
	for _, r := range append(done, assembler.Flush()...) {
		if s, err := record.NewDecoder(schema).DecodeRecording(r); err == nil {
			snapshots = append(snapshots, s)
		}
	}
	if held := assembler.Bytes(); held != 0 {
		t.Errorf("%d bytes are still held", held)
	}
	return snapshots
}

func stepKind(schema *capture.Schema, data []byte) (capture.StepKind, bool) {
	var h vm.Header
	if _, err := binary.Decode(data, binary.LittleEndian, &h); err != nil || h.Kind != vm.KindStep {
		return 0, false
	}
	return schema.Captures[h.Capture].Step.Kind, true
}

func TestRecordingThatLosesAnyStepSaysSo(t *testing.T) {
	run := recordSteps(t)
	schema := &run.Plan.Schema
	if whole := assemble(t, schema, run.Records); len(whole) != 1 || whole[0].StepsTruncated {
		t.Fatalf("with every record: %+v", whole)
	}
	seen := map[capture.StepKind]int{}
	for i, data := range run.Records {
		kind, isStep := stepKind(schema, data)
		if seen[kind]++; !isStep || kind == capture.StepJudged || seen[kind] > 8 && i < len(run.Records)-20 {
			continue
		}
		got := assemble(t, schema, slices.Delete(slices.Clone(run.Records), i, i+1))
		if len(got) != 1 || !got[0].StepsTruncated || got[0].StepsCut == nil || got[0].Outcome != probes.Returned {
			t.Errorf("without record %d, of kind %d, the recording passes for whole", i, kind)
		}
	}
	if len(seen) < 11 {
		t.Errorf("only these kinds of step were sent: %v", seen)
	}
}

// damage changes bytes of the headers and the words that start steps, and moves records.
func damage(records [][]byte, random *rand.Rand) [][]byte {
	records = slices.Clone(records)
	for range 1 + random.IntN(6) {
		i, j := random.IntN(len(records)), random.IntN(len(records))
		if random.IntN(3) == 0 {
			records[i], records[j] = records[j], records[i]
			continue
		}
		records[i] = bytes.Clone(records[i])
		records[i][random.IntN(min(len(records[i]), vm.HeaderBytes+capture.StepBytes)/4)*4] = byte(random.IntN(40))
	}
	return records
}

func FuzzDamagedRecordings(f *testing.F) {
	run := recordSteps(f)
	for seed := range uint64(100) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		assemble(t, &run.Plan.Schema, damage(run.Records, rand.New(rand.NewPCG(seed, 0))))
	})
}
