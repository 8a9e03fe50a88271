package rig

import (
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Child is a process that a test started.
type Child struct {
	PID int

	t              testing.TB
	cmd            *exec.Cmd
	stdin          io.Writer
	stdout, stderr output
	ended          chan struct{}
}

type output struct {
	mu      sync.Mutex
	text    bytes.Buffer
	read    int           // how much of it Line has returned
	written chan struct{} // has a value after a write
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	select {
	case o.written <- struct{}{}:
	default:
	}
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *output) line() (string, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	line, _, whole := bytes.Cut(o.text.Bytes()[o.read:], []byte("\n"))
	if whole {
		o.read += len(line) + 1
	}
	return string(line), whole
}

// Run starts a command. It is killed when the test ends.
func (r *Rig) Run(cmd *exec.Cmd) *Child {
	t := r.T
	t.Helper()
	c := &Child{t: t, cmd: cmd, ended: make(chan struct{})}
	c.stdout.written = make(chan struct{}, 1)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &c.stdout, &c.stderr, time.Second
	var err error
	c.stdin, err = cmd.StdinPipe()
	Must(t, err)
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	Must(t, cmd.Start())
	c.PID = cmd.Process.Pid
	go func() {
		defer close(c.ended)
		_ = cmd.Wait() // Wait reads the status
	}()
	t.Cleanup(func() {
		c.Kill()
		log := c.Stderr()
		if strings.Contains(log, "recovered from a panic") || strings.Contains(log, "WARNING: DATA RACE") {
			t.Errorf("%s logged a panic or a race", c)
		}
		if t.Failed() && log != "" {
			t.Logf("%s said:\n%s", c, log[max(0, len(log)-8000):])
		}
	})
	return c
}

func (c *Child) String() string {
	return fmt.Sprintf("%s %.30s (pid %d)", filepath.Base(c.cmd.Path), strings.Join(c.cmd.Args[1:], " "), c.PID)
}

// Stdout returns all that it has written there.
func (c *Child) Stdout() string { return c.stdout.String() }

// Stderr returns all that it has written there.
func (c *Child) Stderr() string { return c.stderr.String() }

// Running reports whether it has not ended.
func (c *Child) Running() bool {
	select {
	case <-c.ended:
		return false
	default:
		return true
	}
}

// Logged waits for its standard error to match, and returns the pattern's last group.
func (c *Child) Logged(pattern string) string {
	c.t.Helper()
	re := regexp.MustCompile(pattern)
	var match []string
	Until(c.t, fmt.Sprintf("%s to log %s", c, pattern), func() bool {
		running := c.Running()
		if match = re.FindStringSubmatch(c.Stderr()); match == nil && !running {
			c.t.Fatalf("%s ended without logging %s", c, pattern)
		}
		return match != nil
	})
	return match[len(match)-1]
}

// Tell writes a line to it.
func (c *Child) Tell(format string, args ...any) {
	c.t.Helper()
	_, err := fmt.Fprintf(c.stdin, format+"\n", args...)
	Must(c.t, err)
}

// Line waits for the next line of its standard output.
func (c *Child) Line() string {
	c.t.Helper()
	for deadline := time.After(Patience); ; {
		running := c.Running()
		if line, ok := c.stdout.line(); ok {
			return line
		} else if !running {
			c.t.Fatalf("%s ended (%v) without printing a line", c, c.cmd.ProcessState)
		}
		select {
		case <-c.stdout.written:
		case <-c.ended:
		case <-deadline:
			c.t.Fatalf("%s printed no line", c)
		}
	}
}

// Ask writes a line to it and returns its answer.
func (c *Child) Ask(format string, args ...any) string {
	c.t.Helper()
	c.Tell(format, args...)
	return c.Line()
}

// Signal sends it a signal, if it is still running.
func (c *Child) Signal(signal syscall.Signal) { _ = c.cmd.Process.Signal(signal) }

// Wait returns its exit status.
func (c *Child) Wait() int {
	c.t.Helper()
	select {
	case <-c.ended:
	case <-time.After(Patience):
		c.t.Fatalf("%s did not end", c)
	}
	return c.cmd.ProcessState.ExitCode()
}

// Kill is kill -9.
func (c *Child) Kill() {
	c.t.Helper()
	c.Signal(syscall.SIGKILL)
	c.Wait()
}

// Stop sends SIGTERM, and fails the test unless it exits with 0.
func (c *Child) Stop() {
	c.t.Helper()
	c.Signal(syscall.SIGTERM)
	if status := c.Wait(); status != 0 {
		c.t.Fatalf("%s exited with %d", c, status)
	}
}
