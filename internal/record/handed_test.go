package record_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/testutil/rootless"
	"github.com/borescope/borescope/probes"
)

func openHanded(t *testing.T) *rootless.Build {
	build := rootless.Open(t, fixture.Build(t, "testdata/handed"))
	build.Options.Redact = redact.New(nil, []string{"example.com/handed/vault"})
	return build
}

// runHanded returns the first snapshot of a run, which must lack the secret and have some other text.
func runHanded(t *testing.T, build *rootless.Build, spec probes.Spec, frames int, how, want string) *probes.Snapshot {
	t.Helper()
	spec.Limits = deepLimits()
	spec.Limits.Frames = frames
	snapshots := build.Run(t, spec, how, "db", "hunter2").Snapshots
	text, err := json.Marshal(snapshots)
	fixture.Must(t, err)
	if strings.Contains(strings.ToLower(string(text)), "hunter2") || !strings.Contains(string(text), want) {
		t.Fatalf("%s: want %s and no secret in %s", how, want, text)
	}
	return snapshots[0]
}

func TestACalleeDoesNotShowWhatItsCallerHides(t *testing.T) {
	build := openHanded(t)
	for _, spec := range []probes.Spec{{On: probes.OnError}, {Function: "main.send"}} {
		spec.At = map[bool]probes.At{true: probes.AtEntry}[spec.On == ""]
		s := runHanded(t, build, spec, 3, "connect", "a caller has passed it a secret")
		if host := s.Stack[1].Variables[0]; host.Value == nil || *host.Value != "db" {
			t.Errorf("the argument beside the secret is %+v", host)
		}
	}
}

func TestAFailureThatIsMadeFromASecretHasOnlyItsType(t *testing.T) {
	build := openHanded(t)
	for how, want := range map[string]string{
		"format": "*errors.errorString", "new": "*errors.errorString", "literal": "*main.refusal", "plain": "7 bytes are too few",
	} {
		runHanded(t, build, probes.Spec{On: probes.OnError}, 3, how, want)
		runHanded(t, build, probes.Spec{On: probes.OnError, Log: "it is {error}"}, 0, how, want)
	}
	runHanded(t, build, probes.Spec{On: probes.OnPanic}, 3, "panic", "puts a secret in its text")
}

func TestACallHidesTheFailuresOfAFunctionThatPutsASecretInOne(t *testing.T) {
	build := openHanded(t)
	for _, how := range []string{"format", "new", "literal", "panic"} {
		runHanded(t, build, probes.Spec{Function: "main.login"}, 0, how, "puts a secret in an error or a panic")
		runHanded(t, build, probes.Spec{Function: "main.login", Log: "it is {r0}"}, 0, how, "it is")
	}
	runHanded(t, build, probes.Spec{Function: "main.try"}, 0, "plain", "try: 7 bytes are too few")
}

func TestARecordingHidesWhatItsLinesMakeOfASecret(t *testing.T) {
	build := openHanded(t)
	record := func(function string) probes.Spec {
		return probes.Spec{Function: function, Record: &probes.Record{Lines: true, Calls: 2}}
	}
	for _, how := range []string{"format", "new", "literal", "panic"} {
		runHanded(t, build, record("main.try"), 0, how, "puts a secret in an error or a panic")
	}
	runHanded(t, build, record("main.try"), 0, "plain", "try: 7 bytes are too few")
	runHanded(t, build, record("main.pay"), 0, "pay", "main.note")
	connect := record("main.connect")
	connect.Record.Calls = 0
	runHanded(t, build, connect, 0, "connect", `"last"`)
}

func TestAVariableDoesNotShowAnErrorThatWasMadeFromASecret(t *testing.T) {
	build := openHanded(t)
	line := probes.Spec{File: "handed/main.go", Line: fixture.Line(t, "testdata/handed/main.go", "kept")}
	line.Watch = []string{"err.Error()", "outer"}
	runHanded(t, build, line, 0, "keep", "harmless")
	line.Watch, line.Log = nil, "{err} and {other}"
	runHanded(t, build, line, 0, "keep", "and harmless")
	runHanded(t, build, probes.Spec{Function: "main.note"}, 1, "keep", "harmless")
}

func TestAParsersErrorDoesNotQuoteASecret(t *testing.T) {
	build := openHanded(t)
	for _, how := range []string{"number", "swallow", "convert"} {
		runHanded(t, build, probes.Spec{On: probes.OnError}, 2, how, "*strconv.NumError")
	}
	for _, record := range []*probes.Record{nil, {Lines: true, Calls: 2}} {
		runHanded(t, build, probes.Spec{Function: "main.number", Record: record}, 0, "number", "*strconv.NumError")
	}
}

func TestAForbiddenPackagesErrorIsBornWhereItComesOut(t *testing.T) {
	s := runHanded(t, openHanded(t), probes.Spec{On: probes.OnError}, 0, "pay", "declined")
	if line := fixture.Line(t, "testdata/handed/main.go", "pay"); s.Function != "main.pay" || s.Line != line {
		t.Errorf("it is born at %s:%d, want main.pay:%d", s.Function, s.Line, line)
	}
}

func TestAResultOfAConcreteErrorTypeIsMarked(t *testing.T) {
	build := openHanded(t)
	if s := runHanded(t, build, probes.Spec{Function: "main.limit"}, 0, "limit", "over"); !s.Results[0].IsError || s.Args[0].IsError {
		t.Errorf("got %+v", s)
	}
}
