package debugfind

import (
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
