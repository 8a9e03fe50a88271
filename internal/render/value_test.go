package render

import (
	"strings"
	"testing"

	"github.com/borescope/borescope/probes"
)

func TestTheTextNULLIsToldFromNone(t *testing.T) {
	for valid, want := range map[string]string{"true": `= "NULL"`, "false": `= NULL`} {
		note := probes.Value{Name: "note", Type: "sql.NullString", Kind: "struct", Display: "NULL", Children: []probes.Value{
			{Name: "String", Type: "string", Kind: "string", Value: new("NULL")},
			{Name: "Valid", Type: "bool", Kind: "bool", Value: &valid},
		}}
		for _, style := range []Style{{}, {Brief: true}} {
			if got := style.Snapshot(&probes.Snapshot{Args: []probes.Value{note}}, ""); !strings.Contains(got, want) {
				t.Errorf("no %s in %s", want, got)
			}
		}
	}
}
