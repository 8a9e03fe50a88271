package server_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/store"
)

func recordsIn(t *testing.T, r *rig) map[string]int {
	t.Helper()
	s, err := store.Open(filepath.Join(r.config.Data, "db"))
	must(t, err)
	counts := map[string]int{}
	must(t, s.Watch(t.Context(), func(r store.Record) { counts[r.Table]++ }))
	must(t, s.Close())
	return counts
}

// Each folder of testdata/stores has a backup that a release made, and what
// that release answered from it. Add one for a release that stores anything
// new; never change one.
var record = flag.String("record-store", "", "write a store of this version, and its answers, to this new folder")

const century = 100 * 365 * 24 * time.Hour

func TestStoresOfEveryReleaseOpenWhole(t *testing.T) {
	if *record != "" {
		recordStore(t, *record)
	}
	folders, _ := filepath.Glob("testdata/stores/*")
	if len(folders) == 0 {
		t.Fatal("there are no stores to open")
	}
	for _, folder := range folders {
		packed, err := os.ReadFile(filepath.Join(folder, "borescope.db.gz"))
		must(t, err)
		unzip, err := gzip.NewReader(bytes.NewReader(packed))
		must(t, err)
		db, err := io.ReadAll(unzip)
		must(t, err)
		r := newRig(t, func(r *rig) {
			r.config.RetainFor = century
			must(t, os.WriteFile(filepath.Join(r.config.Data, "db"), db, 0o600))
		})
		var answers struct {
			Token  string
			Bodies map[string]any
		}
		text, err := os.ReadFile(filepath.Join(folder, "answers.json"))
		must(t, err)
		must(t, json.Unmarshal(text, &answers))
		for path, then := range answers.Bodies {
			if now := want[any](r, 200, "GET "+path, nil); !includes(now, then) {
				t.Errorf("%s, %s:\n got %v\nwant %v", folder, path, now, then)
			}
		}
		if got := r.as(answers.Token, "GET /session", nil); got.status != 200 {
			t.Errorf("%s: its token is refused: %s", folder, got.body)
		}
		stripped(r, "new")
		awaitDebugInfo(r, "new")
	}
}

// includes lets a later version add fields.
func includes(now, then any) bool {
	switch then := then.(type) {
	case map[string]any:
		now, _ := now.(map[string]any)
		for key, value := range then {
			if !includes(now[key], value) {
				return false
			}
		}
		return now != nil
	case []any:
		now, _ := now.([]any)
		return slices.EqualFunc(now, then, includes)
	}
	return now == then
}

func recordStore(t *testing.T, folder string) {
	t.Helper()
	r := newRig(t)
	a := r.agent("a", shop(1))
	method := r.create(obj{"when": "qty > 3", "watch": []string{"qty"}, "log": "{qty}", "limits": obj{"snapshots": 3, "instances": 1}})
	line := r.create(obj{"function": nil, "file": "cart.go", "line": 41, "ttl": "1ms"})
	a.emit(method.ID, 1, 4)
	a.Count(method.ID, func(t *probes.Tally) { t.Counts.Hits, t.Counts.Filtered, t.Active, t.Armed = 10, 6, 2, 1 })
	r.await(method.ID, "all is counted", func(p probes.Probe) bool { return p.Counts.Stored == 3 && p.Coverage == 0.5 })
	metric := r.create(obj{"metric": obj{"name": "adds", "value": "qty", "by": "sku"}})
	a.aggregate(metric.ID, probes.Series{By: "A-1", Count: 2, Sum: 7, Buckets: []probes.Bucket{{UpTo: 4, Count: 2}}})
	r.series(metric.ID, 2)
	want[obj](r, 200, "PUT /builds/"+oldBuild+"/debug", goodDebug)
	token := r.token(probes.NewToken{Role: "viewer", Services: []string{"shop"}})
	a.stop()
	bodies := obj{}
	for _, path := range []string{
		"/probes/" + method.ID, "/probes/" + line.ID, "/probes/" + method.ID + "/snapshots", "/probes/" + metric.ID + "/series", "/tokens",
		"/snapshots/" + list[probes.Snapshot](r, "/probes/"+method.ID+"/snapshots")[0].ID,
		"/builds/" + oldBuild + "/functions?q=main.clamp&limit=1", "/builds/" + oldBuild + "/debug", "/audit?cursor=6",
	} {
		body := want[obj](r, 200, "GET "+path, nil)
		delete(body, "next")
		if strings.HasSuffix(path, "/series") {
			delete(body, "time") // of the reading
		}
		bodies[path] = body
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, err := r.Backup(t.Context(), zip)
	must(t, errors.Join(err, zip.Close(), os.MkdirAll(filepath.Dir(folder), 0o755), os.Mkdir(folder, 0o755)))
	answers, err := json.MarshalIndent(obj{"token": token.Secret, "bodies": bodies}, "", " ")
	must(t, errors.Join(err, os.WriteFile(folder+"/borescope.db.gz", packed.Bytes(), 0o644), os.WriteFile(folder+"/answers.json", answers, 0o644)))
}
