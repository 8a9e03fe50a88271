package goruntime

import (
	"encoding/binary"
	"io"

	"github.com/borescope/borescope/internal/gobin"
)

// Parking holds the offsets in runtime.g that tell whether a goroutine has run.
type Parking struct {
	size, id, status, turns, resumePC int64
}

// The statuses of a goroutine that is off its thread, and the collector's mark on any status.
const (
	statusRunnable = 1
	statusWaiting  = 4
	statusScanned  = 0x1000
)

func readParking(bin *gobin.Binary) *Parking {
	m := findStruct(bin, "runtime.g")
	p := &Parking{id: m.offset("goid"), status: m.offset("atomicstatus"), turns: m.offset("trackingSeq"), resumePC: m.offset("sched", "pc")}
	if !m.ok {
		return nil
	}
	p.size = max(p.id, p.status, p.turns, p.resumePC) + 8
	return p
}

// A Wait names one stay of a goroutine off its thread. From Go 1.17 the runtime
// adds one to g.trackingSeq whenever a goroutine stops running, so a goroutine
// that shows the same Wait twice has run no code in between.
type Wait struct {
	Goroutine, resumePC uint64
	turns               uint8
}

// Wait reads the runtime.g at an address. It reports false if the goroutine is
// running, is in a system call or cannot be read, and if p is nil.
func (p *Parking) Wait(memory io.ReaderAt, g uint64) (Wait, bool) {
	if p == nil {
		return Wait{}, false
	}
	b := make([]byte, p.size)
	if _, err := memory.ReadAt(b, int64(g)); err != nil {
		return Wait{}, false
	}
	le := binary.LittleEndian
	status := le.Uint32(b[p.status:]) &^ statusScanned
	wait := Wait{Goroutine: le.Uint64(b[p.id:]), resumePC: le.Uint64(b[p.resumePC:]), turns: b[p.turns]}
	return wait, status == statusRunnable || status == statusWaiting
}
