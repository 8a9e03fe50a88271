package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/borescope/borescope/internal/testutil/natstest"
)

func TestServersSeeEachOtherAndEachOthersWrites(t *testing.T) {
	url := natstest.Start(t, 1).URL()
	a, b := openURL(t, url), openURL(t, url)
	for i := range 50 {
		must(t, a.Put(t.Context(), Record{Table: "t", Key: "k", Value: fmt.Append(nil, i), Revision: b.record("t.k").Revision}))
		must(t, b.Sync(t.Context()))
		if got := string(b.record("t.k").Value); got != fmt.Sprint(i) {
			t.Fatalf("after write %d, the other server has %s", i, got)
		}
	}
	must(t, a.Peers().Answer(func(q []byte) []byte { return bytes.Repeat(q, 1<<20) }))
	if answer, err := b.Peers().Ask(t.Context(), a.Peers().Self(), []byte("abc")); err != nil || len(answer) != 3<<20 {
		t.Errorf("the answer has %d bytes: %v", len(answer), err)
	}
	lease := Servers + "." + a.Peers().Self()
	if b.record(lease).Value == nil {
		t.Error("a running server is not listed")
	}
	a.close()
	if must(t, b.Sync(t.Context())); b.record(lease).Value != nil {
		t.Error("a server that has stopped is still listed")
	}
}

func TestAnOutageIsReportedAndLosesNothing(t *testing.T) {
	cluster := natstest.Start(t, 1)
	s, q := openURL(t, cluster.URL()), quota("p", 100)
	live := make(chan []byte, 10)
	must(t, s.Follow(t.Context(), "p", func(_ string, text []byte) { live <- text }, s.failed))
	one, two := batch("a", 1, q, 0, 2), batch("a", 2, q, 2, 2)
	s.add(one)
	cluster.Nodes[0].Kill()
	for _, err := range []error{s.Sync(t.Context()), s.Append(t.Context(), []Batch{two}), s.Put(t.Context(), Record{Table: "t", Key: "k", Value: []byte("1")})} {
		if !errors.Is(err, ErrUnavailable) {
			t.Errorf("with NATS down: %v", err)
		}
	}
	cluster.Nodes[0].Start()
	eventually(t, "the store is back", func() bool { return s.Append(t.Context(), []Batch{one, two}) == nil })
	wantDescending(t, s.all("p", 10), 3, 0)
	eventually(t, "the follower has caught up", func() bool { return len(live) == 4 })
	if s.count("p").Stored != 4 || s.record("t.k").Value != nil {
		t.Errorf("count is %+v, and the refused write is %q", s.count("p"), s.record("t.k").Value)
	}
}

// A request that is lost in an election looks like this: the connection is up, and no answer comes.
func TestABlobDoesNotWaitForAnAnswerThatNeverComes(t *testing.T) {
	blob := bytes.Repeat([]byte("blob"), 1<<18)
	for name, use := range map[string]func(ctx context.Context, s Store, freeze func()) error{
		"before a read": func(ctx context.Context, s Store, freeze func()) error {
			freeze()
			return s.ReadBlob(ctx, "old", io.Discard)
		},
		"during a read": func(ctx context.Context, s Store, freeze func()) error {
			return s.ReadBlob(ctx, "old", onWrite(freeze))
		},
		"before a write": func(ctx context.Context, s Store, freeze func()) error {
			freeze()
			return s.PutBlob(ctx, "new", bytes.NewReader(blob))
		},
		"during a write": func(ctx context.Context, s Store, freeze func()) error {
			return s.PutBlob(ctx, "new", io.TeeReader(strings.NewReader("blob"), onWrite(freeze)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := natstest.Start(t, 1)
			s := openURL(t, cluster.URL())
			must(t, s.PutBlob(t.Context(), "old", bytes.NewReader(blob)))
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if err := use(ctx, s.Store, cluster.Nodes[0].Freeze); !errors.Is(err, ErrUnavailable) || ctx.Err() != nil {
				t.Errorf("got %v, and the caller's own deadline gave %v", err, ctx.Err())
			}
			cluster.Nodes[0].Kill()
		})
	}
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestABlobIsAnObjectToOtherClientsAndABrokenUploadLeavesNothing(t *testing.T) {
	s := openURL(t, natstest.Start(t, 1).URL()).Store.(*natsStore)
	want := bytes.Repeat([]byte("0123456789"), objectChunk/4)
	broken := io.MultiReader(bytes.NewReader(want), iotest.ErrReader(io.ErrUnexpectedEOF))
	if err := s.PutBlob(t.Context(), "broken", broken); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a broken upload gave %v", err)
	}
	if state, err := s.streamState(t.Context(), blobStream); err != nil || state.Msgs != 0 {
		t.Errorf("it left %d messages: %v", state.Msgs, err)
	}
	must(t, s.PutBlob(t.Context(), "ours", bytes.NewReader(want)))
	if got, err := s.blobs.GetBytes(t.Context(), "ours"); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the client reads %d bytes of %d: %v", len(got), len(want), err)
	}
	_, err := s.blobs.PutBytes(t.Context(), "theirs", want)
	must(t, err)
	var got bytes.Buffer
	if err := s.ReadBlob(t.Context(), "theirs", &got); err != nil || !bytes.Equal(got.Bytes(), want) {
		t.Errorf("of the client's %d bytes, %d are read: %v", len(want), got.Len(), err)
	}
}

func TestABlobThatLacksAChunkIsNotReadAsWhole(t *testing.T) {
	s := openURL(t, natstest.Start(t, 1).URL())
	must(t, s.PutBlob(t.Context(), "blob", bytes.NewReader(make([]byte, 1<<20))))
	stream, err := s.Store.(*natsStore).js.Stream(t.Context(), blobStream)
	must(t, err)
	must(t, stream.DeleteMsg(t.Context(), 2))
	if err := s.ReadBlob(t.Context(), "blob", io.Discard); !errors.Is(err, jetstream.ErrDigestMismatch) {
		t.Errorf("got %v", err)
	}
}

func TestASnapshotThatNoMessageCanHoldCountsAsDropped(t *testing.T) {
	s, q := openURL(t, natstest.Start(t, 1).URL()), quota("p", 100)
	var noise strings.Builder
	for noise.Len() < 2<<20 {
		noise.WriteString(rand.Text())
	}
	s.add(padded(batch("a", 1, q, 7, 1), noise.String()), batch("a", 2, q, 0, 2))
	wantDescending(t, s.all("p", 10), 1, 0)
	if got := s.count("p"); got != (Count{Stored: 2, Dropped: 1}) {
		t.Errorf("count is %+v", got)
	}
}

func TestCredentialsAndANewerFormatAreChecked(t *testing.T) {
	url := natstest.Start(t, 1, "--user", "u", "--pass", "p").URL()
	if _, err := OpenNATS(t.Context(), NATS{URL: url}); err == nil || !strings.Contains(strings.ToLower(err.Error()), "authorization") {
		t.Errorf("with no password: %v", err)
	}
	for _, password := range []string{"hush/1", "hush#1", "hush,1", "hush%zz"} {
		_, err := OpenNATS(t.Context(), NATS{URL: strings.Replace(url, "//", "//u:"+password+"@", 1)})
		if err == nil || !strings.Contains(err.Error(), "percent-encoded") || strings.Contains(err.Error(), "hush") {
			t.Errorf("with the password %s: %v", password, err)
		}
	}
	url = strings.Replace(url, "//", "//u:p@", 1)
	_, err := openURL(t, url).Store.(*natsStore).js.Publish(t.Context(), statePrefix+natsFormatKey, []byte("999"))
	must(t, err)
	if _, err := OpenNATS(t.Context(), NATS{URL: url}); err == nil || !strings.Contains(err.Error(), "a newer borescope") {
		t.Errorf("with a newer format: %v", err)
	}
}

func TestCopyCarriesEverythingIntoAnEmptyNATS(t *testing.T) {
	path, to := filepath.Join(t.TempDir(), "db"), NATS{URL: natstest.Start(t, 1).URL()}
	from, q := openFile(t, path), quota("p", 1000)
	early, late := batch("a", 1, q, 0, 300), batch("b", 1, q, 300, 300)
	from.add(late)
	from.add(early)
	must(t, from.Put(t.Context(), Record{Table: "t", Key: "k", Value: []byte("1")}))
	must(t, from.PutBlob(t.Context(), "blob", strings.NewReader("bytes")))
	must(t, errors.Join(from.Log(t.Context(), []byte("1")), from.Log(t.Context(), []byte("2"))))
	want := from.all("p", 1000)
	from.close()

	// As a copy that was cut short leaves it.
	half, err := connectNATS(t.Context(), to)
	must(t, err)
	must(t, errors.Join((&copier{ctx: t.Context(), to: half}).begin(), half.Log(t.Context(), []byte("1")),
		half.PutBlob(t.Context(), "blob", strings.NewReader("bytes")), half.Close()))
	if _, err := OpenNATS(t.Context(), to); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("half a copy opened: %v", err)
	}

	must(t, Copy(t.Context(), path, to))
	s := openURL(t, to.URL)
	s.add(early)
	var blob strings.Builder
	must(t, s.ReadBlob(t.Context(), "blob", &blob))
	if got := fmt.Sprintf("%s %s %v %v", s.record("t.k").Value, &blob, events(t, s), s.count("p")); got != fmt.Sprint("1 bytes [2 1] ", Count{Stored: 600}) {
		t.Errorf("the copy has %s", got)
	}
	if state, err := s.Store.(*natsStore).streamState(t.Context(), blobStream); err != nil || state.Msgs != 2 {
		t.Errorf("one blob of one chunk takes %d messages: %v", state.Msgs, err)
	}
	if _, err := s.Snapshot(t.Context(), want[5].ID); err != nil || !reflect.DeepEqual(s.all("p", 1000), want) {
		t.Errorf("the snapshots differ: %v", err)
	}
	if err := Copy(t.Context(), path, to); err == nil || !strings.Contains(err.Error(), "holds a store already") {
		t.Errorf("a second copy gave %v", err)
	}
}

func TestTheNumberOfCopiesIsAnOptionThatOnlyItChanges(t *testing.T) {
	t.Parallel()
	url := natstest.Start(t, 3).URL()
	for _, c := range []struct{ asked, want int }{{1, 1}, {0, 1}, {3, 3}} {
		s, err := OpenNATS(t.Context(), NATS{URL: url, Replicas: c.asked})
		o := watch(t, s, err)
		eventually(t, "it takes snapshots", func() bool { return s.Append(t.Context(), []Batch{batch("a", 1, quota("p", 9), 0, 3)}) == nil })
		wantDescending(t, o.all("p", 9), 2, 0)
		for _, name := range []string{stateStream, serversStream, dataStream, auditStream, blobStream} {
			stream, err := s.(*natsStore).js.Stream(t.Context(), name)
			if must(t, err); stream.CachedInfo().Config.Replicas != c.want {
				t.Errorf("asked for %d, %s has %d", c.asked, name, stream.CachedInfo().Config.Replicas)
			}
		}
		o.close()
	}
}
