package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
	"github.com/borescope/borescope/probes"
)

// probeWorks checks a method probe's values against what the lab prints.
func probeWorks(t *testing.T, lab *rig.Program) {
	t.Helper()
	probe := lab.Probe(rig.JSON{"target": rig.JSON{"pid": lab.Listed.PID}, "function": "Cart.Add"})
	printed := strings.Fields(lab.Ask("add 1"))
	s := probe.Snapshots(1)[0]
	equal(t, "values", rig.Text(t, s, "item.SKU", "r0"), printed[2]+" "+printed[6])
	equal(t, "pid", s.PID, lab.Listed.PID)
}

func TestTargetInAContainerOnOverlayFS(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	const uid = "0f3c1d2e-aaaa-4bbb-8ccc-0123456789ab"
	id, slice := strings.Repeat("ab12", 16), filepath.Base(r.Dir)
	cgroup := rig.NewCgroup(t, slice, "kubepods-pod"+strings.ReplaceAll(uid, "-", "_")+".slice", "cri-containerd-"+id+".scope")
	r.StartServer()
	r.StartAgent("--select", "cgroup="+slice)
	for _, dir := range []string{"image/app", "image/proc", "image/old", "scratch", "root"} {
		rig.Must(t, os.MkdirAll(r.Path(dir), 0o755))
	}
	rig.CopyFile(t, fixture.Build(t, rig.Source("lab"), fixture.Env("CGO_ENABLED=0")), r.Path("image/app/lab"))

	// Root in a user namespace of its own, and nobody on the host.
	cmd := exec.Command("sh", "-ec", `cd "$0"
		mount --make-rprivate /
		mount -t tmpfs tmpfs scratch
		mkdir scratch/upper scratch/work
		mount -t overlay overlay -o lowerdir=image,upperdir=scratch/upper,workdir=scratch/work root
		cd root
		pivot_root . old
		exec /app/lab`, r.Dir)
	nobody := []syscall.SysProcIDMap{{ContainerID: 0, HostID: 65534, Size: 1}}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET,
		UidMappings: nobody, GidMappings: nobody, Credential: &syscall.Credential{NoSetGroups: true},
		UseCgroupFD: true, CgroupFD: int(cgroup.Fd()),
	}
	lab := r.StartCommand(cmd)
	p := lab.Listed
	equal(t, "the process", fmt.Sprint(p.Service, p.Executable, p.ContainerID, p.PodUID), fmt.Sprint("lab", "/app/lab", id, uid))
	probeWorks(t, lab)
}

func TestTargetWhoseFileIsDeletedOrReplaced(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	deleted, replaced, next := r.Install("lab"), r.Install("lab"), r.Install("lab", fixture.Flags("-tags=next"))
	build := hashOf(t, replaced)
	labs := []*rig.Child{r.Run(exec.Command(deleted)), r.Run(exec.Command(replaced))}
	rig.Must(t, os.Remove(deleted))
	rig.Must(t, os.Rename(next, replaced))
	r.StartServer()
	r.StartAgent()
	for _, child := range labs {
		lab := r.Await(child, child.PID)
		equal(t, "the process", lab.Listed.Service+lab.Listed.Build, "lab"+build)
		probeWorks(t, lab)
	}
}

func TestAgentInAContainerWithOnlyItsCapabilities(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	r.StartServer()
	cmd := exec.Command(r.Install("lab"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65533, Gid: 65533}}
	lab := r.Run(cmd)
	rig.CopyFile(t, rig.Binary(t), r.Path("borescope"))
	rig.Must(t, os.Mkdir(r.Path("agent"), 0o700))
	rig.Must(t, os.Chown(r.Path("agent"), 65534, 65534))
	// The agent has the host's pids, and a file system in which the target's file does not exist.
	startAgent := func(caps string) *rig.Child {
		return r.Run(r.Command("unshare", append([]string{
			"--mount", "--uts", "--ipc", "sh", "-c", `mount -t tmpfs tmpfs "$0" && exec "$@"`, r.Path("bin"),
			"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs",
			"--inh-caps=-all" + caps, "--ambient-caps=-all" + caps, "--bounding-set=-all" + caps, r.Path("borescope"),
		}, r.AgentArgs()...)...))
	}

	agent := startAgent(",+bpf")
	equal(t, "status without CAP_PERFMON", agent.Wait(), 1)
	contains(t, agent.Stderr(), "CAP_PERFMON")

	agent = startAgent(",+bpf,+perfmon")
	rig.Eventually(t, "the agent to say what it lacks", func() []probes.Agent { return rig.List[probes.Agent](r, "/agents") },
		func(all []probes.Agent) bool {
			return len(all) == 1 && strings.Contains(all[0].Problem, "CAP_SYS_PTRACE")
		})
	agent.Stop()

	startAgent(",+bpf,+perfmon,+sys_ptrace,+dac_read_search")
	probeWorks(t, r.Await(lab, lab.PID))
}

func TestAgentRefusesAnotherNamespacesProc(t *testing.T) {
	t.Parallel()
	r := rig.Empty(t)
	r.StartServer()
	agent := r.Run(r.Command("unshare", append([]string{"--pid", "--fork", "--kill-child", rig.Binary(t)}, r.AgentArgs()...)...))
	equal(t, "status", agent.Wait(), 1)
	contains(t, agent.Stderr(), "PID namespace")
}

func TestProbesFollowARollingDeploy(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	old := r.Start("lab")
	method := old.Probe(rig.JSON{"function": "main.quote"})
	changed := old.Probe(rig.JSON{"file": "lab/quote.go", "line": labLine(t, "quote.go", "quoted")})
	unchanged := old.Probe(rig.JSON{"file": "cart.go", "line": labLine(t, "cart.go", "before recording")})

	next := r.Start("lab", fixture.Flags("-tags=next"))
	method.Instance(next.PID, probes.Active)
	unchanged.Instance(next.PID, probes.Active)
	contains(t, changed.Instance(next.PID, probes.Failed).Reason, "main.quote")
	want := old.Ask("quote 100") + " " + next.Ask("quote 100")
	old.Kill()
	next.Ask("add 1")

	calls := method.Snapshots(2)
	equal(t, "results, old and new", rig.Text(t, calls[0], "r0")+" "+rig.Text(t, calls[1], "r0"), want)
	equal(t, "the unchanged line's build", unchanged.Snapshots(1)[0].Build, next.Listed.Build)
	changed.AwaitState(probes.Failed)
	equal(t, "the changed line's hits", changed.Counts(1).Stored, 1)
}
