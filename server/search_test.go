package server_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/probes"
)

// searchAll follows a list to its end, and returns the goroutines, which number the snapshots.
func searchAll(r *rig, probe string, query url.Values) (numbers []uint64, searched, undecided int) {
	r.t.Helper()
	for {
		got := want[struct {
			page[probes.Snapshot]
			Searched, Undecided int
		}](r, 200, "GET /probes/"+probe+"/snapshots?"+query.Encode(), nil)
		for _, s := range got.Items {
			numbers = append(numbers, s.Goroutine)
		}
		if searched, undecided = searched+got.Searched, undecided+got.Undecided; got.Next == "" {
			return numbers, searched, undecided
		}
		query.Set("cursor", got.Next)
	}
}

func TestASearchCoversAllThatIsStored(t *testing.T) {
	replica, _ := replicas(t)
	for _, r := range []*rig{newRig(t), replica} {
		a := r.agent("a", shop(1))
		p := r.create(nil)
		a.emit(p.ID, 1, 450)
		a.drain()
		from := list[probes.Snapshot](r, "/probes/"+p.ID+"/snapshots?limit=1000")[445].ID
		for _, c := range []struct {
			query               url.Values
			want                string
			searched, undecided int
		}{
			{url.Values{"q": {"goroutine=2"}}, "[2]", 450, 0},
			{url.Values{"q": {"goroutine < 8"}, "filter": {"qty == 4", "goroutine != 3"}, "limit": {"3"}}, "[7 6 5 4 2 1]", 450, 0},
			{url.Values{"q": {"qty=5"}}, "[]", 450, 0},
			{url.Values{"q": {"price!=5"}}, "[]", 450, 450},
			{url.Values{"from": {from}, "limit": {"2"}}, "[5 4 3 2 1]", 0, 0},
			{url.Values{"from": {from}, "q": {"goroutine>3"}}, "[5 4]", 5, 0},
		} {
			got, searched, undecided := searchAll(r, p.ID, c.query)
			if fmt.Sprint(got) != c.want || searched != c.searched || undecided != c.undecided {
				t.Errorf("%v: got %v of %d, with %d undecided; want %+v", c.query, got, searched, undecided, c)
			}
		}
		for _, bad := range []string{"q=qty%3E", "filter=qty", "from=x", "from=other" + strings.TrimPrefix(from, p.ID)} {
			want[obj](r, 422, "GET /probes/"+p.ID+"/snapshots?"+bad, nil)
		}
	}
}

func TestAStreamIsSearchedToo(t *testing.T) {
	r := newRig(t)
	a := r.agent("a", shop(1))
	p := r.create(nil)
	address := "ws" + strings.TrimPrefix(r.url, "http") + "/api/v1/stream?q=goroutine%3E8&probe=" + p.ID
	ws, resp, err := websocket.DefaultDialer.DialContext(t.Context(), address, http.Header{"Authorization": {"Bearer " + adminToken}})
	must(t, err)
	defer func() { _, _ = ws.Close(), resp.Body.Close() }()
	a.emit(p.ID, 1, 9)
	var f client.Frame
	for f.Snapshot == nil {
		must(t, ws.ReadJSON(&f))
	}
	if f.Snapshot.Goroutine != 9 {
		t.Errorf("got %+v", f.Snapshot)
	}
}
