package bpf

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// executable is a file that instances attach to. They share one descriptor,
// and while it is open its inode number cannot be reused.
type executable struct {
	*os.File
	id    fileID
	users int
}

// fileID includes the mount, as overlayfs may give two files one device and inode.
type fileID struct {
	major, minor uint32
	inode, mount uint64
}

// holdFile and releaseFile need r.mu.
func (r *Runtime) holdFile(f *os.File) (*executable, error) {
	var st unix.Statx_t
	if err := unix.Statx(int(f.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_MNT_ID, &st); err != nil {
		return nil, fmt.Errorf("identify the executable: %w", err)
	}
	id := fileID{st.Dev_major, st.Dev_minor, st.Ino, st.Mnt_id}
	if r.files[id] == nil {
		fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return nil, fmt.Errorf("keep the executable open: %w", err)
		}
		r.files[id] = &executable{File: os.NewFile(uintptr(fd), f.Name()), id: id}
	}
	r.files[id].users++
	return r.files[id], nil
}

func (r *Runtime) releaseFile(e *executable) {
	if e.users--; e.users == 0 {
		delete(r.files, e.id)
		_ = e.Close() // it was only read
	}
}
