package record_test

import (
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/internal/testutil/oneline"
	"github.com/borescope/borescope/internal/testutil/rootless"
	"github.com/borescope/borescope/probes"
)

func isChanging(v probes.Value) bool {
	return v.Unavailable != nil && strings.Contains(v.Unavailable.Reason, "it was changing") && v.Value == nil && v.Children == nil
}

func hasMissing(v probes.Value) bool {
	for _, child := range v.Children {
		if hasMissing(child) {
			return true
		}
	}
	return v.Unavailable != nil
}

func TestATornHeaderThatStandsStillIsNotShownPastItsAllocation(t *testing.T) {
	for _, variant := range []string{"default", "stripped+pie"} {
		build := rootless.Open(t, fixture.Build(t, "testdata/overrun", fixture.Variant(variant)))
		s := build.Run(t, probes.Spec{Function: "main.(*eye).Look", At: probes.AtEntry, Limits: deepLimits()}).Snapshots[0]
		args := probes.Value{Children: s.Args}
		torn, whole := named(args, "Torn"), named(args, "Whole")
		if len(torn) != 2 || len(whole) != 2 {
			t.Fatalf("%s: the arguments are %s", variant, oneline.Value(args))
		}
		for _, v := range append(torn[0].Children, torn[1].Children...) {
			if v.Name == "Variable" && variant != "default" {
				continue // only a symbol table says where a variable ends
			}
			if v.Name == "Texts" || v.Name == "Table" {
				v = v.Children[0]
			}
			if !isChanging(v) {
				t.Errorf("%s: the torn %s is %s", variant, v.Name, oneline.Value(v))
			}
		}
		for _, v := range append(append(whole[0].Children, whole[1].Children...), s.Args[3]) {
			if hasMissing(v) {
				t.Errorf("%s: the whole %s is %s", variant, v.Name, oneline.Value(v))
			}
		}
	}
}

func TestAnExpressionDoesNotReachPastAnAllocation(t *testing.T) {
	build := rootless.Open(t, fixture.Build(t, "testdata/overrun"))
	torn := []string{"static.Torn.Text", "static.Torn.Texts[0][32:40]", "static.Torn.Bytes[40]", "static.Torn.List[4]", "static.Torn.List[4:]"}
	spec := probes.Spec{Function: "main.(*eye).Look", At: probes.AtEntry, Watch: append(torn, "static.Whole.Text[30:]")}
	watches := build.Run(t, spec).Snapshots[0].Watches
	for i, text := range torn {
		if !isChanging(watches[i]) {
			t.Errorf("%s is %s", text, oneline.Value(watches[i]))
		}
	}
	if got := oneline.Value(watches[len(torn)]); got != `"aa"` {
		t.Errorf("the end of a whole string is %s", got)
	}
}

func TestACallersVariablesAreNotShownPastTheirAllocations(t *testing.T) {
	build, limits := rootless.Open(t, fixture.Build(t, "testdata/overrun")), deepLimits()
	limits.Frames = 1
	s := build.Run(t, probes.Spec{Function: "main.log", At: probes.AtEntry, Limits: limits}).Snapshots[0]
	variables := s.Stack[1].Variables
	for _, v := range variables[0].Children[0].Children {
		if v.Name == "Texts" || v.Name == "Table" {
			if len(v.Children) == 0 || v.Children[0].Unavailable != nil && v.Children[0].Unavailable.Code == probes.SizeLimit {
				continue // the dump's room had gone to nearer objects
			}
			v = v.Children[0]
		}
		if !isChanging(v) {
			t.Errorf("the torn %s is %s", v.Name, oneline.Value(v))
		}
	}
	if all := oneline.Value(variables[1]); !strings.Contains(all, strings.Repeat("a", 32)) {
		t.Errorf("the whole ones are %s", all)
	}
	for _, v := range variables[1].Children[0].Children {
		if isChanging(v) {
			t.Errorf("the whole %s is %s", v.Name, oneline.Value(v))
		}
	}
}

func TestASlogValueIsNotShownPastItsAllocation(t *testing.T) {
	build, limits := rootless.Open(t, fixture.Build(t, "testdata/overrun")), deepLimits()
	limits.Frames = 1
	s := build.Run(t, probes.Spec{Function: "main.log", At: probes.AtEntry, Limits: limits}).Snapshots[0]
	for _, root := range []probes.Value{s.Args[0], s.Args[1], s.Stack[1].Variables[2]} {
		length := func(field string) int64 {
			if v := named(root, field)[0]; v.Len != nil {
				return *v.Len
			}
			return -1
		}
		if length("TornText") != -1 || length("TornGroup") != -1 || length("Text") != 32 || length("Group") != 2 {
			t.Errorf("%s is %s", root.Name, oneline.Value(root))
		}
	}
}
