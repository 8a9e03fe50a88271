package e2e

import (
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

// BenchmarkRecordedHandler saturates a net/http server whose handler has a default recording.
// It compares in the two ways of BenchmarkHTTPServer.
func BenchmarkRecordedHandler(b *testing.B) {
	const span = 2 * time.Second
	r := rig.New(b, "--cpu-budget", "1")
	api := r.Start("api")
	api.UploadSource()
	clients := dialPrices(b, api.Line())
	twin := dialPrices(b, r.Run(exec.Command(rig.Empty(b).Install("api"))).Line())
	var after, beside, whole []float64
	for range rounds {
		p := api.Probe(rig.JSON{"function": "main.price", "record": rig.JSON{}})
		load(b, clients, span) // in which it has its burst
		var twinRate float64
		var both sync.WaitGroup
		both.Go(func() { twinRate, _ = load(b, twin, span) })
		rate, _ := load(b, clients, span)
		both.Wait()
		beside = append(beside, 100*rate/twinRate)

		rate, _ = load(b, clients, span)
		uncut := 0.0
		for _, s := range rig.List[probes.Snapshot](r, "/probes/"+p.ID+"/snapshots") {
			if !s.StepsTruncated && len(s.Steps) > 0 {
				uncut++
			}
		}
		p.Delete()
		awaitEmptyMaps(r)
		plain, _ := load(b, clients, span)
		after, whole = append(after, 100*rate/plain), append(whole, uncut)
	}
	reportRounds(b, "%-of-throughput", after)
	reportRounds(b, "twin-%-of-throughput", beside)
	reportRounds(b, "whole-recordings", whole)
}
