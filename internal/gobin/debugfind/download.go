package debugfind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"time"
)

const leastPerTimeout = 100 << 10

// ask gets a file from one server, and hands it to Save.
func (s *Search) ask(ctx context.Context, url string, headers http.Header) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	req.Header, req.Host = headers, headers.Get("Host")
	file := &download{search: s, patience: s.Timeout}
	if file.patience == 0 {
		file.patience = 2 * s.MaxTime // so never
	}
	file.slow = time.AfterFunc(file.patience, func() {
		cancel(fmt.Errorf("it sent under 100 KiB in %v; DEBUGINFOD_TIMEOUT sets that", s.Timeout))
	})
	defer file.slow.Stop()
	late := time.AfterFunc(s.MaxTime, func() { cancel(fmt.Errorf("it took over %v; DEBUGINFOD_MAXTIME sets that", s.MaxTime)) })
	defer late.Stop()

	body, err := s.open(req)
	if err == nil {
		defer func() { _ = body.Close() }()
		file.body = body
		err = s.Save(file)
	}
	if file.whole {
		s.checking.Add(-1)
	} else if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("from %s: %w", req.URL.Redacted(), err)
	}
	return nil
}

func (s *Search) open(req *http.Request) (io.ReadCloser, error) {
	if req.URL.Scheme == "file" {
		info, err := os.Stat(req.URL.Path)
		switch {
		case errors.Is(err, fs.ErrNotExist), err == nil && !info.Mode().IsRegular():
			return nil, ErrNotFound
		case err == nil && info.Size() > s.MaxSize:
			return nil, s.tooLarge()
		}
		return os.Open(req.URL.Path)
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return nil, err
	}
	switch {
	case resp.StatusCode == http.StatusNotFound:
		err = ErrNotFound
	case resp.StatusCode == http.StatusNotAcceptable, resp.ContentLength > s.MaxSize: // 406 is its answer to our X-Debuginfod-Maxsize
		err = s.tooLarge()
	case resp.StatusCode != http.StatusOK:
		err = fmt.Errorf("it answered %s", resp.Status)
	default:
		return resp.Body, nil
	}
	_ = resp.Body.Close()
	return nil, err
}

func (s *Search) tooLarge() error {
	return fmt.Errorf("the debug file is over the limit of %d bytes, which is DEBUGINFOD_MAXSIZE or the most that is read", s.MaxSize)
}

// download is a file on its way, which tells the search how it is getting on.
type download struct {
	search *Search
	body   io.Reader
	size   int64
	whole  bool

	slow     *time.Timer // set back by patience for each leastPerTimeout
	patience time.Duration
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.body.Read(p)
	d.search.received.Add(int64(n))
	before := d.size
	d.size += int64(n)
	if d.size > d.search.MaxSize {
		return n, d.search.tooLarge()
	}
	if d.size/leastPerTimeout > before/leastPerTimeout {
		d.slow.Reset(d.patience)
	}
	if errors.Is(err, io.EOF) && !d.whole {
		d.whole = true
		d.search.checking.Add(1)
	}
	return n, err
}
