package redact

import "strings"

// A mention is a name within text.
type mention struct {
	start, end int
	text       string
	level      Level
}

// A pairing follows one object whose name is data, as in
// {"name":"DB_PASSWORD","value":"…"}. The two may come in either order.
type pairing struct {
	named bool    // it has had its "name"
	level Level   // of that name
	value mention // its "value", if that came first
}

// named finds the values that follow a secret's name, in any notation.
func (f *search) named() {
	if !strings.ContainsAny(f.s, ":= \t\n>,") {
		return
	}
	var previous mention
	var pair pairing
	for i := 0; i < len(f.s); {
		if !inName(f.s[i]) {
			if f.s[i] == '{' || f.s[i] == '}' || f.s[i] == '<' && f.at(i-1) == '>' && f.at(i-2) == '/' {
				pair = pairing{}
			}
			i++
			continue
		}
		m := mention{start: i, end: f.skip(i, inName)}
		m.text = f.s[m.start:m.end]
		if i = m.end; f.at(m.start-1) == '/' && f.at(m.start-2) == '<' { // a closing tag
			continue
		}
		if len(m.text) <= 2*LabelBytes {
			m.level = f.Level(m.text)
		}
		switch {
		case m.text == "-": // an item of a YAML list
			pair = pairing{}
		case f.isLabel(previous, m):
			if pair.value.level = m.level; m.level > None && pair.value.text != "" {
				f.value(pair.value)
			}
			pair = pairing{named: true, level: m.level}
			i = max(i, f.formPart(m))
		case pair.named && (namesValue(m.text) || m.text == "String"): // as of a log's field
			m.level = max(m.level, pair.level)
		case namesValue(m.text):
			pair.value = m
		case oneOf(m.text, QueryNames...) && f.isQueryKey(m):
			m.level = Strong
		}
		if m.level > None {
			i = max(i, f.value(m))
		}
		previous = m
	}
}

// isLabel reports whether m is what a "name" or a "key" before it is set to.
func (f *search) isLabel(previous, m mention) bool {
	gap := f.s[previous.end:m.start]
	return len(gap) <= 8 && strings.ContainsAny(gap, ":=>") && !strings.ContainsAny(gap, ",&\n{") &&
		namesLabel(previous.text)
}

// isQueryKey reports whether m is in a query, with a value that is not a word or a number.
func (f *search) isQueryKey(m mention) bool {
	value := f.ahead(m.end+1, LabelBytes)
	value = value[:leading(value, func(c byte) bool { return inToken(c) || c == '%' })]
	end := m.end + 1 + len(value)
	inQuery := among(f.at(m.start-1), "?&") || m.start == 0 && (end == len(f.s) || f.at(end) == '&')
	return f.at(m.end) == '=' && inQuery && (len(value) >= 8 && random(value) || len(value) >= 24 || f.cutAt(end))
}

// formPart hides the body of a multipart form's part whose name is m, and returns its end.
func (f *search) formPart(m mention) int {
	if m.level == None || !strings.Contains(f.s[max(m.start-LabelBytes, 0):m.start], "form-data") {
		return 0
	}
	headers, _, ok := strings.Cut(f.ahead(m.end, 256), "\r\n\r\n")
	if !ok {
		return 0
	}
	start := m.end + len(headers) + len("\r\n\r\n")
	body, _, _ := strings.Cut(f.s[start:], "\r\n--")
	f.hide(start, start+len(body))
	return start + len(body)
}

// value hides what a secret's name is set to, and returns where the search goes on.
func (f *search) value(m mention) int {
	// Pass what closes the name: user[password], "password", \"password\".
	i := m.end + leading(f.ahead(m.end, 10), func(c byte) bool { return isQuote(c) || c == '\\' || c == ']' })
	quoted := i > m.end && isQuote(f.s[i-1])
	sign := f.skip(i, isBlank)
	if quoted {
		sign = f.skip(i, func(c byte) bool { return c <= ' ' })
	}
	var start, end int
	switch next := f.ahead(sign, 2); {
	case next == "==" || next == "::" || strings.HasPrefix(f.s[sign:], "://"):
	case f.isTag(m):
		start, end = f.element(m)
	case next == ":=" || next == "=>":
		start, end = f.assigned(m, sign+2)
	case f.at(sign) == '=':
		start, end = f.assigned(m, sign+1)
	case f.at(sign) == ':':
		start, end = f.afterColon(m, sign+1, quoted)
	case f.at(sign) == ',' && quoted && !f.isMemberValue(m): // ["password", "…"]
		start, end, _ = f.quotedValue(f.skip(sign+1, isBlank))
	case strings.HasPrefix(f.s[i:], "\r\n$"):
		start, end = f.redisArguments(m)
	case sign > i && !quoted:
		start, end = f.afterSpace(m, sign)
	}
	if start >= end || isHarmless(m, f.s[start:end]) && !f.cutAt(end) {
		return m.end
	}
	if strings.HasPrefix(f.s[start:], Mark) {
		end = start + len(Mark)
	}
	f.hide(start, end)
	return end
}

// isHarmless tells the values that no secret has, and the numbers that a Weak name is likelier to count.
func isHarmless(m mention, value string) bool {
	isCount := m.level == Weak && all(value, isDigit) && !endsWith(m.text, "pin", "pw")
	return isCount || oneOf(value, "null", "nil", "<nil>", "true", "false", "[]", "{}", "<redacted>")
}

// isMemberValue reports whether the quoted m follows a colon, as in "type":"password".
func (f *search) isMemberValue(m mention) bool {
	return strings.HasSuffix(strings.TrimRight(f.s[max(m.start-8, 0):m.start], "\"'\\ "), ":")
}

// isTag reports whether m opens an XML element, perhaps after a namespace.
func (f *search) isTag(m mention) bool {
	before := f.s[max(m.start-16, 0):m.start]
	if namespace, ok := strings.CutSuffix(before, ":"); ok {
		before = strings.TrimRightFunc(namespace, func(c rune) bool { return c < 0x80 && isAlnum(byte(c)) })
	}
	return strings.HasSuffix(before, "<") && among(f.at(m.end), "> ")
}

// element returns the content of the XML element that m opens.
func (f *search) element(m mention) (start, end int) {
	attributes, _, ok := strings.Cut(f.ahead(m.end, 256), ">")
	if !ok || strings.HasSuffix(attributes, "/") {
		return 0, 0
	}
	start = m.end + len(attributes) + 1
	content, _, _ := strings.Cut(f.s[start:], m.text+">")
	if closing := strings.LastIndex(content, "</"); closing >= 0 && start+len(content) < len(f.s) {
		content = content[:closing]
	}
	return start, start + len(content)
}

// redisArguments returns those after m in a command of Redis's protocol: all of AUTH's, and otherwise one.
func (f *search) redisArguments(m mention) (start, end int) {
	start = min(f.skip(m.end+len("\r\n"), inLine)+len("\r\n"), len(f.s))
	end = f.skip(start, inLine)
	if oneOf(m.text, "auth") {
		arguments, _, _ := strings.Cut(f.s[start:], "\r\n*")
		end = start + len(strings.TrimRight(arguments, "\r\n"))
	}
	return start, end
}

// afterSpace returns the value in `--password x`, `PASSWORD 'x'`, `Bearer x` or
// `bad password x1y2z3`. In prose, only a word that looks made up is one.
func (f *search) afterSpace(m mention, i int) (start, end int) {
	isFlag := m.text[0] == '-'
	for _, verb := range []string{"is ", "was "} {
		if !isFlag && strings.HasPrefix(f.s[i:], verb) {
			i += len(verb)
		}
	}
	if opening := leading(f.ahead(i, 4), func(c byte) bool { return c == '\\' }); isQuote(f.at(i + opening)) {
		inside := f.ahead(i+opening+1, LabelBytes)
		inside = inside[:leading(inside, func(c byte) bool { return !isQuote(c) })]
		if isFlag || isPassword(m.text) || random(inside) || f.cutAt(i+opening+1+len(inside)) {
			start, end, _ = f.quotedValue(i)
		}
		return start, end
	}
	word := f.ahead(i, LabelBytes)
	word = word[:leading(word, inRun)]
	name, _, isPair := strings.Cut(strings.TrimRight(word, "="), "=")
	isScheme := oneOf(m.text, "bearer") || m.text == "AUTH"
	switch {
	case isFlag && !strings.HasPrefix(word, "-"):
	case isFlag, isPair && len(name) < 16, strings.Contains(word, "://"), strings.HasPrefix(word, "/"):
		return 0, 0
	case isScheme && (len(word) >= 8 && (!all(word, isLower) || len(word) > 14) || i+len(word) == len(f.s) && !isProse(word)):
	case m.level == Weak && !isScheme, !endsWith(m.text, secretNouns...):
		return 0, 0
	case !random(word) && !f.cutAt(i+len(word)), isDigit(f.at(i)) && len(word) < 12 && !isPassword(m.text):
		return 0, 0
	}
	return i, f.skip(i, inRun)
}

// secretNouns are the names that prose puts straight before the secret itself.
var secretNouns = []string{"password", "passwd", "passphrase", "pwd", "token", "secret", "key", "jwt", "bearer", "auth"}

func isPassword(name string) bool {
	return endsWith(name, "password", "passwd", "passphrase", "pwd", "pass")
}

var proseWords = append(strings.Fields(errorWords), "token", "tokens", "auth")

func isProse(word string) bool { return oneOf(strings.TrimRight(word, ":.,"), proseWords...) }
