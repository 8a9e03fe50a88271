package goruntime

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

var variants = flag.String("variants", "default", "the builds to check, such as \"go1.21+arm64 go1.27\"")

func TestTheHeapsOffsetsInTheCodeAreThoseInTheDebugInfo(t *testing.T) {
	for _, variant := range strings.Fields(*variants) {
		t.Run(variant, func(t *testing.T) {
			file, err := os.Open(fixture.Build(t, "../record/testdata/overrun", fixture.Variant(variant)))
			fixture.Must(t, err)
			t.Cleanup(func() { _ = file.Close() })
			bin, err := gobin.Open(file, gobin.Options{})
			fixture.Must(t, err)
			t.Cleanup(func() { _ = bin.Close() })

			wantArenas, wantSpans, named := arenasByName(bin)
			arenas, spans, _ := arenasByCode(bin)
			if !named || arenas != wantArenas || spans != wantSpans || ReadHeap(bin) == nil {
				t.Errorf("arenas at %d and spans at %d, want %d and %d; the heap is %+v", arenas, spans, wantArenas, wantSpans, ReadHeap(bin))
			}
		})
	}
}
