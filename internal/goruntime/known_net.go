package goruntime

import (
	"encoding/binary"
	"io/fs"
	"net"
	"net/netip"
)

var netTypes = []*Known{
	{Name: "net.IP", Needs: []Need{{}}, Display: func(c Cursor) string { return net.IP(addressBytes(c)).String() }},
	{Name: "net.HardwareAddr", Display: func(c Cursor) string { return net.HardwareAddr(addressBytes(c)).String() }},
	{Name: "net/netip.Addr", Needs: []Need{{Field: "z"}}, NeedsGlobals: []Global{ipv4Marker}, Display: displayAddr},
}

var fileTypes = []*Known{
	{Name: "io/fs.FileMode", Display: func(c Cursor) string { return fs.FileMode(c.Int()).String() }},
}

// Before Go 1.23, a netip.Addr is IPv4 if its z equals this variable.
var ipv4Marker = Global{"net/netip", "z4"}

func addressBytes(c Cursor) []byte {
	var address []byte
	for _, b := range c.Elements(net.IPv6len) {
		address = append(address, byte(b.Int()))
	}
	return address
}

func displayAddr(c Cursor) string {
	var b [net.IPv6len]byte
	binary.BigEndian.PutUint64(b[:], uint64(c.Field("addr", "hi").Int()))
	binary.BigEndian.PutUint64(b[8:], uint64(c.Field("addr", "lo").Int()))
	addr := netip.AddrFrom16(b)

	z := c.Field("z")
	if z.Has("value") { // a unique.Handle, from Go 1.23
		z = z.Field("value")
	}
	if z.IsNil() {
		return netip.Addr{}.String()
	}
	detail := z.Target()
	if detail.Has("isV6") {
		if detail.Field("isV6").Int() == 0 {
			return addr.Unmap().String()
		}
		return addr.WithZone(detail.Field("zoneV6").Text()).String()
	}
	if zone := detail.Field("cmpVal"); !zone.IsNil() {
		return addr.WithZone(zone.Held().Text()).String()
	}
	if addr.Is4In6() && z.Int() == c.Global(ipv4Marker).Int() {
		return addr.Unmap().String()
	}
	return addr.String()
}
