// Package cluster runs a real Kubernetes control plane from conda-forge, on loopback. It has no kubelet:
// StartPod does a kubelet's part, with a real process in a cgroup like a container's.
package cluster

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

// Cluster ends with its rig's test.
type Cluster struct {
	// Relay is the address by which agents reach the API server, and CA the file of its certificates.
	Relay, CA string

	r       *rig.Rig
	tools   string
	admin   string // a kubeconfig
	address string

	away    atomic.Bool
	relayed sync.Map // of net.Conn
}

// Start starts etcd, the API server with RBAC, and the controllers that make pods.
func Start(r *rig.Rig) *Cluster {
	t := r.T
	t.Helper()
	install := func(spec string) string {
		prefix, err := fixture.Conda(spec)
		fixture.Must(t, err)
		return filepath.Join(prefix, "bin")
	}
	c := &Cluster{r: r, tools: install("kubernetes=1.34.3"), address: freeAddress(r), CA: r.Path("certs", "apiserver.crt")}
	etcd, peer := "http://"+freeAddress(r), "http://"+freeAddress(r)
	r.Run(exec.Command(filepath.Join(install("etcd=3.4.16"), "etcd"), "--data-dir", r.Path("etcd"),
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd, "--listen-peer-urls", peer))

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	rig.Must(t, err)
	signer := c.write("accounts.key",
		string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	token := rand.Text()
	_, port, _ := net.SplitHostPort(c.address)
	server := r.Run(c.command("kube-apiserver", "--etcd-servers", etcd, "--cert-dir", r.Path("certs"), "--secure-port", port,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--authorization-mode=RBAC", "--token-auth-file", c.write("tokens.csv", token+",admin,admin,system:masters\n"),
		"--service-account-issuer=https://"+c.address, "--service-account-key-file", signer, "--service-account-signing-key-file", signer,
		"--service-cluster-ip-range=10.0.0.0/24", "--disable-admission-plugins=ServiceAccount"))
	c.admin = c.kubeconfig("admin", c.address, token)
	server.Logged("Serving securely")
	rig.Until(t, "the API server to be ready", func() bool { return c.command("kubectl", "get", "--raw=/readyz").Run() == nil })
	r.Run(c.command("kube-controller-manager", "--kubeconfig", c.admin, "--secure-port=0", "--leader-elect=false",
		"--controllers=deployment,replicaset,statefulset"))
	c.startRelay()
	return c
}

func freeAddress(r *rig.Rig) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(r.T, err)
	defer l.Close()
	return l.Addr().String()
}

func (c *Cluster) write(name, text string) (path string) {
	rig.Must(c.r.T, os.WriteFile(c.r.Path(name), []byte(text), 0o600))
	return c.r.Path(name)
}

func (c *Cluster) kubeconfig(name, address, token string) string {
	return c.write(name+".kubeconfig", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test", "cluster": {"server": "https://%s", "certificate-authority": %q}}],
		"users": [{"name": "test", "user": {"token": %q}}],
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}`, address, c.CA, token))
}

func (c *Cluster) command(tool string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.tools, tool), args...)
	cmd.Dir, cmd.Env = rig.Root(), []string{"KUBECONFIG=" + c.admin, "HOME=" + c.r.Dir}
	return cmd
}

// Kubectl runs it as the cluster's admin, in the project's root, and returns its output.
func (c *Cluster) Kubectl(args ...string) string {
	c.r.T.Helper()
	kubectl := c.r.Run(c.command("kubectl", args...))
	if kubectl.Wait() != 0 {
		c.r.T.Fatalf("kubectl %q: %s", args, kubectl.Stderr())
	}
	return strings.TrimSpace(kubectl.Stdout())
}

// Apply applies YAML.
func (c *Cluster) Apply(yaml string) {
	c.r.T.Helper()
	c.Kubectl("apply", "-f", c.write("applied.yaml", yaml))
}

// Token returns one for a service account.
func (c *Cluster) Token(namespace, account string) string {
	c.r.T.Helper()
	return c.Kubectl("-n", namespace, "create", "token", account)
}

// Kubeconfig returns a file by which a service account reaches the Relay.
func (c *Cluster) Kubeconfig(namespace, account string) string {
	c.r.T.Helper()
	return c.kubeconfig(account, c.Relay, c.Token(namespace, account))
}

// SetAway cuts off whoever uses the Relay, or lets them through again. Kubectl works throughout.
func (c *Cluster) SetAway(away bool) {
	c.away.Store(away)
	for conn := range c.relayed.Range {
		if away {
			_ = conn.(net.Conn).Close()
		}
	}
}

func (c *Cluster) startRelay() {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(c.r.T, err)
	c.Relay = l.Addr().String()
	c.r.T.Cleanup(func() { _ = l.Close() })
	go func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			go c.relay(client)
		}
	}()
}

func (c *Cluster) relay(client net.Conn) {
	defer client.Close()
	c.relayed.Store(client, nil)
	defer c.relayed.Delete(client)
	server, err := net.Dial("tcp", c.address)
	if err != nil {
		return
	}
	defer server.Close()
	if c.away.Load() {
		return
	}
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	_, _ = io.Copy(server, client)
}
