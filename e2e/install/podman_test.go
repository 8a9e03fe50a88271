//go:build podman

package install

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/cluster"
	"github.com/borescope/borescope/e2e/internal/rig"
)

// The default seccomp profiles of Podman and CRI-O are a file of this module. These are the last release that
// allows bpf(2) only with CAP_SYS_ADMIN, and the first that allows it with CAP_BPF.
const olderProfile, newerProfile = "github.com/containers/common@v0.59.2", "github.com/containers/common@v0.60.0"

func profileOf(t *testing.T, module string) string {
	do(t, "/", "go", "mod", "download", module)
	return "--security-opt=seccomp=" + filepath.Join(strings.TrimSpace(do(t, "/", "go", "env", "GOMODCACHE")), module, "pkg/seccomp/seccomp.json")
}

type engine struct {
	*rig.Rig
	secrets, account string // folders
	apiServer        string
}

func (e *engine) podman(args ...string) []string {
	return append([]string{
		"podman", "--root", e.Path("images"), "--runroot", e.Path("run"), "--tmpdir", e.Path("tmp"), "--storage-driver=vfs",
		"--runtime=runc", "--events-backend=none",
	}, args...)
}

// build runs the Dockerfile's last stage. The first needs an image from a registry, so the host's Go stands in for it.
func (e *engine) build() (borescope string) {
	t, borescope := e.T, e.Path("context", "image", "borescope")
	do(t, rig.Root(), "env", "CGO_ENABLED=0", "go", "build", "-buildvcs=false", "-o", borescope, "./cmd/borescope")
	do(t, e.Path("context", "image"), "install", "-d", "-m", "1777", "data", "tmp")
	_, stage, _ := strings.Cut(read(t, rig.Root(), "Dockerfile"), "FROM scratch")
	stage = "FROM scratch" + strings.Replace(stage, "--from=build /image/", "image/", 1)
	rig.Must(t, os.WriteFile(e.Path("context", "Dockerfile"), []byte(stage), 0o644))
	do(t, e.Path("context"), e.podman("build", "--pull=never", "--network=none", "-t", "borescope", ".")...)
	t.Cleanup(func() { do(t, "/", e.podman("rm", "--all", "--force", "--time=0")...) })
	return borescope
}

// run starts a manifest's container. It shares the host's network, so as to stay on loopback.
func (e *engine) run(c container, options ...string) *rig.Child {
	args := e.podman("run", "--rm", "--pull=never", "--network=host", "--cgroupns=private", "--read-only", "--tmpfs=/tmp",
		"--ulimit=nofile=4096", "--ulimit=nproc=4096", // Podman's own are more than some hosts allow
		"--security-opt=no-new-privileges", "--security-opt=apparmor=unconfined", "--cap-drop=ALL",
		fmt.Sprint("--user=", c.user), "-v", e.secrets+":/tls:ro")
	for _, capability := range c.capabilities {
		args = append(args, "--cap-add="+capability)
	}
	if c.hostPID {
		args = append(args, "--pid=host", "-v", e.account+":"+accountDir+":ro")
	}
	asPod := c.commandLine(e.URL, "namespace=shop")
	for _, variable := range append(asPod.variables, inCluster(e.apiServer)...) {
		args = append(args, "--env", variable)
	}
	args = slices.Concat(args, options, []string{"borescope"}, asPod.args)
	return e.Run(exec.Command(args[0], args[1:]...))
}

func TestTheImageUnderPodman(t *testing.T) {
	r := rig.Empty(t)
	k := cluster.Start(r)
	k.Kubectl("apply", "-k", "deploy/kubernetes")
	k.Kubectl("create", "namespace", "shop")
	k.Apply(cluster.Workload("Deployment", "shop", "lab", "node"))
	lab := k.StartPod("shop", "lab", exec.Command(r.Install("lab")))

	e := &engine{Rig: r, secrets: certify(r), account: r.Path("account"), apiServer: k.Relay}
	rig.Must(t, os.Mkdir(e.account, 0o755))
	rig.Must(t, os.WriteFile(filepath.Join(e.account, "token"), []byte(k.Token("borescope", "borescope-agent")), 0o600))
	rig.CopyFile(t, k.CA, filepath.Join(e.account, "ca.crt"))
	borescope, d := e.build(), kubernetes(t)
	r.URL = e.run(d.server).Logged(`listening.* url=(\S+)`)

	refused := e.run(d.agent, profileOf(t, olderProfile))
	refused.Wait()
	contains(t, refused.Stderr(), "a seccomp filter refuses bpf(2)")

	// The engine's own profile, whatever its age, does with SYS_ADMIN.
	volume := []string{"-v", "agent:/data"}
	for _, option := range []string{profileOf(t, newerProfile), "--cap-add=SYS_ADMIN"} {
		agent := e.run(d.agent, append(volume, option)...)
		agent.Logged(`msg=connected`)
		mainJob(r, lab.Child, borescope, "--tls-ca", filepath.Join(e.secrets, "ca.crt"))
		if p := r.Processes()[0]; p.Pod != lab.Name {
			t.Errorf("with %s, the process is %+v", option, p)
		}
		agent.Stop()
		rig.Until(t, "the agent to have gone", func() bool { return len(r.Processes()) == 0 })
	}
}
