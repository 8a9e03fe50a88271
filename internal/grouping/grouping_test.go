package grouping

import (
	"testing"
	"time"

	"github.com/borescope/borescope/probes"
)

func born(id, function string, line int, typ, build string, second int64, repeats uint64) *probes.Snapshot {
	return &probes.Snapshot{
		ID: id, Function: function, Line: line, Build: build, Time: time.Unix(second, 0), Repeats: repeats,
		Error: &probes.Value{Type: "error", Display: "text of " + id, Children: []probes.Value{{Type: typ}}},
	}
}

func TestWhatOnlyTheCanaryHasIsNewAndComesFirst(t *testing.T) {
	var g Groups
	for _, s := range []*probes.Snapshot{
		born("b", "main.load", 10, "*fs.PathError", "old", 20, 40),
		born("a", "main.load", 10, "*fs.PathError", "old", 10, 0),
		born("c", "main.load", 12, "*fs.PathError", "canary", 30, 0), // the same, on a line that has moved
		born("d", "main.load", 12, "*strconv.NumError", "canary", 40, 0),
		{ID: "no failure"},
	} {
		g.Add(s)
	}
	list := g.List([]string{"canary", "old"})
	if len(list) != 3 || list[0].Type != "*strconv.NumError" || !list[0].New || list[1].New || list[2].New {
		t.Fatalf("got %+v", list)
	}
	if old := list[1]; old.Count != 42 || old.Snapshots != 2 || old.FirstSeen.Unix() != 10 || old.LastSeen.Unix() != 20 || old.Snapshot != "b" || old.Text != "text of b" {
		t.Errorf("got %+v", old)
	}
}

func TestNothingIsNewWithOneBuild(t *testing.T) {
	var g Groups
	g.Add(born("a", "main.load", 10, "*fs.PathError", "only", 1, 0))
	for _, builds := range [][]string{nil, {"only"}} {
		if g.List(builds)[0].New {
			t.Errorf("it is new among %q", builds)
		}
	}
}
