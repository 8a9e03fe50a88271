package install

import (
	"debug/buildinfo"
	"path/filepath"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
)

func TestTheArchivesForLaptopsAreWhole(t *testing.T) {
	dist := dist(t)
	for _, client := range []struct{ os, arch, file string }{
		{"darwin", "amd64", "borescope"}, {"darwin", "arm64", "borescope"}, {"windows", "amd64", "borescope.exe"},
	} {
		root := t.TempDir()
		do(t, root, "tar", "-xf", only(t, dist, "*_"+client.os+"_"+client.arch+".tar.gz"), "--strip-components=1")
		info, err := buildinfo.ReadFile(filepath.Join(root, client.file))
		rig.Must(t, err)
		contains(t, info.String(), "GOOS="+client.os, "GOARCH="+client.arch)
		notices := read(t, root, "THIRD-PARTY-NOTICES")
		for _, module := range info.Deps {
			contains(t, notices, "== "+module.Path+" ")
		}
	}
}
