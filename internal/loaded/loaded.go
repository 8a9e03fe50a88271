// Package loaded finds the Go that a process has loaded beside its executable:
// plugins and shared libraries. We do not read those, and must be able to say so.
package loaded

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
)

const (
	maxMaps  = 16 << 20 // bytes of /proc/PID/maps
	maxNamed = 3
	page     = 4096
)

// goNote is the end of the header of Go's build ID note: its type, 4, and its owner. Linkers put notes in a file's first page.
var goNote = []byte("\x04\x00\x00\x00Go\x00\x00")

// Unread says which of a process's plugins and shared libraries are Go, and that they are not read.
// It is empty if there is none, or the process cannot be read.
func Unread(pid int) string {
	paths := goLibraries(pid)
	if len(paths) == 0 {
		return ""
	}
	names := strings.Join(paths[:min(len(paths), maxNamed)], ", ")
	if more := len(paths) - maxNamed; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return "it has loaded Go from " + strings.ToValidUTF8(names, "?") +
		", and Go in a plugin or a shared library is not read: only the executable's own code can be probed"
}

// goLibraries reads the process's memory, and so opens no path that the process chose.
func goLibraries(pid int) (paths []string) {
	proc := fmt.Sprintf("/proc/%d/", pid)
	maps, err := os.Open(proc + "maps")
	if err != nil {
		return nil
	}
	defer func() { _ = maps.Close() }()
	memory, err := os.Open(proc + "mem")
	if err != nil {
		return nil
	}
	defer func() { _ = memory.Close() }()
	exe, _ := os.Readlink(proc + "exe") // if it has gone, so has its memory
	first := make([]byte, page)
	for _, file := range filesWithCode(io.LimitReader(maps, maxMaps)) {
		if file.path == exe {
			continue
		}
		_, err := memory.ReadAt(first, file.start)
		if err == nil && bytes.HasPrefix(first, []byte("\x7fELF")) && bytes.Contains(first, goNote) {
			paths = append(paths, file.path)
		}
	}
	return paths
}

type mappedFile struct {
	path  string
	start int64 // the address of its first page
}

// filesWithCode reads lines of the form START-END PERMISSIONS OFFSET DEVICE INODE PATH, in which a file's first page precedes its code.
func filesWithCode(maps io.Reader) (files []mappedFile) {
	var last mappedFile
	for lines := bufio.NewScanner(maps); lines.Scan(); {
		before, path, isFile := strings.Cut(lines.Text(), " /")
		fields := strings.Fields(before)
		if path = "/" + path; !isFile || len(fields) != 5 {
			continue
		}
		from, _, _ := strings.Cut(fields[0], "-")
		if start, err := strconv.ParseInt(from, 16, 64); err == nil && strings.Trim(fields[2], "0") == "" {
			last = mappedFile{path, start}
		}
		if last.path == path && strings.Contains(fields[1], "x") {
			files, last = append(files, last), mappedFile{}
		}
	}
	return files
}
