package debugfind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/gobin/image"
)

// ErrNotFound means that no debuginfod server has the file.
var ErrNotFound = errors.New("no debuginfod server has this build")

// A tick is quiet if the servers that were asked send less than leastPerTick in it. After one, the next server is
// asked as well. A server may be silent for long while it unpacks a package, so those asked keep their chance.
const (
	tick         = time.Second
	leastPerTick = 32 << 10
	stalledAfter = 5  // quiet ticks in a row
	giveUpAfter  = 90 // ticks in a row without a byte
)

// A Search asks debuginfod servers for a build's debug file.
type Search struct {
	URLs []string // best first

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
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	results, asked := make(chan error, len(s.URLs)), 0
	askNext := func() bool {
		if asked == len(s.URLs) {
			return false
		}
		url := strings.TrimRight(s.URLs[asked], "/") + "/buildid/" + ids.GNU + "/debuginfo"
		asked++
		asking.Go(func() { results <- s.ask(ctx, url) })
		return true
	}
	askNext()

	var failures []error
	var quiet, silent int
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
			quiet, silent = quiet+1, silent+1
			if received >= leastPerTick || s.checking.Load() > 0 || askNext() {
				quiet, silent = 0, 0
			} else if received > 0 {
				silent = 0
			}
			if quiet == stalledAfter {
				stalled()
			}
			if silent == giveUpAfter {
				cancel(fmt.Errorf("it sent nothing for %v", giveUpAfter*tick))
			}
		}
	}
	if len(failures) == 0 {
		return ErrNotFound
	}
	return errors.Join(failures...)
}

func (s *Search) ask(ctx context.Context, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	switch {
	case resp.StatusCode == http.StatusNotFound:
		return ErrNotFound
	case resp.StatusCode != http.StatusOK:
		return fmt.Errorf("%s answered %s", req.URL.Redacted(), resp.Status)
	case resp.ContentLength > image.MaxSize:
		return errTooLarge
	}
	file := &download{search: s, body: resp.Body}
	err = s.Save(file)
	if file.whole {
		s.checking.Add(-1)
	}
	if err != nil {
		return fmt.Errorf("from %s: %w", req.URL.Redacted(), err)
	}
	return nil
}

var errTooLarge = fmt.Errorf("the debug file is over the limit of %d GiB", image.MaxSize>>30)

// download is a file on its way, which tells the search how it is getting on.
type download struct {
	search *Search
	body   io.Reader
	size   int64
	whole  bool
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.body.Read(p)
	d.search.received.Add(int64(n))
	if d.size += int64(n); d.size > image.MaxSize {
		return n, errTooLarge
	}
	if errors.Is(err, io.EOF) && !d.whole {
		d.whole = true
		d.search.checking.Add(1)
	}
	return n, err
}
