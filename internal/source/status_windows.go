package source

import (
	"errors"
	"os/exec"
)

// Without a time of last change, only committed files are proven on Windows.
func statusOf(string) (status, error) { return status{}, errors.ErrUnsupported }

func (account) runAs(*exec.Cmd) {}
