package record

import (
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/capture"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/redact"
	"github.com/borescope/borescope/probes"
)

// The surroundings of a text are what it is searched within. A watch on
// dsn[11:] has lost the "postgres://" that marks a password, and the bytes that
// a bufio.Reader has spent may have lost their header's name to a later read.
type surroundings struct {
	whole    object // a string or a []byte that starts at or before the text
	limit    int    // how much of it was copied
	from, to uint64 // the addresses between which no byte is spent
}

var stringType = &gobin.Type{Name: "string", Path: "string", Kind: reflect.String, Size: 16}

// rootSurroundings returns those of a watch that takes a part of a text, or nil.
func (r *record) rootSurroundings(root *capture.Root) *surroundings {
	at := root.Surroundings
	if at == 0 {
		return nil
	}
	return &surroundings{
		whole: object{t: stringType, bytes: r.block, offset: at + capture.SurroundingsText},
		limit: capture.TextBefore + r.schema.Limits.String + capture.TextAfter,
		from:  r.word(at + capture.SurroundingsFrom),
		to:    r.word(at + capture.SurroundingsTo),
	}
}

// bufferSurroundings returns those of a struct's buffer. All is spent if its bounds cannot be read.
func (r *record) bufferSurroundings(o object, f gobin.Field, buffer redact.Buffer) *surroundings {
	s := &surroundings{whole: o.part(f.Type, f.Offset), limit: r.schema.Limits.String}
	addr, length, _ := r.header(s.whole) // decoding the field reports the error
	bound := func(field string, otherwise int64) (uint64, bool) {
		if field == "" {
			return addr + uint64(otherwise), true
		}
		n, why := r.integer(o.member(field))
		return addr + uint64(n), why == nil && n >= 0
	}
	from, hasFrom := bound(buffer.From, 0)
	if to, hasTo := bound(buffer.To, length); hasFrom && hasTo {
		s.from, s.to = from, to
	}
	return s
}

// redacted returns what is shown of the bytes that were copied of a text.
func (t *tree) redacted(o object, copied []byte, cut bool) (string, *probes.Note) {
	rules, s := t.schema.Redact, t.around
	if s == nil || len(copied) == 0 {
		return rules.Head(string(copied), cut), nil
	}
	addr, _, _ := t.header(o) // it has contents
	start, _, _ := t.header(s.whole)
	whole, length, why := t.contents(s.whole, s.limit)
	if why != nil {
		return "", why
	}
	if addr-start > uint64(len(whole)) {
		return "", t.whyMissing(start)
	}
	low := int(addr - start)
	high := low + len(copied)
	text := string(slices.Concat(whole[:low], copied, whole[min(high, len(whole)):]))
	index := func(addr uint64, least, most int) int { return min(max(int(addr-start), least), most) }
	from := index(s.from, low, high)
	to := index(s.to, from, high)
	if from == to {
		return spent(text[low:high]), nil
	}
	end := index(s.to, to, len(text))
	return spent(text[low:from]) + rules.Part(text[:end], int64(end) < length, from, to) + spent(text[to:high]), nil
}

// spent returns what is shown of spent bytes. Zeros were never used.
func spent(text string) string {
	if strings.Trim(text, "\x00") == "" {
		return text
	}
	return redact.Mark
}
