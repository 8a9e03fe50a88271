package install

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/e2e/internal/rig"
)

// testContainers runs a manifest's server and agent, each alone in a read-only
// root as the Dockerfile lays it out. Only addresses and the selector are changed.
func testContainers(r *rig.Rig, borescope string, d deployment) {
	t := r.T
	if !d.agent.hostPID || d.server.user == 0 || len(d.server.capabilities) > 0 {
		t.Errorf("the agent needs the host's pids, and the server no privileges: %+v", d)
	}
	lab := r.Run(as(60003, exec.Command(r.Install("lab"))))
	secrets := certify(r)

	// The mounts and the bounding set belong to this thread and its children, and end with it.
	runtime.LockOSThread()
	rig.Must(t, unix.Unshare(unix.CLONE_NEWNS))
	rig.Must(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	for capability := range uintptr(unix.CAP_LAST_CAP + 1) {
		if !slices.Contains(capabilities(t, d.agent.capabilities), capability) {
			rig.Must(t, unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0))
		}
	}
	settings := regexp.MustCompile(`(?m)^ENV (.*)`).FindStringSubmatch(read(t, rig.Root(), "Dockerfile"))[1]
	selector := "exe=" + r.Path("bin", "*")
	start := func(c container) *rig.Child {
		cmd := as(c.user, exec.Command("/borescope"))
		cmd.SysProcAttr.Chroot, cmd.Dir, cmd.Env = emptyRoot(r, borescope, secrets), "/", strings.Fields(settings)
		line := c.commandLine(r.URL, selector)
		cmd.Args, cmd.Env = append(cmd.Args, line.args...), append(cmd.Env, line.variables...)
		if slices.Contains(c.args, "--kubernetes") {
			cmd.Env = append(cmd.Env, absentAPIServer(t)...)
		}
		return r.Run(cmd)
	}
	server := start(d.server)
	r.URL = server.Logged(`listening.* url=(\S+)`)
	agent := start(d.agent)
	agent.Logged(`msg=connected`)
	mainJob(r, lab, borescope, "--tls-ca", filepath.Join(secrets, "ca.crt"))
	agent.Stop()
	server.Stop()
}

type commandLine struct{ args, variables []string }

// commandLine fills in a container's secrets, and changes its addresses and its selector.
func (c container) commandLine(server, selector string) (line commandLine) {
	flags := map[string]string{"--listen": "127.0.0.1:0", "--server": server, "--select": selector}
	for _, arg := range c.args {
		if flag, _, _ := strings.Cut(arg, "="); flags[flag] != "" {
			arg = flag + "=" + flags[flag]
		}
		line.args = append(line.args, arg)
	}
	values := map[string]string{
		"BORESCOPE_TOKEN": rig.AdminToken, "BORESCOPE_AGENT_TOKEN": rig.AgentToken, "BORESCOPE_NAME": "node", "BORESCOPE_SELECT": selector,
	}
	for _, name := range c.variables {
		line.variables = append(line.variables, name+"="+values[name])
	}
	return line
}

// accountDir is where a pod has its service account.
const accountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// absentAPIServer returns a pod's variables for an API server that never answers. The agent must work all the same.
func absentAPIServer(t testing.TB) []string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return inCluster(l.Addr().String())
}

func inCluster(address string) []string {
	host, port, _ := net.SplitHostPort(address)
	return []string{"KUBERNETES_SERVICE_HOST=" + host, "KUBERNETES_SERVICE_PORT=" + port}
}

func emptyRoot(r *rig.Rig, borescope, secrets string) string {
	t := r.T
	root, err := os.MkdirTemp(r.Dir, "root")
	rig.Must(t, err)
	rig.Must(t, unix.Mount("tmpfs", root, "tmpfs", 0, "mode=755"))
	t.Cleanup(func() { rig.Must(t, unix.Unmount(root, unix.MNT_DETACH)) })
	rig.CopyFile(t, borescope, filepath.Join(root, "borescope"))
	for _, m := range []struct {
		dir, source, kind string
		flags             uintptr
	}{{"proc", "proc", "proc", 0}, {"data", "tmpfs", "tmpfs", 0}, {"tmp", "tmpfs", "tmpfs", 0}, {"tls", secrets, "", unix.MS_BIND}} {
		rig.Must(t, os.Mkdir(filepath.Join(root, m.dir), 0o755))
		rig.Must(t, unix.Mount(m.source, filepath.Join(root, m.dir), m.kind, m.flags, ""))
	}
	account := filepath.Join(root, accountDir)
	rig.Must(t, os.MkdirAll(account, 0o755))
	rig.Must(t, os.WriteFile(filepath.Join(account, "token"), []byte("token"), 0o644))
	rig.CopyFile(t, filepath.Join(secrets, "ca.crt"), filepath.Join(account, "ca.crt"))
	rig.Must(t, unix.Mount("", root, "", unix.MS_REMOUNT|unix.MS_RDONLY, ""))
	return root
}

// certify makes a folder like the TLS secret, for loopback, and has the rig trust it.
func certify(r *rig.Rig) string {
	t, dir := r.T, r.Path("tls")
	public, private, err := ed25519.GenerateKey(nil)
	rig.Must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	rig.Must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	rig.Must(t, err)
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	rig.Must(t, os.Mkdir(dir, 0o755))
	for name, text := range map[string][]byte{"tls.crt": cert, "ca.crt": cert, "tls.key": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})} {
		rig.Must(t, os.WriteFile(filepath.Join(dir, name), text, 0o644))
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	r.Client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	return dir
}
