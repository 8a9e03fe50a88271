package property

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/borescope/borescope/bpf"
	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/internal/record"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

// subject builds testdata/conditions, with the default rules of redaction.
func subject(f *testing.F) *direct.Build {
	g := newGenerator(0)
	g.trials(0, nil)
	build := g.build(f, "conditions")
	build.Options = plan.Options{}
	return build
}

// Whatever is typed is compiled or refused, and never makes the planner fail.
func FuzzCompile(f *testing.F) {
	build := subject(f)
	for i, e := range newGenerator(0).trials(100, compiles(f)) {
		f.Add(e.text, uint8(i))
	}
	for _, text := range []string{
		"duration() > 5*time.Millisecond || panicked()", `"os".Args[0] == "a"`, "x.([]uint8)[1:][0]", "x.(map[string]int)", "x.([2]*main.Inner)", "result(5).(*Failure)",
		"1<<62 + 0x1p-2 > 'a'", "a {p.S} {{b}} {len(s)}", "&p", "p.Ints[1:2:3]", "func() {}", "Node{}", "<-p.Ch", "2i", "true == !false", `"abc"[1]`, "nil == nil",
	} {
		for use := range uint8(6) {
			f.Add(text, use)
		}
	}
	f.Fuzz(func(t *testing.T, text string, use uint8) {
		spec := probes.Spec{Function: "main.subject", At: []probes.At{probes.AtCall, probes.AtEntry}[use&1], Log: "hit"}
		switch use / 2 % 3 {
		case 0:
			spec.When = text
		case 1:
			spec.Watch = []string{text}
		default:
			spec.Log = text
		}
		_, err := build.Compile(spec)
		if _, refused := errors.AsType[*probes.Refusal](err); err != nil && !refused {
			t.Fatal(err)
		}
	})
}

// records returns a call probe's plan, and the records that it sends while a program reads its input.
func records(f *testing.F, build *direct.Build, spec probes.Spec, input string) (planned *plan.Plan, sent [][]byte) {
	spec.Limits = direct.Unlimited()
	spec.Limits.Items, spec.Limits.String = 10, 32 // short records make for quick runs
	planned, err := build.Compile(spec)
	must(f, err)
	kernel, err := bpf.Load(bpf.Options{})
	must(f, err)
	defer kernel.Close()
	cmd := exec.Command(build.Path)
	in, err := cmd.StdinPipe()
	must(f, err)
	defer in.Close()
	must(f, cmd.Start())
	instance, err := kernel.Install(cmd.Process.Pid, build.File, &planned.Program, bpf.InstallOptions{Rate: 1e9, Burst: 1 << 20})
	must(f, err)
	must(f, instance.Arm())
	_, err = fmt.Fprint(in, input)
	must(f, errors.Join(err, in.Close(), cmd.Wait(), kernel.Flush()))
	for {
		rec, err := kernel.Read()
		if errors.Is(err, bpf.ErrFlushed) && len(sent) > 0 {
			return planned, sent
		}
		must(f, err)
		sent = append(sent, rec.Data)
	}
}

// Whatever a target has in its memory decodes to a snapshot of bounded size, or to an error.
func FuzzDecode(f *testing.F) {
	if os.Geteuid() != 0 && os.Getenv("CI") == "" {
		f.Skip("the seeds are real records, which need root")
	}
	var plans []*plan.Plan
	seed := func(planned *plan.Plan, sent [][]byte) {
		for ; len(sent) > 1; sent = sent[2:] {
			f.Add(uint8(len(plans)), sent[0], sent[1])
		}
		plans = append(plans, planned)
	}
	seed(records(f, subject(f), probes.Spec{Function: "main.subject"}, "0 1\n0 2\n"))
	seed(records(f, subject(f), probes.Spec{Function: "main.subject", Watch: []string{"p.ByAny", "err"}, Log: "{v.Inner} {text} {x}"}, "0 1\n0 2\n0 3\n"))
	zoo := direct.Open(f, fixture.Build(f, "../capture/testdata/zoo"))
	seed(records(f, zoo, probes.Spec{Function: "main.dynamic"}, "composites\ninterfaces\nreferences\nmaps\ndisplays\nerrors\nsecrets\n"))

	f.Fuzz(func(t *testing.T, which uint8, entry, end []byte) {
		d := record.NewDecoder(&plans[int(which)%len(plans)].Schema)
		first, _ := d.Decode(append([]byte(nil), entry...)) // an error is a fair answer
		second, _ := d.Decode(append([]byte(nil), end...))
		text, err := json.Marshal(append(d.Flush(time.Now().Add(time.Hour)), first, second))
		if err != nil || len(text) > 16<<20 {
			t.Fatalf("%d bytes of JSON: %v", len(text), err)
		}
	})
}
