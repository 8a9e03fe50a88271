package fleet

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/e2e/internal/rig"
)

// BenchmarkSlowReaders reports the server's peak memory while a fleet sends large snapshots
// and readers, who never read, ask for the largest page and for live streams.
func BenchmarkSlowReaders(b *testing.B) {
	for b.Loop() {
		r := startServer(b)
		f, agents := &fleet{b: b}, newAgents(16, 1, r)
		stop := run(b, agents)
		awaitProcesses(b, r, len(agents))
		id, peak := create(b, r, 1000), 0.0
		stall := func(path, headers string) {
			conn, err := new(net.Dialer).DialContext(b.Context(), "tcp", strings.TrimPrefix(r.URL, "http://"))
			rig.Must(b, err)
			b.Cleanup(func() { _ = conn.Close() })
			_, err = fmt.Fprintf(conn, "GET /api/v1%s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\n%s\r\n", path, rig.AdminToken, headers)
			rig.Must(b, err)
			if status, _ := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(status, " 200 ") && !strings.Contains(status, " 101 ") {
				b.Fatalf("%s: %s", path, status)
			}
			peak = max(peak, f.memory(r))
		}
		for range 64 {
			stall("/stream", "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n")
		}
		for _, a := range agents {
			for n := range 12 {
				s := snapshot(id, n)
				s.Message = strings.Repeat("x", 1<<20)
				rig.Must(b, a.Emit(s))
			}
		}
		for _, a := range agents {
			for ; a.Unacked() > 0; time.Sleep(10 * time.Millisecond) {
				peak = max(peak, f.memory(r))
			}
		}
		for range 64 {
			stall("/probes/"+id+"/snapshots", "")
		}
		b.ReportMetric(peak*1000/(1<<20), "peak-MiB")
		stop()
		r.Server.Kill()
	}
	b.ReportMetric(0, "ns/op")
}
