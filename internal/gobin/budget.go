package gobin

import "github.com/borescope/borescope/internal/gobin/image"

// A file can refer to the same bytes any number of times, and so make a small
// table cost gigabytes to read. A budget ends that: it counts the bytes of one
// kind that were copied, against a limit in proportion to the file.
type budget struct{ spent int }

func (b *Binary) charge(to *budget, n int, what string) {
	if to.spent += n; to.spent > 32<<20+2*len(b.image.Data) {
		image.Failf("its %s would take far more memory than the file's size", what)
	}
}

// entrySize is about what a map or a slice adds to each thing that it keeps.
const entrySize = 64
