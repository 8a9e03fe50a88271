package redact

import "strings"

// userinfoBytes bounds a user and a password that are looked for around an @ or after a scheme.
const userinfoBytes = 512

// userinfo finds the credentials in URLs, and in DSNs that have no scheme.
func (f *search) userinfo() {
	for i := 0; i < len(f.s); i++ {
		if f.s[i] != ':' {
			continue
		}
		start := i
		for start > 0 && i-start < LabelBytes && inName(f.s[start-1]) {
			start--
		}
		var end int
		if word := f.s[start:i]; strings.HasPrefix(f.s[i:], "://") {
			start = i + len("://")
			end = f.afterScheme(start, word)
		} else if word != "" && !among(f.at(start-1), ":/@") {
			end = f.withoutScheme(i+1, word)
		}
		if end > start {
			f.hide(start, end)
			i = end
		}
	}
}

// afterScheme returns the end of the credentials that start a URL's authority,
// or 0. People do not escape a password, so it may hold any character.
func (f *search) afterScheme(start int, scheme string) int {
	line := f.ahead(start, userinfoBytes)
	line = line[:leading(line, inLine)]
	run := line[:leading(line, inRun)]
	web := oneOf(scheme, "http", "https", "ws", "wss") || endsWith(scheme, ".https")
	user := run[:leading(run, func(c byte) bool { return !among(c, ":/?#[") })]
	if password, ok := strings.CutPrefix(run[len(user):], ":"); ok {
		port := startsWithPort(password)
		at := strings.LastIndexByte(run, '@')
		switch {
		case at > len(user) && (!port || !web && !strings.Contains(password, "?")):
			return f.userinfoEnd(start + at)
		case strings.Contains(user, "@"):
		case port && (!f.cutAt(start+len(run)) || web && !all(password, isDigit) || strings.Contains(user, ".")):
		case !port && strings.Contains(line, "@"): // the password has a space or a quote
			at = strings.IndexByte(line, '@')
			return start + at + strings.LastIndexByte(line[at:at+leading(line[at:], inRun)], '@')
		case f.cutAt(start + len(line)):
			return len(f.s)
		case len(run) == userinfoBytes: // a token as the password
			return f.skip(start, func(c byte) bool { return inRun(c) && c != '@' })
		}
	}
	// A user with no password is a token on the web. Elsewhere it is a name, as in ssh://git@host.
	if at := strings.LastIndexByte(user, '@'); at > 0 && (web || random(user[:at]) && at >= 12) {
		return start + at
	}
	if f.cutAt(start+len(user)) && !strings.ContainsAny(user, ".@") {
		return len(f.s)
	}
	return 0
}

// userinfoEnd returns the index of an @, unless it may be within a password whose own @ is past the cut.
func (f *search) userinfoEnd(at int) int {
	if f.cutAt(f.skip(at+1, func(c byte) bool { return inRun(c) && !among(c, "./(@") })) {
		return len(f.s)
	}
	return at
}

func startsWithPort(s string) bool {
	n := leading(s, isDigit)
	return n > 0 && n <= 5 && (n == len(s) || among(s[n], "/?#,;:) '\\>]}"))
}

// withoutScheme returns the end of the password in user:password@host, or 0.
// An address in a key or a struct, such as user:ann@example.com, is not one.
func (f *search) withoutScheme(password int, user string) int {
	line := f.ahead(password, userinfoBytes)
	run := line[:leading(line, inRun)]
	if run == "" || !isLetter(user[0]) || oneOf(user, "mailto", "sip", "sips", "pkg", "npm") {
		return 0
	}
	if at := strings.Index(line[:leading(line, inLine)], "@tcp("); at > len(run) && password == len(user)+1 {
		return password + at // a MySQL DSN, whose password has a space
	}
	at := strings.LastIndexByte(run, '@')
	switch {
	case strings.Contains(run, "://"):
		return 0
	case at < 0 && f.cutAt(password+len(run)) && !strings.Contains(run, ":") && !startsWithPort(run):
		f.hide(password, len(f.s))
		return 0
	case at <= 0:
		return 0
	}
	n := leading(run[at+1:], inName)
	host, after := run[at+1:][:n], run[at+1+n:]
	isServer := after != "" && (among(after[0], "/(") || after[0] == ':' && startsWithPort(after[1:]))
	if !strings.HasPrefix(host, "sha") || isServer {
		isBare := host != "" && !strings.Contains(host, ".") || strings.Count(host, ".") == 3 && isDigit(host[0])
		if isServer || isBare || f.cutAt(password+len(run)) {
			return f.userinfoEnd(password + at)
		}
	}
	return 0
}
