package capture

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

const linesDir = "../testdata/lines"

func startLines(t *testing.T) *direct.Target {
	t.Helper()
	return direct.Open(t, fixture.Build(t, linesDir)).Start(t)
}

func lineOf(t *testing.T, file, marker string, watch ...string) probes.Spec {
	t.Helper()
	return probes.Spec{File: "lines/" + file, Line: fixture.Line(t, linesDir+"/"+file, marker), Watch: watch}
}

// initials is variables for the values with which unproven ones were passed or declared.
func initials(names ...string) func(*probes.Snapshot) string {
	return func(s *probes.Snapshot) string {
		var first probes.Snapshot
		for _, v := range slices.Concat(s.Args, s.Locals) {
			if v.Initial != nil {
				first.Args = append(first.Args, *v.Initial)
			}
		}
		return variables(names...)(&first)
	}
}

func watched(s *probes.Snapshot) string { return direct.RenderAll(s.Watches) }

func refusalOf(t *testing.T, target *direct.Target, spec probes.Spec) *probes.Refusal {
	t.Helper()
	_, err := target.Compile(spec)
	refusal, ok := errors.AsType[*probes.Refusal](err)
	if !ok {
		t.Fatalf("%+v is not refused: %v", spec, err)
	}
	return refusal
}

func neverShows(t *testing.T, text string, all ...*direct.Probe) {
	t.Helper()
	for _, p := range all {
		sent, err := json.Marshal(p.Snapshots)
		fixture.Must(t, err)
		if strings.Contains(string(sent), text) {
			t.Errorf("%s is shown in %s", text, sent)
		}
	}
}

func TestADeadPointerIsFollowedOnlyUntilACollection(t *testing.T) {
	target := startLines(t)
	target.Run("ship 0") // which grows the stack
	spec := lineOf(t, "freed.go", "all are dead")
	proven := target.Attach(spec)
	target.Options.Source = nil
	unproven := target.Attach(spec)

	target.Run("ship 2")
	const passed = `passed=&{Note:"fragile fragile " ID:2}`
	same(t, each(proven.Snapshots, variables("passed", "made", "note")),
		[]string{passed + ` made=&{Note:"fragile fragile " ID:102} note="fragile fragile "`})
	same(t, each(unproven.Snapshots, initials("passed")), []string{passed})
	for range 5 {
		target.Run("ship 3")
		same(t, each(proven.Snapshots, variables("passed", "made", "note")), []string{"passed=<freed> made=<freed> note=<freed>"})
		same(t, each(unproven.Snapshots, initials("passed")), []string{"passed=<freed>"})
		neverShows(t, "STRANGER", proven, unproven)
	}
}

func TestWithoutSourceExpressionsTakeOnlyInitialValues(t *testing.T) {
	target := startLines(t)
	spec := lineOf(t, "main.go", "counted down", "tries", "initial(tries)")
	proven := target.Attach(spec)
	target.Options.Source = nil
	for _, uses := range []probes.Spec{{When: "tries > 1"}, {Watch: []string{"tries"}}, {Log: "{tries}"}} {
		uses.File, uses.Line = spec.File, spec.Line
		r := refusalOf(t, target, uses)
		if r.Code != probes.BadExpression || !strings.Contains(r.Detail, "upload-source") || !slices.Equal(r.Suggestions, []string{"initial(tries)"}) {
			t.Errorf("%+v: %+v", uses, r)
		}
	}
	spec.When, spec.Watch = "initial(tries) == 10", []string{"initial(tries) + 1"}
	unproven := target.Attach(spec)

	target.Run("retry 9")
	same(t, each(proven.Snapshots, watched), []string{"tries=2 initial(tries)=9"})
	if len(unproven.Snapshots) > 0 {
		t.Errorf("the condition was true of %+v", unproven.Snapshots[0])
	}
	target.Run("retry 10")
	same(t, each(unproven.Snapshots, watched), []string{"initial(tries) + 1=11"})
	same(t, each(unproven.Snapshots, variables("tries")), []string{"tries=<unproven>"})
	same(t, each(unproven.Snapshots, initials("tries")), []string{"tries=10"})
}

func TestCopiesOfSecretsAreSecrets(t *testing.T) {
	target := startLines(t)
	p := target.Attach(lineOf(t, "secrets.go", "logged in"))
	target.Run("secrets")
	neverShows(t, "unter2", p)
	same(t, each(p.Snapshots, variables("name", "host")), []string{`name="ann" host="db1"`})
	for _, name := range strings.Fields("x part joined raw printed later k again") {
		same(t, each(p.Snapshots, variables(name)), []string{name + "=<redacted>"})
		for _, watch := range []string{name, "initial(" + name + ")"} {
			if r := refusalOf(t, target, lineOf(t, "secrets.go", "logged in", watch)); r.Code != probes.Redacted {
				t.Errorf("%s: %+v", watch, r)
			}
		}
	}
}

func TestInitialValuesAreRedacted(t *testing.T) {
	target := startLines(t)
	target.Options.Source = nil
	login := target.Attach(lineOf(t, "secrets.go", "logged in"))
	set := target.Attach(lineOf(t, "secrets.go", "set", "initial(value)", "initial(dsn)[14:]"))
	target.Run("secrets")
	neverShows(t, "unter2", login, set)
	same(t, each(login.Snapshots, initials("user", "password", "s", "k")), []string{`user="ann"`})
	same(t, each(set.Snapshots, initials("name", "value")), []string{`name="X-Api-Key" value=<redacted>`, `name="Accept" value="json"`})
	if r := refusalOf(t, target, lineOf(t, "secrets.go", "logged in", "initial(password)")); r.Code != probes.Redacted {
		t.Errorf("%+v", r)
	}
}

// Stores keep a line probe's anchor. The first release made this one, so freed.go must keep its lines.
func TestAStoredAnchorStillFitsItsLine(t *testing.T) {
	build := direct.Open(t, fixture.Build(t, linesDir))
	build.Options.Anchor = `{"function":"main.ship","start":40,"calls":"41f02316fd42b791",` +
		`"code":"fc2fdcc28b022e70","compiler":"go1.26.8 amd64 -buildmode=exe GOAMD64=v1"}`
	for _, files := range []source.Files{build.Options.Source, nil} {
		build.Options.Source = files
		_, err := build.Compile(lineOf(t, "freed.go", "all are dead"))
		fixture.Must(t, err)
	}
}
