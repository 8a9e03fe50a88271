package plan

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/borescope/borescope/internal/errflow"
	"github.com/borescope/borescope/internal/gobin"
)

const (
	maxAnalysers = 4 // bounds the cores that planning takes from a host
	keepModule   = 2 * time.Minute
)

// Modules keeps for a while what the functions of builds' own modules do with errors. That takes seconds to
// find out, and a probe is planned twice: to check it, and to run it. The zero value is ready.
type Modules struct{ byBuild sync.Map }

func (m *Modules) of(bin *gobin.Binary) *errorFlows {
	flows, known := m.byBuild.LoadOrStore(bin, new(errorFlows))
	if !known {
		time.AfterFunc(keepModule, func() { m.byBuild.Delete(bin) })
	}
	return flows.(*errorFlows)
}

// errorFlows are those of a scope's first functions, as far as they have been analysed.
type errorFlows struct {
	mu    sync.Mutex
	flows []errorFlow
}

// advance goes on through a scope's functions, side by side, until its deadline.
func (e *errorFlows) advance(s *errorScope) (_ []errorFlow, all bool, err error) {
	functions, err := s.functions()
	if err != nil {
		return nil, false, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	rest, analyser := functions[len(e.flows):], errflow.New(s.Binary, s.errorType, s.own)
	flows := make([]errorFlow, len(rest))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxAnalysers) {
		workers.Go(func() {
			for s.deadline.IsZero() || time.Now().Before(s.deadline) {
				i := int(taken.Add(1)) - 1
				if i >= len(rest) {
					return
				}
				flows[i] = analyseErrors(analyser, rest[i])
			}
		})
	}
	workers.Wait()
	if err := s.Binary.Err(); err != nil {
		return nil, false, err
	}
	e.flows = append(e.flows, flows[:min(int(taken.Load()), len(rest))]...)
	return e.flows, len(e.flows) == len(functions), nil
}
