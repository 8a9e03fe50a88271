package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestARecordChangesOnlyFromTheRevisionThatWasRead(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *opened) {
		s := open()
		put := func(value string, revision uint64) error {
			r := Record{Table: "t", Key: "k", Revision: revision}
			if value != "" {
				r.Value = []byte(value)
			}
			return s.Put(t.Context(), r)
		}
		must(t, put("1", 0))
		first := s.record("t.k").Revision
		must(t, put("2", first))
		for _, err := range []error{put("3", 0), put("3", first), put("", first)} {
			if !errors.Is(err, ErrConflict) {
				t.Errorf("a stale write gave %v", err)
			}
		}
		must(t, put("", s.record("t.k").Revision))
		if err := put("4", first); !errors.Is(err, ErrConflict) || s.record("t.k").Value != nil {
			t.Errorf("a stale write after a deletion gave %v", err)
		}
		large := `"` + strings.Repeat("a large record ", 200_000) + `"`
		must(t, put(large, 0))
		must(t, s.Put(t.Context(), Record{Table: "t", Key: "gone", Value: []byte("5")}))
		must(t, s.Put(t.Context(), Record{Table: "t", Key: "gone", Revision: s.record("t.gone").Revision}))

		s.close()
		s = open()
		if string(s.record("t.k").Value) != large || s.record("t.gone").Value != nil {
			t.Error("the records differ after a restart")
		}
	})
}

func TestBlobsOfAnySizeComeBackWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *opened) {
		s := open()
		for _, size := range []int{0, 1, blobChunk, 2*blobChunk + 7} {
			want := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{}).Read(want)
			must(t, s.PutBlob(t.Context(), fmt.Sprint("b", size), bytes.NewReader(want)))
			var got bytes.Buffer
			must(t, s.ReadBlob(t.Context(), fmt.Sprint("b", size), &got))
			if !bytes.Equal(got.Bytes(), want) {
				t.Errorf("%d bytes came back as %d others", size, got.Len())
			}
		}
		broken := io.MultiReader(bytes.NewReader(make([]byte, blobChunk+1)), iotest.ErrReader(io.ErrClosedPipe))
		if err := s.PutBlob(t.Context(), "broken", broken); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("a broken upload gave %v", err)
		}
		must(t, s.DeleteBlob(t.Context(), "b1"))
		must(t, s.DeleteBlob(t.Context(), "never"))
		names, err := s.Blobs(t.Context())
		must(t, err)
		if slices.Sort(names); fmt.Sprint(names) != "[b0 b1048576 b2097159]" {
			t.Errorf("the blobs are %v", names)
		}
		if err := s.ReadBlob(t.Context(), "b1", io.Discard); !errors.Is(err, ErrNotFound) {
			t.Errorf("a deleted blob gave %v", err)
		}
	})
}

func events(t *testing.T, s Store) (all []string) {
	t.Helper()
	for cursor := ""; ; {
		page, err := s.Events(t.Context(), cursor, 2, nil)
		must(t, err)
		for _, item := range documents(t, page) {
			all = append(all, string(item))
		}
		if cursor = page.Next; cursor == "" {
			return all
		}
	}
}

func TestEventsArePagedNewestFirst(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *opened) {
		s := open()
		if got := events(t, s); got != nil {
			t.Errorf("a new log has %v", got)
		}
		for i := range 5 {
			must(t, s.Log(context.Background(), fmt.Append(nil, i)))
		}
		if got := fmt.Sprint(events(t, s)); got != "[4 3 2 1 0]" {
			t.Errorf("the log is %s", got)
		}
	})
}

func TestAPickSkipsEventsAndEndsTheList(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *opened) {
		s := open()
		for _, event := range []string{"take", "stop", "take", "skip", "take", "skip"} {
			must(t, s.Log(t.Context(), []byte(event)))
		}
		pick := func(event []byte) Choice {
			return map[string]Choice{"take": Take, "skip": Skip, "stop": Stop}[string(event)]
		}
		page, err := s.Events(t.Context(), "", 10, pick)
		must(t, err)
		if got := documents(t, page); len(got) != 2 || page.Next != "" {
			t.Errorf("got %q, and the next %q", got, page.Next)
		}
	})
}
