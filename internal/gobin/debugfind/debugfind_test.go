package debugfind

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/gobin"
)

func TestCandidatesFollowTheUsualLayouts(t *testing.T) {
	got := Candidates(gobin.IDs{GNU: "abcdef", Link: "shop.dbg"}, "/usr/bin/shop (deleted)", []string{"/dbg"})
	for _, want := range []string{"/dbg/.build-id/ab/cdef.debug", "/dbg/usr/bin/shop.dbg", "/dbg/shop.dbg", "/dbg/usr/bin/shop.debug", "/dbg/shop"} {
		if !slices.Contains(got, want) {
			t.Errorf("%s is not among %v", want, got)
		}
	}
}

func TestATargetCannotLeadOutOfTheFolder(t *testing.T) {
	for _, path := range Candidates(gobin.IDs{Link: "../../secret"}, "../../x/..", []string{"/var/dbg"}) {
		if !strings.HasPrefix(path+"/", "/var/dbg/") {
			t.Error(path)
		}
	}
}

func TestFetchTriesEachServer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/full/buildid/abcd/debuginfo":
			_, _ = w.Write([]byte("dwarf"))
		case "/broken/buildid/abcd/debuginfo":
			w.WriteHeader(http.StatusBadGateway)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	empty, broken, full := server.URL+"/empty", server.URL+"/broken", server.URL+"/full/"
	ids := gobin.IDs{GNU: "abcd"}

	var file strings.Builder
	if err := Fetch(t.Context(), ids, []string{empty, broken, full}, &file); err != nil || file.String() != "dwarf" {
		t.Errorf("got %q, %v", file.String(), err)
	}
	if err := Fetch(t.Context(), ids, []string{empty}, &file); !errors.Is(err, ErrNotFound) {
		t.Errorf("from a server without it: %v", err)
	}
	if err := Fetch(t.Context(), ids, []string{empty, broken}, &file); err == nil || !strings.Contains(err.Error(), "502") {
		t.Errorf("from a broken server: %v", err)
	}
}
