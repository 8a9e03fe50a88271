package arch

import (
	"encoding/binary"
	"testing"
)

func TestSmallConstants(t *testing.T) {
	for word, want := range map[uint32]uint8{
		0xd2800122: 9,  // MOVD $9, R2
		0xb27e07e1: 12, // ORR $12, ZR, R1
		0xb2400be1: 7,  // ORR $7, ZR, R1
		0xd2802581: 0,  // MOVD $300, R1
		0xaa0203e1: 0,  // MOVD R2, R1
	} {
		if insts, err := decodeARM64(binary.LittleEndian.AppendUint32(nil, word), 0); err != nil || insts[0].Small != want {
			t.Errorf("%#x: got %+v, %v, want %d", word, insts, err, want)
		}
	}
	for text, want := range map[string]uint8{
		"\xb9\x09\x00\x00\x00":             9, // MOVL $9, CX
		"\xb9\x2c\x01\x00\x00":             0, // MOVL $300, CX
		"\x48\xc7\x04\x24\x09\x00\x00\x00": 0, // MOVQ $9, (SP)
	} {
		if insts, err := decodeAMD64([]byte(text), 0); err != nil || insts[0].Small != want {
			t.Errorf("%x: got %+v, %v, want %d", text, insts, err, want)
		}
	}
}
