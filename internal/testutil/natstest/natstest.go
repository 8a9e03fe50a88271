// Package natstest runs real nats-server processes on loopback, for tests.
package natstest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// executable builds nats-server, a tool of this module, into Go's cache.
var executable = sync.OnceValues(func() (string, error) {
	cmd := exec.CommandContext(context.Background(), "go", "tool", "-n", "nats-server")
	cmd.Stderr = os.Stderr
	path, err := cmd.Output()
	return strings.TrimSpace(string(path)), err
})

// Cluster is one server, or several that know each other. All end with the test.
type Cluster struct {
	Nodes []*Node
}

// Node is one nats-server.
type Node struct {
	Name, Address string

	t    testing.TB
	args []string
	cmd  *exec.Cmd
}

// Start starts n servers with JetStream. flags are added to each one's.
func Start(t testing.TB, n int, flags ...string) *Cluster {
	t.Helper()
	// A loopback address of its own keeps other tests from taking a port while its server is down.
	host := fmt.Sprintf("127.%d.%d.%d", 1+os.Getpid()>>8%250, os.Getpid()%256, 1+clusters.Add(1)%250)
	return StartOn(t, host, n, flags...)
}

// StartOn is Start at a given loopback address.
func StartOn(t testing.TB, host string, n int, flags ...string) *Cluster {
	t.Helper()
	addresses := freeAddresses(t, host, 2*n)
	routes := "nats://" + strings.Join(addresses[n:], ",nats://")
	c := &Cluster{}
	for i, address := range addresses[:n] {
		dir := t.TempDir()
		_, port, _ := net.SplitHostPort(address)
		node := &Node{Name: fmt.Sprint("n", i), Address: address, t: t}
		node.args = append([]string{"-js", "-sd", dir, "-a", host, "-p", port, "-n", node.Name, "-l", filepath.Join(dir, "log")}, flags...)
		if n > 1 {
			node.args = append(node.args, "--cluster_name", "test", "--cluster", "nats://"+addresses[n+i], "--routes", routes)
		}
		t.Cleanup(node.Kill)
		node.Start()
		c.Nodes = append(c.Nodes, node)
	}
	return c
}

func freeAddresses(t testing.TB, host string, n int) (addresses []string) {
	t.Helper()
	for range n {
		l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", host+":0")
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = l.Close() }()
		addresses = append(addresses, l.Addr().String())
	}
	return addresses
}

var clusters atomic.Int32

// URL names all the servers.
func (c *Cluster) URL() string {
	var urls []string
	for _, n := range c.Nodes {
		urls = append(urls, "nats://"+n.Address)
	}
	return strings.Join(urls, ",")
}

// Start starts a server that is not running, on the data that it had, and waits until it listens.
func (n *Node) Start() {
	n.t.Helper()
	path, err := executable()
	if err != nil {
		n.t.Fatalf("build nats-server: %v", err)
	}
	n.cmd = exec.CommandContext(context.Background(), path, n.args...)
	n.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := n.cmd.Start(); err != nil {
		n.t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		conn, err := new(net.Dialer).DialContext(n.t.Context(), "tcp", n.Address)
		if err == nil {
			_ = conn.Close()
			return
		}
		if time.Now().After(deadline) {
			n.t.Fatalf("nats-server does not listen: %v", err)
		}
	}
}

// Freeze leaves a server's connections open and their requests unanswered.
func (n *Node) Freeze() {
	n.t.Helper()
	err := n.cmd.Process.Signal(syscall.SIGSTOP)
	if err == nil { // its threads run on for a moment
		err = unix.Waitid(unix.P_PID, n.cmd.Process.Pid, new(unix.Siginfo), unix.WSTOPPED|unix.WNOWAIT, nil)
	}
	if err != nil {
		n.t.Fatal(err)
	}
}

// Kill ends a server as a crash would.
func (n *Node) Kill() {
	if n.cmd != nil {
		_ = n.cmd.Process.Kill()
		_ = n.cmd.Wait()
		n.cmd = nil
	}
}
