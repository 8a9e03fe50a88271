package emulate

import (
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
)

// Returned reports whether a method of t only returns a part of its receiver,
// and at what offset from the address in an interface's data word. A condition
// can then do as the method does.
//
// The method is run on a receiver in which each word says where it is. If
// nothing is tested after the first is read, every other receiver that is not
// nil takes the same path.
func Returned(bin *gobin.Binary, t *gobin.Type, method string) (offset int64, result *gobin.Type, ok bool) {
	found, _ := t.Method(method)
	pointee := goruntime.Pointee(t)
	if found.Entry == 0 || len(found.Params) != 0 || len(found.Results) != 1 || pointee == nil {
		return 0, nil, false
	}
	receiver := &taggedReceiver{size: uint64(pointee.Size), testsBefore: -1}
	receiver.m = New(bin, receiver)
	words, ok := receiver.m.Call(found.Entry, receiverAt)
	result = found.Results[0]
	first, count := words[0]-tagsAt, int(result.Size/wordBytes)
	if !ok || receiver.m.Tests != receiver.testsBefore || first >= receiver.size || count == 0 || count > len(words) {
		return 0, nil, false
	}
	for i, word := range words[:count] {
		if word != words[0]+uint64(i)*wordBytes {
			return 0, nil, false
		}
	}
	return int64(first), result, true
}

const (
	receiverAt = 0x0200_0000_0000_0000
	tagsAt     = 0x0355_aa33_cc00_0000 // the word at an offset is this plus the offset
)

type taggedReceiver struct {
	m           *Machine
	size        uint64
	testsBefore int // the first read
}

func (r *taggedReceiver) Read(into []byte, addr uint64) bool {
	offset := addr - receiverAt
	if offset > r.size || uint64(len(into)) > r.size-offset {
		return false
	}
	if r.testsBefore < 0 {
		r.testsBefore = r.m.Tests
	}
	for i := range into {
		at := offset + uint64(i)
		into[i] = byte((tagsAt + at - at%wordBytes) >> (8 * (at % wordBytes)))
	}
	return true
}

func (*taggedReceiver) Text(_, _ uint64) (string, bool)      { return "", false }
func (*taggedReceiver) Answer(_, _ uint64) (string, bool)    { return "", false }
func (*taggedReceiver) Dispatch(uint64, *gobin.Type, string) {}
