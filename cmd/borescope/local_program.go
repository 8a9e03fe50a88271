//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// startProgram starts a program with neither our privileges nor our secrets.
// Stop asks it to end, and then makes it.
func startProgram(ctx context.Context, program *exec.Cmd) (stop func(), err error) {
	program.Env = slices.DeleteFunc(program.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "BORESCOPE_") && !strings.HasPrefix(pair, "BORESCOPE_SERVICE=")
	})
	program.Stdin = cmp.Or[io.Reader](program.Stdin, os.Stdin)
	program.Stdout = cmp.Or[io.Writer](program.Stdout, os.Stdout)
	program.Stderr = cmp.Or[io.Writer](program.Stderr, os.Stderr)
	program.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	if err := runAsSudoUser(program); err != nil {
		return nil, err
	}
	if err := program.Start(); err != nil {
		return nil, err
	}
	stopping, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		_ = program.Wait() // its state says how it ended
		select {
		case <-stopping:
		case <-ctx.Done():
		case <-time.After(200 * time.Millisecond): // Ctrl-C reaches both, and the program may be the quicker
			slog.Warn("the program has ended; its snapshots can be read until you stop borescope", "status", program.ProcessState.String())
		}
	}()
	return func() {
		close(stopping)
		_ = program.Process.Signal(syscall.SIGTERM)
		defer time.AfterFunc(5*time.Second, func() { _ = program.Process.Kill() }).Stop()
		<-ended
	}, nil
}

func runAsSudoUser(program *exec.Cmd) error {
	if os.Geteuid() != 0 || os.Getenv("SUDO_UID") == "" {
		return nil
	}
	uid, uidErr := strconv.ParseUint(os.Getenv("SUDO_UID"), 10, 32)
	gid, gidErr := strconv.ParseUint(os.Getenv("SUDO_GID"), 10, 32)
	if err := cmp.Or(uidErr, gidErr); err != nil {
		return fmt.Errorf("SUDO_UID and SUDO_GID do not name a user to run the program as: %w", err)
	}
	credential := &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	program.SysProcAttr.Credential = credential
	// A static binary cannot look up a user of a directory service, who then has one group.
	if u, err := user.LookupId(os.Getenv("SUDO_UID")); err == nil {
		program.Env = append(program.Env, "HOME="+u.HomeDir, "USER="+u.Username, "LOGNAME="+u.Username)
		groups, _ := u.GroupIds()
		for _, group := range groups {
			if id, err := strconv.ParseUint(group, 10, 32); err == nil {
				credential.Groups = append(credential.Groups, uint32(id))
			}
		}
	}
	return nil
}
