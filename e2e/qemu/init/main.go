// Command init is a test machine's first process. It runs the commands in
// /commands.json, prints how they ended, and powers the machine off.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

func main() {
	fmt.Printf("\ncommands ended: %v\n", run())
	log.Fatal(unix.Reboot(unix.LINUX_REBOOT_CMD_POWER_OFF))
}

func run() error {
	for dir, kind := range map[string]string{"/proc": "proc", "/sys": "sysfs", "/dev": "devtmpfs"} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		if err := unix.Mount(kind, dir, kind, 0, ""); err != nil {
			return fmt.Errorf("mount %s: %w", dir, err)
		}
	}
	if err := os.MkdirAll("/tmp", 0o777); err != nil {
		return err
	}
	var commands []struct {
		Dir       string
		Args, Env []string
	}
	text, err := os.ReadFile("/commands.json")
	if err == nil {
		err = json.Unmarshal(text, &commands)
	}
	if err != nil {
		return err
	}
	for _, command := range commands {
		cmd := exec.Command(command.Args[0], command.Args[1:]...)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = command.Dir, command.Env, os.Stdout, os.Stderr
		err = errors.Join(err, cmd.Run())
	}
	return err
}
