package osfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// inMemory stands in for a temporary file: a container may have nowhere to write.
func inMemory(error) (*os.File, error) {
	fd, err := unix.MemfdCreate("borescope", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "debug info"), nil
}
