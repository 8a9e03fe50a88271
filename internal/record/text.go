package record

import (
	"encoding/base64"
	"reflect"
	"unicode/utf8"

	"github.com/borescope/borescope/probes"
)

var partlyRedacted = &probes.Note{Code: probes.Redacted, Reason: "a part of it looks like a secret"}

// contents returns what was copied of a string or a []byte, up to a limit, and
// its length, which is -1 if that is unknown.
func (r *record) contents(o object, limit int) (text []byte, length int64, why *probes.Note) {
	addr, length, why := r.header(o)
	if length == 0 && o.t.Kind == reflect.String {
		return nil, 0, nil // whatever its pointer is
	}
	n := min(length, int64(limit))
	if why != nil || n == 0 {
		return nil, length, why
	}
	if text = r.joined(addr, n); text == nil {
		return nil, length, r.whyMissing(addr)
	}
	if int64(len(text)) < length {
		text = wholeRunes(text)
	}
	return text, length, nil
}

// wholeRunes drops a character that a limit cut in two, which would make all
// of the text pass for binary.
func wholeRunes(b []byte) []byte {
	for cut := 1; cut < utf8.UTFMax && cut <= len(b); cut++ {
		if start := len(b) - cut; utf8.RuneStart(b[start]) {
			if !utf8.FullRune(b[start:]) && utf8.Valid(b[:start]) {
				return b[:start]
			}
			break
		}
	}
	return b
}

// text decodes a string or a []byte.
func (t *tree) text(v *probes.Value, o object, depth int) *probes.Note {
	b, length, why := t.contents(o, t.schema.Limits.String)
	if length >= 0 {
		v.Len = &length
	}
	if o.t.Kind == reflect.Slice {
		if addr, _, why := t.header(o); why == nil && addr == 0 {
			v.Nil = true
			return nil
		}
		if depth == 0 && length > 0 {
			return tooDeep
		}
	}
	if why != nil {
		return why
	}
	if !t.affords(len(b)) {
		return tooBig
	}
	v.Truncated = int64(len(b)) < length
	s, why := t.redacted(o, b, v.Truncated)
	if why != nil {
		return why
	}
	if utf8.ValidString(s) {
		v.Value = &s
	} else {
		v.Base64 = base64.StdEncoding.EncodeToString([]byte(s))
	}
	if s != string(b) {
		return partlyRedacted
	}
	return nil
}
