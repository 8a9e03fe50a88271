package pods

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
)

// transport tells a Node how each request fared. The layers above keep that to themselves: they take a load
// balancer that hangs up, with no API server behind it, for a watch that has no news.
type transport struct {
	next http.RoundTripper
	node *Node
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(r)
	switch {
	case r.Context().Err() != nil: // we are stopping
	case err != nil:
		t.node.fared(err)
	case resp.StatusCode == http.StatusGone: // the reflector will list again
	case resp.StatusCode == http.StatusForbidden:
		t.node.fared(errors.New("it refuses the agent, whose account needs a ClusterRole that can list and watch pods"))
	case resp.StatusCode == http.StatusUnauthorized:
		t.node.fared(errors.New("it does not accept the agent's credentials"))
	case resp.StatusCode != http.StatusOK:
		t.node.fared(fmt.Errorf("it answered %s", resp.Status))
	case r.URL.Query().Has("watch"): // a list alone does not keep us informed
		t.node.fared(nil)
	}
	return resp, err
}

func (n *Node) fared(err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err == nil && n.failure != nil {
		slog.Info("the Kubernetes API server answers again")
	}
	n.failure = err
	n.hearing.Do(func() { close(n.heard) })
}
