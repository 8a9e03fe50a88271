package debugfind

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/borescope/borescope/internal/gobin"
)

// servers stands in for the network, so that time can be simulated. Each host behaves as it is named.
type servers struct{}

func (servers) RoundTrip(r *http.Request) (*http.Response, error) {
	wait := func(d time.Duration) error {
		select {
		case <-time.After(d):
			return nil
		case <-r.Context().Done():
			return r.Context().Err()
		}
	}
	body, w := io.Pipe()
	send := func(text string, chunks, size int, every time.Duration) {
		_, err := io.WriteString(w, text)
		for i := 0; i < chunks && err == nil; i++ {
			if err = wait(every); err == nil {
				_, err = w.Write(make([]byte, size))
			}
		}
		w.CloseWithError(err)
	}
	resp := &http.Response{StatusCode: http.StatusOK, Body: body}
	switch host := r.URL.Host; {
	case r.URL.Path != "/buildid/abcd/debuginfo", host == "empty":
		resp.StatusCode = http.StatusNotFound
	case host == "broken":
		resp.StatusCode, resp.Status = http.StatusBadGateway, "502"
	case host == "silent":
		return nil, wait(time.Hour)
	case host == "late":
		go send("dwarf", 0, 0, 0)
		if err := wait(time.Minute); err != nil {
			return nil, errors.Join(err, body.Close())
		}
	case host == "halting":
		go send("dw", 1, 1, time.Hour)
	case host == "trickling":
		go send("dwarf", 200, 1, time.Second)
	case host == "large":
		go send("dwarf", 100, 100_000, 300*time.Millisecond)
	case host == "wrong":
		go send("other", 0, 0, 0)
	default:
		go send("dwarf", 0, 0, 0)
	}
	return resp, nil
}

func TestNoServerHoldsUpTheOthersOrWhoeverWaits(t *testing.T) {
	for hosts, want := range map[string]struct {
		failure       string
		took, stalled int // seconds
	}{
		"empty broken wrong full": {},
		"empty":                   {failure: "no debuginfod server has"},
		"empty broken":            {failure: "502"},
		"silent halting full":     {took: 2},
		"trickling full":          {took: 1},
		"large full":              {took: 30},
		"late":                    {took: 60, stalled: 5},
		"trickling":               {failure: "DEBUGINFOD_TIMEOUT", took: 90, stalled: 5},
		"silent empty":            {failure: "silent", took: 90, stalled: 6},

		"TIMEOUT=0 trickling": {took: 200, stalled: 5},
		"TIMEOUT=-1 silent":   {failure: "DEBUGINFOD_MAXTIME", took: 600, stalled: 5},
		"TIMEOUT=3 late":      {failure: "in 3s", took: 3},
		"TIMEOUT=1 large":     {took: 30},
		"MAXTIME=10 large":    {failure: "DEBUGINFOD_MAXTIME", took: 10},
		"MAXSIZE=5 full":      {},
		"MAXSIZE=4 full":      {failure: "limit of 4 bytes"},
	} {
		synctest.Test(t, func(t *testing.T) {
			began, stalled := time.Now(), 0
			since := func() int { return int(time.Since(began).Seconds()) }
			s := &Search{client: http.Client{Transport: servers{}}, Stalled: func() { stalled = since() }}
			env := map[string]string{}
			for word := range strings.FieldsSeq(hosts) {
				if name, value, isSetting := strings.Cut(word, "="); isSetting {
					env["DEBUGINFOD_"+name] = value
				} else {
					env["DEBUGINFOD_URLS"] += " http://" + word + "/"
				}
			}
			s.Settings, _ = ReadSettings(func(name string) string { return env[name] })
			s.Save = func(file io.Reader) error {
				text, err := io.ReadAll(file)
				if err == nil && !strings.HasPrefix(string(text), "dwarf") {
					return errors.New("it is of another build")
				}
				return err
			}
			err := s.Run(t.Context(), gobin.IDs{GNU: "abcd"})
			if (err == nil) != (want.failure == "") || err != nil && !strings.Contains(err.Error(), want.failure) {
				t.Errorf("%s: got %v, want %q", hosts, err, want.failure)
			}
			if since() != want.took || stalled != want.stalled {
				t.Errorf("%s: it took %d s and stalled after %d s, want %+v", hosts, since(), stalled, want)
			}
		})
	}
}
