//go:build unix

package source

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAnOldFileIsProvenUnlessItsPathLedElsewhere(t *testing.T) {
	top := write(t, t.TempDir(), map[string]string{"app/a.go": "built", "app/b.go": "built", "other/a.go": "another"})
	app := filepath.Join(top, "app")
	time.Sleep(3 * clockTick)
	began := time.Now()
	l := &Lookup{here: &here{link: window{earliest: began.Add(buildTime)}}}
	proven := func(name string) bool {
		_, ok := l.older(filepath.Join(app, name))
		return ok
	}
	write(t, app, map[string]string{"b.go": "edited"})
	// The folders above a temporary one may be busy, which is rightly a doubt.
	if proven("b.go") || !proven("a.go") && unmoved(top, began) {
		t.Errorf("after an edit to b.go: a.go %v, b.go %v", proven("a.go"), proven("b.go"))
	}
	for _, move := range [][2]string{{app, app + ".old"}, {filepath.Join(top, "other"), app}} {
		if err := os.Rename(move[0], move[1]); err != nil {
			t.Fatal(err)
		}
	}
	write(t, app, map[string]string{"output": ""})
	if proven("a.go") {
		t.Error("a file of a folder that was moved into place is proven")
	}
}
