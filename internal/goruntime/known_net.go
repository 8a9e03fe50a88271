package goruntime

import (
	"encoding/binary"
	"net"
	"net/netip"
)

var netTypes = []*Known{
	{Name: "net.IP", Lends: 1, Stringer: true, Display: func(c Cursor) string { return net.IP(addressBytes(c)).String() }},
	{Name: "net.HardwareAddr", Display: func(c Cursor) string { return net.HardwareAddr(addressBytes(c)).String() }},
	{Name: "net.TCPAddr", Free: true, Display: netAddrText},
	{Name: "net.UDPAddr", Free: true, Display: netAddrText},
	{Name: "net/netip.Addr", Layout: []string{"addr", "z"}, Copy: copyAddr, Display: displayAddr, Contents: nothing},
}

// Before Go 1.23, a netip.Addr is IPv4 if its z equals this variable.
var ipv4Marker = Global{"net/netip", "z4"}

func addressBytes(c Cursor) []byte { return readBytes(c, net.IPv6len) }

func copyAddr(c Copier) {
	c.Global(ipv4Marker)
	c.Field("z").Need(2)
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
