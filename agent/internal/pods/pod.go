package pods

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// pod is the part of a Kubernetes Pod that we read. The rest, such as its environment, is never decoded.
// Its generated type would also bring in the whole of the core API.
type pod struct {
	meta.TypeMeta   `json:",inline"`
	meta.ObjectMeta `json:"metadata"`
	Status          podStatus `json:"status"`
}

type podStatus struct {
	Containers []containerStatus `json:"containerStatuses"`
	Init       []containerStatus `json:"initContainerStatuses"` // with the sidecars
	Ephemeral  []containerStatus `json:"ephemeralContainerStatuses"`
}

type containerStatus struct {
	Name string `json:"name"`
	ID   string `json:"containerID"` // as in containerd://HEX
}

type podList struct {
	meta.TypeMeta `json:",inline"`
	meta.ListMeta `json:"metadata"`
	Items         []pod `json:"items"`
}

// DeepCopyObject makes a pod a runtime.Object.
func (p *pod) DeepCopyObject() runtime.Object {
	status := podStatus{slices.Clone(p.Status.Containers), slices.Clone(p.Status.Init), slices.Clone(p.Status.Ephemeral)}
	return &pod{p.TypeMeta, *p.DeepCopy(), status}
}

// DeepCopyObject makes a list a runtime.Object.
func (l *podList) DeepCopyObject() runtime.Object {
	list := &podList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		list.Items = append(list.Items, *l.Items[i].DeepCopyObject().(*pod))
	}
	return list
}

// staticHash is the annotation in which the API server's mirror of a static pod has the UID that its cgroup is named by.
const staticHash = "kubernetes.io/config.mirror"

func (p *pod) entry() *entry {
	e := &entry{staticHash: p.Annotations[staticHash], labels: maps.Clone(p.Labels), containers: map[string]string{}}
	e.names.Namespace, e.names.Pod = p.Namespace, p.Name
	e.names.WorkloadKind, e.names.Workload = p.workload()
	for _, c := range slices.Concat(p.Status.Containers, p.Status.Init, p.Status.Ephemeral) {
		if _, id, ok := strings.Cut(c.ID, "://"); ok {
			e.containers[id] = c.Name
		}
	}
	return e
}

// workload follows the rules by which controllers name what they make, so that we need read nothing but pods.
func (p *pod) workload() (kind, name string) {
	owner := meta.GetControllerOfNoCopy(p)
	if owner == nil {
		return "Pod", p.Name
	}
	switch owner.Kind {
	case "ReplicaSet":
		if name, ok := strings.CutSuffix(owner.Name, "-"+p.Labels["pod-template-hash"]); ok {
			return "Deployment", name
		}
		if name, ok := strings.CutSuffix(owner.Name, "-"+p.Labels["rollouts-pod-template-hash"]); ok {
			return "Rollout", name // Argo's
		}
	case "Job":
		if name, ok := cronJobOf(owner.Name, p.CreationTimestamp.Time); ok {
			return "CronJob", name
		}
	case "Node": // a static pod, which has the node's name after its own
		return "Pod", strings.TrimSuffix(p.Name, "-"+owner.Name)
	}
	return owner.Kind, owner.Name
}

// cronJobOf undoes a CronJob's naming: its own name, and the minute since 1970 for which the job was scheduled.
// That minute must be near the pod's making, or migrate-20260131 would pass.
func cronJobOf(job string, podMade time.Time) (string, bool) {
	dash := strings.LastIndexByte(job, '-')
	minute, err := strconv.ParseInt(job[dash+1:], 10, 32)
	if dash < 1 || err != nil {
		return "", false
	}
	const year = 365 * 24 * time.Hour
	return job[:dash], podMade.Sub(time.Unix(minute*60, 0)).Abs() < year
}
