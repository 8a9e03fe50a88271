//go:build unix && !linux

package osfile

import "os"

// inMemory returns why no temporary file could be made, since only Linux has a stand-in for one.
func inMemory(cause error) (*os.File, error) { return nil, cause }
