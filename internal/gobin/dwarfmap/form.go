package dwarfmap

import "github.com/borescope/borescope/internal/gobin/image"

// The forms of DWARF 4 and 5 that Go's linker writes, or that a tool which
// rewrites its output may.
const (
	formAddr          = 0x01
	formBlock2        = 0x03
	formBlock4        = 0x04
	formData2         = 0x05
	formData4         = 0x06
	formData8         = 0x07
	formString        = 0x08
	formBlock         = 0x09
	formBlock1        = 0x0a
	formData1         = 0x0b
	formFlag          = 0x0c
	formSdata         = 0x0d
	formStrp          = 0x0e
	formUdata         = 0x0f
	formRefAddr       = 0x10
	formRef1          = 0x11
	formRef8          = 0x14
	formRefUdata      = 0x15
	formSecOffset     = 0x17
	formExprloc       = 0x18
	formFlagPresent   = 0x19
	formAddrx         = 0x1b
	formImplicitConst = 0x21
)

// value reads an attribute's value, which is a number or else bytes.
func (d *Data) value(u *unit, c *Cursor, spec attrSpec) (uint64, []byte) {
	switch spec.form {
	case formString:
		return 0, c.cstring()
	case formRefAddr, formSecOffset, formData4:
		return c.Uint(4), nil
	case formData1, formFlag:
		return uint64(c.Byte()), nil
	case formUdata:
		return c.Unsigned(), nil
	case formBlock1:
		return 0, c.Bytes(uint64(c.Byte()))
	case formAddr, formData8:
		return c.Uint(8), nil
	case formAddrx:
		return d.address(u, c.Unsigned()), nil
	case formSdata:
		return uint64(c.Signed()), nil
	case formData2:
		return c.Uint(2), nil
	case formBlock2:
		return 0, c.Bytes(c.Uint(2))
	case formBlock4:
		return 0, c.Bytes(c.Uint(4))
	case formBlock, formExprloc:
		return 0, c.Bytes(c.Unsigned())
	case formStrp:
		return 0, image.CString(d.sections[secStr][c.Uint(4):])
	case formRef1, formRef1 + 1, formRef1 + 2, formRef8:
		return uint64(u.start) + c.Uint(1<<(spec.form-formRef1)), nil
	case formRefUdata:
		return uint64(u.start) + c.Unsigned(), nil
	case formFlagPresent:
		return 1, nil
	case formImplicitConst:
		return uint64(spec.implicit), nil
	}
	image.Failf("its debug info uses the unknown form %#x", spec.form)
	return 0, nil
}

func (d *Data) address(u *unit, index uint64) uint64 {
	return le.Uint64(d.sections[secAddr][u.addrBase+8*index:])
}
