package install

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/e2e/internal/rig"
)

// capabilities turns names into numbers, and knows only those that an agent may be given.
func capabilities(t testing.TB, names []string) (numbers []uintptr) {
	known := map[string]uintptr{"BPF": unix.CAP_BPF, "PERFMON": unix.CAP_PERFMON, "SYS_PTRACE": unix.CAP_SYS_PTRACE, "DAC_READ_SEARCH": unix.CAP_DAC_READ_SEARCH}
	for _, name := range names {
		number, ok := known[strings.TrimPrefix(name, "CAP_")]
		if !ok {
			t.Fatalf("%s is more than an agent needs", name)
		}
		numbers = append(numbers, number)
	}
	return numbers
}

func as(user uint32, cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	return cmd
}

func read(t testing.TB, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	rig.Must(t, err)
	return string(text)
}

// testPackage installs the package into a folder, and runs its units' commands with their capabilities.
func testPackage(r *rig.Rig, deb string) {
	t, root := r.T, r.Path("root")
	rig.Must(t, os.MkdirAll(filepath.Join(root, "var/lib/dpkg"), 0o755))
	dpkg := []string{"dpkg", "--root=" + root, "--log=" + r.Path("dpkg.log"), "--force-script-chrootless"}
	do(t, "/", append(dpkg, "--install", deb)...)
	checkContents(t, root)
	borescope := filepath.Join(root, "usr/bin/borescope")

	start := func(role string, user uint32, settings ...string) *rig.Child {
		unit := read(t, root, "usr/lib/systemd/system/borescope-"+role+".service")
		words := func(key string) []string {
			if m := regexp.MustCompile(`(?m)^` + key + `=(.*)`).FindStringSubmatch(unit); m != nil {
				return strings.Fields(m[1])
			}
			return nil
		}
		state := filepath.Join(root, "var/lib", words("StateDirectory")[0])
		rig.Must(t, os.Mkdir(state, 0o700))
		rig.Must(t, os.Chown(state, int(user), int(user)))
		command := words("ExecStart")
		cmd := as(user, exec.Command(root+command[0], command[1:]...))
		cmd.SysProcAttr.AmbientCaps = capabilities(t, words("AmbientCapabilities"))
		cmd.Dir, cmd.Env = "/", append(settings, "BORESCOPE_AGENT_TOKEN="+rig.AgentToken, strings.Replace(words("Environment")[0], "=", "="+root, 1))
		return r.Run(cmd)
	}
	server := start("server", 60001, "BORESCOPE_LISTEN=127.0.0.1:0", "BORESCOPE_TOKEN="+rig.AdminToken)
	r.URL = server.Logged(`listening.* url=(\S+)`)
	agent := start("agent", 60002, "BORESCOPE_SERVER="+r.URL, "BORESCOPE_SELECT=exe="+r.Path("bin", "*"))
	mainJob(r, r.Run(as(60003, exec.Command(r.Install("lab")))), borescope)
	agent.Stop()
	server.Stop()

	do(t, "/", append(dpkg, "--purge", "borescope")...)
	if left := do(t, root, "find", ".", "-type", "f", "-path", "*borescope*", "-not", "-path", "./var/lib/borescope/*"); left != "" {
		t.Errorf("a purge left %s", left)
	}
	only(t, root, "var/lib/borescope/borescope.db")
}

func checkContents(t testing.TB, root string) {
	borescope := filepath.Join(root, "usr/bin/borescope")
	exe, err := elf.Open(borescope)
	rig.Must(t, err)
	defer exe.Close()
	if slices.ContainsFunc(exe.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC }) {
		t.Error("the executable is not static")
	}
	info, err := buildinfo.ReadFile(borescope)
	rig.Must(t, err)
	notices := read(t, root, "usr/share/doc/borescope/THIRD-PARTY-NOTICES")
	for _, module := range info.Deps {
		contains(t, notices, "== "+module.Path+" ")
	}
	contains(t, notices, "The Go Authors", "preact", "@codemirror/view", "Open Font License")
	contains(t, read(t, root, "usr/share/bash-completion/completions/borescope"), "__start_borescope")
	if settings, err := os.Stat(filepath.Join(root, "etc/borescope/agent.env")); err != nil || settings.Mode() != 0o600 {
		t.Errorf("the file for the agent's token: %v, %v", settings, err)
	}
}

func dist(t *testing.T) string {
	if os.Getenv("BORESCOPE_DIST") == "" {
		t.Skip("make check-dist runs this")
	}
	return os.Getenv("BORESCOPE_DIST")
}

func TestEachArchitectureIsWholeAndSummed(t *testing.T) {
	dist := dist(t)
	if summed := do(t, dist, "sha256sum", "--check", "SHA256SUMS"); strings.Count(summed, ": OK") != 8 {
		t.Error(summed)
	}
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		root, deb := t.TempDir(), only(t, dist, "*_"+arch+".deb")
		contains(t, do(t, root, "dpkg-deb", "--field", deb, "Architecture"), arch)
		do(t, root, "dpkg-deb", "--extract", deb, ".")
		checkContents(t, root)
		do(t, root, "tar", "-xf", only(t, dist, "*_linux_"+arch+".tar.gz"), "--strip-components=1")
		do(t, root, "cmp", "borescope", "usr/bin/borescope")
		exe, err := elf.Open(filepath.Join(root, "borescope"))
		rig.Must(t, err)
		if rig.Must(t, exe.Close()); exe.Machine != machine {
			t.Errorf("the executable for %s is for %s", arch, exe.Machine)
		}
	}
}
