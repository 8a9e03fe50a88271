package redact

import "strings"

// Where a value ends. People do not quote or escape a password, so a delimiter
// ends a bare value only if another name follows it.

// quotedValue returns the inside of the string that opens at i, whose quotes
// are escaped if it is within another string.
func (f *search) quotedValue(i int) (start, end int, ok bool) {
	quote := f.skip(i, func(c byte) bool { return c == '\\' })
	if !isQuote(f.at(quote)) {
		return 0, 0, false
	}
	if triple := strings.Repeat(f.s[quote:quote+1], 3); strings.HasPrefix(f.s[quote:], triple) { // as in TOML
		inside, _, _ := strings.Cut(f.s[quote+3:], triple)
		return quote + 3, quote + 3 + len(inside), true
	}
	return quote + 1, f.closingQuote(quote+1, f.s[quote], quote-i), true
}

// closingQuote returns the end of a string's inside. Its own quotes have a
// number of backslashes before them: 0, or 1 within another string, or 3.
func (f *search) closingQuote(i int, quote byte, escapes int) int {
	for backslashes := 0; i < len(f.s); i++ {
		switch c := f.s[i]; {
		case c == '\\':
			backslashes++
			continue
		case c == quote && f.at(i+1) == quote && backslashes == 0: // doubled, as in SQL
			i++
		case c == quote && backslashes%(2*escapes+2) == escapes && !isAlnum(f.at(i+1)):
			return i - escapes
		}
		backslashes = 0
	}
	return len(f.s)
}

// closingBracket returns the end of the list or the object that opens at i.
func (f *search) closingBracket(i int) int {
	for depth := 0; i < len(f.s); i++ {
		switch c := f.s[i]; c {
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth == 0 {
				return i + 1
			}
		case '"', '\'', '\\':
			if _, end, ok := f.quotedValue(i); ok && !isAlnum(f.at(i-1)) {
				i = f.skip(end, func(c byte) bool { return c == '\\' })
			}
		}
	}
	return len(f.s)
}

// delimited returns the value at i if it has quotes or brackets of its own.
func (f *search) delimited(i int) (start, end int, ok bool) {
	typeName := f.ahead(i, LabelBytes) // as in []string{…}, &pkg.T{…} and map[…]
	typeName = typeName[:leading(typeName, func(c byte) bool { return inName(c) || among(c, "&*[]") })]
	switch {
	case strings.HasPrefix(typeName, Mark):
		return i, i + len(Mark), true
	case f.at(i+len(typeName)) == '{':
		end = f.closingBracket(i + len(typeName))
	case f.at(i) == '[' || strings.HasPrefix(typeName, "map["):
		end = f.closingBracket(i)
	default:
		return f.quotedValue(i)
	}
	return i, end, f.at(end) <= ' ' || among(f.at(end), ",;]})\"\\") // or else a password starts with a bracket
}

// assigned returns the value after `name=`.
func (f *search) assigned(m mention, i int) (start, end int) {
	if spaced := isBlank(f.at(m.end)); spaced || !f.startsPair(f.skip(i, isBlank), '=') {
		i = f.skip(i, isBlank)
	}
	if start, end, ok := f.delimited(i); ok {
		return start, end
	} else if end > start {
		return i, f.skip(end, inLine)
	}
	before := f.at(m.start - 1)
	startsLine := before == 0 || !inLine(before)
	separators := " &;,"
	switch {
	case startsLine && m.text == strings.ToUpper(m.text): // of an environment
		separators = ""
	case before == '?' || before == '&':
		separators = "&"
	case among(before, " ;,"):
		separators = string(before)
		if isBlank(before) && among(f.at(m.start-2), ";,") {
			separators = string(f.at(m.start - 2))
		}
	}
	inURL, enclosing := f.before(m.start)
	inURL = inURL && separators == "&"
	for end = i; end < len(f.s) && inLine(f.s[end]) && f.s[end] != 0; end++ {
		c := f.s[end]
		endsURL := inURL && !inRun(c) && (!isBlank(c) || !isPassword(m.text))
		if among(c, separators) && f.startsPair(f.skip(end+1, isBlank), '=') || endsURL || f.closes(end, enclosing) {
			break
		}
		if isBlank(c) && m.text[0] == '-' && f.at(end+1) == '-' { // the next flag
			break
		}
		if isBlank(c) {
			end = f.skip(end, isBlank) - 1
		}
	}
	return i, end
}

// startsPair reports whether a name and a sign are at i.
func (f *search) startsPair(i int, sign byte) bool {
	name := f.ahead(i, LabelBytes)
	n := leading(name, func(c byte) bool { return inName(c) || sign == '=' && among(c, "[]%") })
	padding := sign == '=' && (f.at(i+n+1) == '=' || i+n+1 == len(f.s) && n > 12) // of base64
	madeUp := random(name[:n]) && !all(name[:n-1], isLetter)
	return n > 0 && isLetter(name[0]) && f.at(i+n) == sign && !padding && !madeUp
}

// before looks back along a line. It reports whether i is in a URL's query, and the quote that is open there, if any.
func (f *search) before(i int) (inQuery bool, quote byte) {
	spaced := false
	for j := i - 1; j >= max(i-userinfoBytes, 0) && inLine(f.s[j]); j-- {
		c := f.s[j]
		if isQuote(c) {
			if !isAlnum(f.at(j - 1)) {
				quote = c
			}
			break
		}
		spaced = spaced || isBlank(c)
		inQuery = inQuery || c == '?' && !spaced
	}
	return inQuery, quote
}

// closes reports whether the quote that a pair is within closes at i.
func (f *search) closes(i int, quote byte) bool {
	return quote != 0 && f.s[i] == quote && f.at(i-1) != '\\' && (f.at(i+1) <= ' ' || among(f.at(i+1), ",:;]})"))
}

// afterColon returns the value after `name:` in JSON, YAML, a header, a log line or what fmt prints.
func (f *search) afterColon(m mention, colon int, quotedName bool) (start, end int) {
	i := f.skip(colon, isBlank)
	indent, startsLine := f.indent(m.start)
	if quotedName {
		i = f.skip(i, func(c byte) bool { return c <= ' ' })
	}
	if start, end, ok := f.delimited(i); ok {
		return start, end
	} else if end > start {
		return i, f.skip(end, inLine)
	}
	word := f.ahead(i, LabelBytes)
	word = word[:leading(word, inRun)]
	switch {
	case quotedName && (isDigit(f.at(i)) || f.at(i) == '-' || among(f.at(i), "ntf")):
		return i, f.skip(i, inToken)
	case i == colon && startsWithPort(word) &&
		(strings.ContainsAny(m.text, ".-") || f.at(m.start-1) == '/' || m.level == Weak && !isPIN(m.text)):
		return 0, 0 // token.go:12, or auth-service:8080
	case i > colon && f.isSentence(m, i, word, startsLine):
		return 0, 0
	case startsLine && (i > colon || word == ""):
		if m.level == Weak && word == "" && !strings.HasPrefix(strings.TrimSpace(f.ahead(i, LabelBytes)), "- ") {
			return 0, 0 // a section such as auth, whose members have names of their own
		}
		end = f.blockEnd(i, indent, word == "")
		return i + leading(f.s[i:end], func(c byte) bool { return c <= ' ' }), end
	case i > colon && f.startsPair(i, ':') && isUpper(word[0]) && f.isPrintedField(m):
		return 0, 0 // it is empty, and the word is the next
	}
	_, enclosing := f.before(m.start)
	for end = i; end < len(f.s) && inLine(f.s[end]) && !f.closes(end, enclosing); end++ {
		if f.s[end] == ' ' && (f.startsPair(end+1, ':') || i > colon && f.startsPair(end+1, '=')) {
			break
		}
		if closers := leading(f.ahead(end, 8), func(c byte) bool { return c == '}' || c == ']' }); closers > 0 {
			if next := end + closers; next == len(f.s) || f.at(next) == ' ' && f.at(next+1) == '{' || f.startsPair(next+1, ':') {
				break
			}
		}
	}
	return i, end
}

// isPrintedField reports whether m may be an exported field of a struct that fmt has printed.
func (f *search) isPrintedField(m mention) bool {
	before := f.s[max(m.start-userinfoBytes, 0):m.start]
	return isUpper(m.text[0]) && all(m.text, isAlnum) && strings.Count(before, "{") > strings.Count(before, "}")
}

// isSentence reports whether the word after `name: ` goes on with an error, as in "bad token: unexpected EOF".
func (f *search) isSentence(m mention, i int, word string, startsLine bool) bool {
	plain := word != "" && all(strings.TrimRight(word, ":,"), isLower)
	more := f.at(i+len(word)) == ' '
	switch {
	case f.cutAt(i + len(word)):
		return false
	case isPassword(m.text):
		return !startsLine && isProse(word)
	case startsLine && m.start > 0, oneOf(m.text, "authorization", "auth") && isUpper(f.at(i)) && more:
		return false
	}
	return isProse(word) && !oneOf(word, "token") || plain && more && (!startsLine || m.level == Weak)
}

// indent returns the column of a name that only spaces and a list's dashes come before.
func (f *search) indent(i int) (column int, startsLine bool) {
	start := i
	if isQuote(f.at(start-1)) && !isQuote(f.at(f.skip(i, inName))) {
		return 0, false
	}
	for start > 0 && (isBlank(f.s[start-1]) || among(f.s[start-1], "-#\"'")) {
		start--
	}
	return i - start, start == 0 || !inLine(f.s[start-1])
}

// blockEnd returns the end of a line and of those below that are indented
// further. The list of a YAML key need not be indented.
func (f *search) blockEnd(i, indent int, list bool) int {
	for end := f.skip(i, inLine); ; {
		line := f.skip(end, func(c byte) bool { return !inLine(c) })
		text := f.skip(line, isBlank)
		deeper := text-line > indent || list && text-line == indent && f.at(text) == '-'
		if line == len(f.s) || !deeper && inLine(f.at(text)) {
			return end
		}
		end = f.skip(text, inLine)
	}
}
