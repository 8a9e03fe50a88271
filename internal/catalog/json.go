package catalog

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// encoded is a catalog's JSON. Agents send it and the store keeps it, so its
// fields may be added to and never changed.
//
// Rows is unsigned varints. For each function: its package in Texts, the length
// of its part of Names, its file in Texts, its line, its inlined calls, its
// reason in Texts or 0, its flags, the number of its hints, and for each of
// those a text and a line.
type encoded struct {
	Info
	Files []string `json:"files"`
	Texts []string `json:"texts"`
	Names string   `json:"names"`
	Rows  []byte   `json:"rows"`
}

// MarshalJSON writes the catalog compactly.
func (c *Catalog) MarshalJSON() ([]byte, error) {
	var names strings.Builder
	var rows []byte
	put := func(values ...uint32) {
		for _, v := range values {
			rows = binary.AppendUvarint(rows, uint64(v))
		}
	}
	names.Grow(len(c.names))
	for _, r := range c.rows {
		names.WriteString(c.rest(&r))
		put(r.pkg, r.nameEnd-r.nameStart, r.file, r.line, r.calls, r.reason, uint32(r.flags), uint32(r.hints))
		for _, h := range c.hints[r.hintStart:][:r.hints] {
			put(h.text, h.line)
		}
	}
	return json.Marshal(encoded{c.Info, c.Files, c.texts, names.String(), rows})
}

var errDamaged = errors.New("the catalog's table of functions is damaged")

// UnmarshalJSON reads what MarshalJSON wrote, and trusts none of it.
func (c *Catalog) UnmarshalJSON(data []byte) error {
	var e encoded
	if err := json.Unmarshal(data, &e); err != nil {
		return err
	}
	ok := true
	below := func(limit int) uint32 {
		v, n := binary.Uvarint(e.Rows)
		if n <= 0 || v >= uint64(limit) {
			ok = false
			return 0
		}
		e.Rows = e.Rows[n:]
		return uint32(v)
	}
	const anyNumber, anyByte = 1 << 32, 1 << 8
	*c = Catalog{Info: e.Info, Files: e.Files, texts: e.Texts, names: e.Names}
	for end := uint32(0); len(e.Rows) > 0 && ok; end = c.rows[len(c.rows)-1].nameEnd {
		r := row{
			pkg: below(len(c.texts)), nameStart: end, nameEnd: end + below(len(c.names)-int(end)+1),
			file: below(len(c.texts)), line: below(anyNumber), calls: below(anyNumber), reason: below(len(c.texts)),
			flags: uint8(below(anyByte)), hints: uint8(below(anyByte)), hintStart: uint32(len(c.hints)),
		}
		for range r.hints {
			c.hints = append(c.hints, hint{below(len(c.texts)), below(anyNumber)})
		}
		c.rows = append(c.rows, r)
	}
	if !ok {
		*c = Catalog{}
		return errDamaged
	}
	slices.Sort(c.Files)
	c.sort()
	return nil
}
