package redact

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Mark stands in text for what was taken out.
const Mark = "[redacted]"

// A span is where a secret is in a text.
type span struct{ start, end int }

// A search finds the secrets in one text. Each of its passes takes time in
// proportion to the text, which may be a stranger's.
type search struct {
	*Rules
	s     string
	cut   bool // the text goes on, unseen
	found []span
}

// Text returns s with each secret in it replaced by Mark.
func (r *Rules) Text(s string) string { return r.Part(s, false, 0, len(s)) }

// Head is Text for the start of a text that a limit may have cut. What shows
// that something is a secret, such as the @ after a password, may be past the cut.
func (r *Rules) Head(s string, cut bool) string { return r.Part(s, cut, 0, len(s)) }

// Part returns s[from:to] without what Head would take out of all of s.
func (r *Rules) Part(s string, cut bool, from, to int) string {
	if !r.on {
		return s[from:to]
	}
	const escapings = 2 // as of a URL within a URL within a URL
	found := r.find(s, cut, escapings)
	if len(found) == 0 {
		return s[from:to]
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	marked := false
	for _, secret := range found {
		if secret.end <= from || secret.start >= to {
			continue
		}
		if secret.start > from || !marked {
			out.WriteString(s[from:max(from, secret.start)])
			out.WriteString(Mark)
		}
		from, marked = min(secret.end, to), true
	}
	return out.String() + s[from:to]
}

func (r *Rules) find(s string, cut bool, escapings int) []span {
	f := search{Rules: r, s: s, cut: cut}
	f.prefixed()
	f.userinfo()
	f.named()
	f.stale()
	if escapings > 0 {
		if plain, offsets := unescape(s); offsets != nil {
			for _, secret := range r.find(plain, cut, escapings-1) {
				f.hide(offsets[secret.start], offsets[secret.end])
			}
		}
	}
	return f.found
}

// hide notes a secret, unless an earlier redaction has taken it out.
func (f *search) hide(start, end int) {
	if start < end && !strings.HasPrefix(f.s[start:], Mark) {
		f.found = append(f.found, span{start, end})
	}
}

// stale hides what follows an HTTP request that has no body, unless that is
// another request. In a reused buffer it is the rest of a longer, earlier one.
func (f *search) stale() {
	bodiless := func(s string) bool { return strings.HasPrefix(s, "GET /") || strings.HasPrefix(s, "HEAD /") }
	for rest := f.s; bodiless(rest); {
		head, after, _ := strings.Cut(rest, "\r\n\r\n")
		if rest = after; !bodiless(rest) && !strings.Contains(head, "Content-Length") {
			f.hide(len(f.s)-len(rest), len(strings.TrimRight(f.s, "\x00")))
		}
	}
}

// unescape undoes the escapes of URLs and of quoted strings, wherever they are
// among other text. It returns where in s each byte came from, or nil if s has none.
func unescape(s string) (plain string, offsets []int) {
	if !strings.ContainsAny(s, `%\`) {
		return s, nil
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); {
		c, size := escapeAt(s[i:])
		out, offsets = append(out, c), append(offsets, i)
		i += size
	}
	if len(out) == len(s) {
		return s, nil
	}
	return string(out), append(offsets, len(s))
}

func escapeAt(s string) (c byte, size int) {
	for _, prefix := range []string{"%", `\u00`} {
		if size = len(prefix) + 2; len(s) >= size && strings.HasPrefix(s, prefix) {
			if n, err := strconv.ParseUint(s[len(prefix):size], 16, 8); err == nil {
				return byte(n), size
			}
		}
	}
	if len(s) > 1 && s[0] == '\\' {
		if i := strings.IndexByte(`nrt/"\`, s[1]); i >= 0 {
			return "\n\r\t/\"\\"[i], 2
		}
	}
	return s[0], 1
}

func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isLower(c byte) bool  { return c >= 'a' && c <= 'z' }
func isUpper(c byte) bool  { return c >= 'A' && c <= 'Z' }
func isLetter(c byte) bool { return isLower(c) || isUpper(c) }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' }
func isQuote(c byte) bool  { return c == '"' || c == '\'' || c == '`' }
func inLine(c byte) bool   { return c != '\n' && c != '\r' }
func inName(c byte) bool   { return isAlnum(c) || c == '_' || c == '-' || c == '.' || c >= 0x80 }
func inToken(c byte) bool  { return isAlnum(c) || among(c, "_-.+/=~") }
func inRun(c byte) bool    { return c > ' ' && c != '"' } // of text without spaces, such as a URL

func among(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// at returns a byte of the text, or 0 outside it.
func (f *search) at(i int) byte {
	if i < 0 || i >= len(f.s) {
		return 0
	}
	return f.s[i]
}

// skip returns the first index from i on whose byte is not of a class.
func (f *search) skip(i int, class func(byte) bool) int {
	return i + leading(f.s[min(i, len(f.s)):], class)
}

// leading counts the bytes of a class that s starts with.
func leading(s string, class func(byte) bool) int {
	n := 0
	for n < len(s) && class(s[n]) {
		n++
	}
	return n
}

func all(s string, class func(byte) bool) bool { return leading(s, class) == len(s) }

// ahead returns up to n bytes from i on.
func (f *search) ahead(i, n int) string { return f.s[min(i, len(f.s)):min(i+n, len(f.s))] }

// cutAt reports whether what ends at i may go on past the cut.
func (f *search) cutAt(i int) bool { return f.cut && i >= len(f.s) }

// random reports whether a word looks made up rather than written: it mixes
// letters with digits, or changes case often.
func random(word string) bool {
	letters, digits, humps := 0, 0, 0
	for i := range len(word) {
		switch c := word[i]; {
		case isDigit(c):
			digits++
		case isLetter(c):
			letters++
			if i > 0 && isUpper(c) && isLower(word[i-1]) {
				humps++
			}
		}
	}
	return len(word) >= 6 && (letters > 0 && digits > 0 || 5*humps > letters)
}
