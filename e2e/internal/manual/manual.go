// Package manual reads the examples in docs/, for tests to run.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
)

// Blocks returns a page's code blocks in one language. There must be some.
func Blocks(t testing.TB, page, language string) (blocks []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(rig.Root(), "docs", page))
	rig.Must(t, err)
	for _, m := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, m[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s", page, language)
	}
	return blocks
}
