package osfile

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// StampOf returns the present stamp of f.
func StampOf(f *os.File) (Stamp, error) {
	st, err := f.Stat()
	if err != nil {
		return Stamp{}, err
	}
	return Stamp{Size: st.Size(), Modified: st.ModTime()}, nil
}

// Dup returns the same open file, to be closed on its own.
func Dup(f *os.File) (*os.File, error) {
	var handle windows.Handle
	self := windows.CurrentProcess()
	err := windows.DuplicateHandle(self, windows.Handle(f.Fd()), self, &handle, 0, false, windows.DUPLICATE_SAME_ACCESS)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), f.Name()), nil
}

// Release leaves it to Windows, which trims a process's mapped pages itself.
func Release([]byte) {}

// Hold has nothing to do: Windows will not remove a file that is open.
func Hold(*os.File) {}

// Abandoned is always false, since f itself is open and so cannot be removed.
func Abandoned(*os.File) bool { return false }

// Scratch returns an empty file that is gone once it is closed.
func Scratch() (*os.File, error) {
	path := filepath.Join(os.TempDir(), "borescope-"+rand.Text())
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
