package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/internal/testutil/natstest"
)

// requiringMaxBytes returns the URL of an account with these limits.
func requiringMaxBytes(t *testing.T, servers int, limits string) string {
	config := filepath.Join(t.TempDir(), "conf")
	must(t, os.WriteFile(config, []byte(`jetstream { max_file_store: 1G }
		accounts { A { jetstream { max_bytes_required: true, `+limits+` }, users [{user: a, password: a}] } }
		no_auth_user: a`), 0o600))
	return natstest.Start(t, servers, "-c", config).URL()
}

func TestAFullStreamLosesNothingAndIsTrimmed(t *testing.T) {
	for _, servers := range []int{1, 3} {
		url := requiringMaxBytes(t, servers, "max_file: 12M, disk_max_stream_bytes: 1M")
		s := openURL(t, url)
		openURL(t, url) // a second server takes the streams as they are
		q, pad := quota("p", 1e6), strings.Repeat("x", 10_000)
		tenMore := func(seq int) []Batch { return []Batch{padded(batch("a", uint64(seq), q, seq*10-9, 10), pad)} }
		seq := 1
		var err error
		for ; seq < 100; seq++ {
			if err = s.Append(t.Context(), tenMore(seq)); err != nil {
				break
			}
		}
		if !errors.Is(err, ErrFull) {
			t.Fatalf("batch %d: %v", seq, err)
		}
		wantDescending(t, s.all("p", 100), seq*10-10, 1)

		must(t, s.Trim(t.Context(), time.Time{}, 2<<30))
		s.add(tenMore(seq)...)
		count := s.count("p")
		if count.Stored != uint64(seq*10) || count.Removed == 0 {
			t.Errorf("after %d batches, the count is %+v", seq, count)
		}
		wantDescending(t, s.all("p", 100), seq*10, int(count.Removed)+1)
	}
}

func TestStreamsAreSizedToWhatTheAccountHas(t *testing.T) {
	s := openURL(t, requiringMaxBytes(t, 3, "max_file: 30M"))
	account, err := s.Store.(*natsStore).js.AccountInfo(t.Context())
	must(t, err)
	if account.ReservedStore < 9e6 || account.ReservedStore > 10e6 {
		t.Errorf("each of three copies has %d bytes", account.ReservedStore)
	}

	url := requiringMaxBytes(t, 1, "max_file: -1") // so only the server's disk bounds it
	if _, err := OpenNATS(t.Context(), NATS{URL: url}); err == nil || !strings.Contains(err.Error(), "lower --nats-max-bytes") {
		t.Fatalf("with the default: %v", err)
	}
	smaller, err := OpenNATS(t.Context(), NATS{URL: url, MaxBytes: 100e6})
	watch(t, smaller, err).add(batch("a", 1, quota("p", 10), 1, 1))
}
