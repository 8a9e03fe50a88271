// Package osfile is what reading an executable needs of the operating system.
// Agents run on Linux, but `borescope inspect` also runs on macOS and Windows.
package osfile

import (
	"os"
	"time"

	"github.com/edsrzf/mmap-go"
)

// Map maps the first size bytes of f for reading. f may then be closed.
func Map(f *os.File, size int64) ([]byte, error) {
	return mmap.MapRegion(f, int(size), mmap.RDONLY, 0, 0)
}

// Unmap undoes Map.
func Unmap(data []byte) error { return (*mmap.MMap)(&data).Unmap() }

// A Stamp changes with every write to a file, before its contents do.
type Stamp struct {
	Size     int64
	Modified time.Time
	changed  time.Time // of the inode, which a writer cannot set back
}
