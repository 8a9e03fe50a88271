package pods

import (
	"encoding/json"
	"fmt"
	"testing"
)

func parse(t *testing.T, format string, args ...any) *pod {
	t.Helper()
	p := new(pod)
	if err := json.Unmarshal(fmt.Appendf(nil, format, args...), p); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAPodsWorkloadIsWhatAPersonDeployed(t *testing.T) {
	for _, c := range []struct{ kind, owner, labels, want string }{
		{"ReplicaSet", "shop-web-5d8f7c9b6", `"pod-template-hash": "5d8f7c9b6"`, "Deployment shop-web"},
		{"ReplicaSet", "shop-web", ``, "ReplicaSet shop-web"},
		{"ReplicaSet", "shop-6c7d", `"rollouts-pod-template-hash": "6c7d"`, "Rollout shop"},
		{"StatefulSet", "db-2", ``, "StatefulSet db-2"},
		{"Job", "backup-29453760", ``, "CronJob backup"}, // 2026-01-01T00:00Z
		{"Job", "migrate-20260101", ``, "Job migrate-20260101"},
		{"Job", "migrate-7", ``, "Job migrate-7"},
		{"Job", "29453760", ``, "Job 29453760"},
		{"Node", "node-1", ``, "Pod etcd"},
	} {
		p := parse(t, `{"metadata": {"name": "etcd-node-1", "creationTimestamp": "2026-01-01T00:00:02Z", "labels": {%s},
			"ownerReferences": [{"kind": "ConfigMap", "name": "other"}, {"kind": %q, "name": %q, "controller": true}]}}`, c.labels, c.kind, c.owner)
		if kind, name := p.workload(); kind+" "+name != c.want {
			t.Errorf("%s %s: got %s %s, want %s", c.kind, c.owner, kind, name, c.want)
		}
	}
}

func TestAStaticPodIsKnownOnlyByAMirrorThatTheKubeletHasReportedOn(t *testing.T) {
	const mirror = `{"metadata": {"uid": %q, "namespace": %[1]q, "name": "etcd", "annotations": {"kubernetes.io/config.mirror": "hash"}},
		"status": {"initContainerStatuses": [{"name": "etcd", "containerID": "containerd://%s"}]}}`
	n := &Node{heard: make(chan struct{})}
	_ = store{n}.Replace([]any{parse(t, mirror, "other", "its-own")}, "")
	if names, _, ok := n.Find("hash", "abc"); ok {
		t.Errorf("an annotation alone made it %+v", names)
	}
	_ = store{n}.Add(parse(t, mirror, "kube-system", "abc"))
	if names, _, _ := n.Find("hash", "abc"); names.Namespace != "kube-system" || names.Container != "etcd" {
		t.Errorf("got %+v", names)
	}
}
