package bpf

import "fmt"

// A family is the instances that were installed beside one another.
type family struct {
	id      uint32
	members int
}

// joinFamily returns beside's family, or a new one. Like leaveFamily, it needs r.mu.
func (r *Runtime) joinFamily(beside *Instance) (*family, error) {
	if beside != nil && beside.family.members > 0 {
		beside.family.members++
		return beside.family, nil
	}
	f := &family{id: r.newID(), members: 1}
	if err := insert(r.objects.Families, f.id, interpreterFamily{}); err != nil {
		return nil, fmt.Errorf("create the probe's token bucket: %w", err)
	}
	return f, nil
}

func (r *Runtime) leaveFamily(f *family) {
	if f.members--; f.members == 0 {
		_ = r.objects.Families.Delete(f.id) // it is there
	}
}

// HandOver gives the hits of some instances to others, which are beside one
// another and have never been armed. It calls arm, which is to arm them. Every
// trap until it returns is a hit of the first, and every later one of the second.
// The first keep the calls that they have open, and never have a hit again.
//
// Handovers to one family must not overlap.
func (r *Runtime) HandOver(from, to []*Instance, arm func()) {
	if len(from) == 0 {
		arm()
		return
	}
	r.mu.Lock()
	number := uint64(r.newID())
	r.mu.Unlock()
	// Requests fail only once the runtime is closed.
	var heir uint32 // with none, the hits end at once
	for _, i := range to {
		heir = i.family.id
		_ = r.control(interpreterVerbVERB_AWAIT, i.id, number)
	}
	for _, i := range from {
		_ = r.request(interpreterRequest{Verb: interpreterVerbVERB_YIELD, Instance: i.id, Subject: uint64(heir), Value: number})
	}
	arm()
	if len(to) > 0 {
		_ = r.control(interpreterVerbVERB_HAND_OVER, to[0].id, number)
	}
}
