package debugfind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/borescope/borescope/internal/gobin"
)

// ErrNotFound means that no debuginfod server has the file.
var ErrNotFound = errors.New("no debuginfod server has this build")

// A tick is quiet if the servers that were asked send less than leastPerTick in it. After one, the next server is
// asked as well. A server may be silent for long while it unpacks a package, so those asked keep their chance.
const (
	tick         = time.Second
	leastPerTick = 32 << 10
	stalledAfter = 5 // quiet ticks in a row
)

// A Search asks debuginfod servers for a build's debug file.
type Search struct {
	Settings

	// Save is handed each file that a server offers, perhaps several at once. The search ends when it accepts one.
	Save func(file io.Reader) error
	// Stalled is called once if all servers have been asked, and those that are left are too slow to wait for.
	Stalled func()

	client   http.Client
	received atomic.Int64
	checking atomic.Int32 // files that have arrived whole, and that Save has yet to judge
}

// Run returns nil once Save has accepted a file.
func (s *Search) Run(ctx context.Context, ids gobin.IDs) error {
	if ids.GNU == "" {
		return fmt.Errorf("%w: it has no GNU build ID to ask by; link it with -B gobuildid", ErrNotFound)
	}
	headers, err := s.headers()
	if err != nil {
		return err
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results, asked := make(chan error, len(s.URLs)), 0
	askNext := func() bool {
		if asked == len(s.URLs) {
			return false
		}
		url := s.URLs[asked] + "/buildid/" + ids.GNU + "/debuginfo"
		asked++
		asking.Go(func() { results <- s.ask(ctx, url, headers) })
		return true
	}
	askNext()

	var failures []error
	var quiet int
	ticks, stalled := time.Tick(tick), sync.OnceFunc(s.Stalled)
	for answered := 0; answered < asked; {
		select {
		case err := <-results:
			if err == nil {
				return nil
			}
			if !errors.Is(err, ErrNotFound) {
				failures = append(failures, err)
			}
			answered++
			askNext()
		case <-ticks:
			received := s.received.Swap(0)
			quiet++
			if received >= leastPerTick || s.checking.Load() > 0 || askNext() {
				quiet = 0
			}
			if quiet == stalledAfter {
				stalled()
			}
		}
	}
	if len(failures) == 0 {
		return ErrNotFound
	}
	return errors.Join(failures...)
}
