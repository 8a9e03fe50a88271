// Package pods keeps the names of one Kubernetes node's pods. It lists and
// watches pods, and asks the API server for nothing else.
package pods

import (
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/borescope/borescope/probes"
)

// Node is the pods of one node, as they were last heard of. It is safe for concurrent use.
type Node struct {
	name    string
	version atomic.Uint64
	heard   chan struct{} // closed by the first list, or the first failure
	hearing sync.Once

	mu      sync.Mutex
	pods    map[string]*entry // by UID; nil until the first list
	failure error             // of the latest request
}

type entry struct {
	names      probes.PodNames
	labels     map[string]string
	containers map[string]string // names by ID
	staticHash string
}

// Find names a container, given the IDs in its cgroup. The container's own name is empty until the kubelet has
// reported it. The labels must not be changed.
func (n *Node) Find(podUID, containerID string) (names probes.PodNames, labels map[string]string, ok bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	e := n.pods[podUID]
	if e == nil {
		e = n.mirrorOf(podUID, containerID)
	}
	if e == nil {
		return names, nil, false
	}
	names = e.names
	names.Container = e.containers[containerID]
	return names, e.labels, true
}

// mirrorOf finds a static pod. Whoever makes a pod can give it the annotation, but only a kubelet writes its status.
func (n *Node) mirrorOf(hash, containerID string) *entry {
	for _, e := range n.pods {
		if e.staticHash == hash && e.containers[containerID] != "" {
			return e
		}
	}
	return nil
}

// Version changes whenever an answer of Find may have.
func (n *Node) Version() uint64 { return n.version.Load() }

// Problem says what is amiss, given how many pods have processes here and have long been unknown.
func (n *Node) Problem(unknown int) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	const effect = "new pods have no namespace, workload or labels until it does"
	switch {
	case n.failure != nil:
		return fmt.Sprintf("the Kubernetes API server does not list this node's pods, and %s: %v", effect, n.failure)
	case unknown == 0:
		return ""
	case n.pods == nil:
		return "the Kubernetes API server has not answered yet, and " + effect
	case len(n.pods) == 0:
		return fmt.Sprintf("pods run here, but Kubernetes has none on a node named %q; set --kubernetes-node", n.name)
	}
	return fmt.Sprintf("Kubernetes does not list %d of the pods that run here as on the node %q, so their processes "+
		"have no namespace; they may have been deleted by force, or --kubernetes-node may be wrong", unknown, n.name)
}

// store is how the reflector changes a Node.
type store struct{ *Node }

func (s store) Add(object any) error { return s.Update(object) }
func (s store) Resync() error        { return nil }

func (s store) Update(object any) error {
	p := object.(*pod)
	now := p.entry()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !reflect.DeepEqual(s.pods[string(p.UID)], now) { // most updates are of conditions, which we do not read
		s.pods[string(p.UID)] = now
		s.version.Add(1)
	}
	return nil
}

func (s store) Delete(object any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.pods, string(object.(*pod).UID))
	return nil
}

func (s store) Replace(objects []any, _ string) error {
	all := make(map[string]*entry, len(objects))
	for _, object := range objects {
		p := object.(*pod)
		all[string(p.UID)] = p.entry()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pods = all
	s.version.Add(1)
	s.hearing.Do(func() { close(s.heard) })
	return nil
}
