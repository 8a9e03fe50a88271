package bpf

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/borescope/borescope/internal/vm"
)

// program is code in the kernel, shared by the instances that run it.
type program struct {
	id    uint32
	pages uint32
	users int
}

// acquire and release need r.mu.
func (r *Runtime) acquire(code *vm.Program) (*program, error) {
	p := r.programs[code]
	if p == nil {
		// Like the pools of c/sharing.h, this one gives less as it fills.
		size := int(r.objects.Code.MaxEntries())
		free := size - r.pages
		if len(code.Code)/vm.PageInsns > min(free/2, 2*free*free/size) {
			return nil, errors.New("the host's probes have used the room for their code; remove some, or narrow a pattern")
		}
		p = &program{id: r.newID()}
		r.programs[code] = p
	}
	p.users++
	for at := int(p.pages) * vm.PageInsns; at < len(code.Code); at += vm.PageInsns {
		var page [vm.PageInsns]vm.Insn
		copy(page[:], code.Code[at:])
		if err := insert(r.objects.Code, interpreterPageKey{Program: p.id, Page: p.pages}, unsafe.Pointer(&page)); err != nil {
			r.release(code)
			return nil, fmt.Errorf("load the probe's code: %w", err)
		}
		p.pages++
		r.pages++
	}
	return p, nil
}

func (r *Runtime) release(code *vm.Program) {
	p := r.programs[code]
	if p.users--; p.users > 0 {
		return
	}
	delete(r.programs, code)
	r.pages -= int(p.pages)
	for page := range p.pages {
		_ = r.objects.Code.Delete(interpreterPageKey{Program: p.id, Page: page}) // it is there
	}
}

func (r *Runtime) newID() uint32 {
	r.lastID++
	return r.lastID
}

// insert adds an entry to a map that allocates as it grows. The kernel takes
// entries from a short list that it refills from an interrupt, so a burst of
// inserts can find the list empty for a moment.
func insert(m *ebpf.Map, key, value any) error {
	err := m.Update(key, value, ebpf.UpdateNoExist)
	for try := 0; try < 100 && errors.Is(err, unix.ENOMEM); try++ {
		time.Sleep(time.Millisecond)
		err = m.Update(key, value, ebpf.UpdateNoExist)
	}
	return err
}
