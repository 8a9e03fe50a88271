package cluster

import (
	"crypto/sha256"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/borescope/borescope/e2e/internal/rig"
)

// Pod is a pod's one container, named app.
type Pod struct {
	*rig.Child
	Namespace, Name string
}

// Workload returns the YAML of a Deployment or a StatefulSet, with one pod on a node. Its pod has the label app: NAME.
func Workload(kind, namespace, name, node string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: %s
metadata: {namespace: %s, name: %s}
spec:
  selector: {matchLabels: {app: %[3]s}}
  template:
    metadata: {labels: {app: %[3]s, track: stable}}
    spec: {nodeName: %s, containers: [{name: app, image: app}]}
`, kind, namespace, name, node)
}

// StartPod waits for a workload's pod, runs a command in its cgroup, and then reports the container as a kubelet would.
func (c *Cluster) StartPod(namespace, workload string, cmd *exec.Cmd) *Pod {
	r := c.r
	r.T.Helper()
	listed := rig.Eventually(r.T, "a pod of "+workload, func() string {
		return c.Kubectl("-n", namespace, "get", "pods", "-l", "app="+workload, "-o", "jsonpath={.items[*].metadata['name','uid']}")
	}, func(text string) bool { return text != "" })
	name, uid, _ := strings.Cut(listed, " ")
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(uid)))
	slice := "kubepods-burstable-pod" + strings.ReplaceAll(uid, "-", "_") + ".slice"
	cgroup := rig.NewCgroup(r.T, filepath.Base(r.Dir)+"-"+id[:8], slice, "cri-containerd-"+id+".scope")
	cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(cgroup.Fd())}
	child := r.Run(cmd)
	c.Kubectl("-n", namespace, "patch", "pod", name, "--subresource=status", "--type=merge", "-p", fmt.Sprintf(
		`{"status": {"containerStatuses": [{"name": "app", "containerID": "containerd://%s", "image": "app", "state": {"running": {}}}]}}`,
		id))
	return &Pod{child, namespace, name}
}
