//go:build unix

package osfile

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// StampOf returns the present stamp of f.
func StampOf(f *os.File) (Stamp, error) {
	var st unix.Stat_t
	err := unix.Fstat(int(f.Fd()), &st)
	return Stamp{st.Size, time.Unix(st.Mtim.Unix()), time.Unix(st.Ctim.Unix())}, err
}

// Dup returns the same open file, to be closed on its own.
func Dup(f *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), f.Name()), nil
}

// Release gives back the memory of a mapping, which stays readable.
func Release(data []byte) {
	_ = unix.Madvise(data, unix.MADV_DONTNEED) // only advice
}

// Hold marks f as in use until it is closed, or its process ends.
func Hold(f *os.File) {
	_ = unix.Flock(int(f.Fd()), unix.LOCK_EX) // without locks, nothing is ever Abandoned
}

// Abandoned reports whether no one holds f.
func Abandoned(f *os.File) bool { return unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil }

// Scratch returns an empty file that is gone once it is closed.
func Scratch() (*os.File, error) {
	f, err := os.CreateTemp("", "borescope-*")
	if err != nil {
		return inMemory(err)
	}
	return f, os.Remove(f.Name())
}
