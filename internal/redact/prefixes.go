package redact

import (
	"slices"
	"strings"
)

// A prefix starts a kind of secret.
type prefix struct {
	text  string
	least int // bytes that follow it
}

// issued are how issuers start their tokens, by the least that follows. Most
// are known from the rules of gitleaks 8.30, whose own patterns need a token
// whole, and so would miss one that a limit has cut.
var issued = map[int]string{
	8: `sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_ xoxa- xoxb- xoxe- xoxe. xoxo- xoxp- xoxr- xoxs- xapp-
		github_pat_ glpat- gldt- glrt- glptt- glcbt- glft- glffct- glimt- glagent- gloas- glsoat- GR1348941
		AGE-SECRET-KEY-1 GOCSPX- ya29. shpat_ shpca_ shppa_ shpss_ dop_v1_ doo_v1_ dor_v1_ sq0atp- sq0csp- pypi-AgE
		xkeysib- sntrys_ sntryu_ pscale_tkn_ pscale_pw_ pscale_oauth_ lin_api_ rubygems_ dckr_pat_ tskey- CLOJARS_
		clojars_ bedrock-api-key- sm_aat_ sm_pat_ sm_sat_
		shippo_live_ shippo_test_ FLWSECK sk-ant- sk-proj- $2a$ $2b$ $2y$ $argon2`,
	12: `AKIA ASIA ABIA ACCA`,
	16: `SG. ghp_ gho_ ghu_ ghs_ ghr_ hvs. hvb. hvr. glsa_ glc_ dp.pt. dp.st. PMAK- NRAK- NRII- dt0c01. ATATT3 HRKU-
		LTAI`,
	30: `sk- AIza hf_ npm_ dapi pul- pplx- gsk_ xai- r8_ sbp_ ntn_ pnu_ rdme_ tfp_ sgp_ squ_ sqp_ sqa_ fo1_ fm2_ ops_eyJ
		EAAA EAAC EAAM EZAK EZTK AKCp cmVmd ABSK api_org_ sha256~ p8e- fio-u- duffel_ ico- s-s4t2
		A3- fm1a_ fm1r_ ZXlK tk-us- pat. sat. scauth_ authress_`,
}

// webhooks are the starts of URLs whose path is the secret.
var webhooks = []string{
	"hooks.slack.com/", "discord.com/api/webhooks/", "discordapp.com/api/webhooks/", "api.telegram.org/bot",
	"webhook.office.com/", "hooks.zapier.com/",
}

const (
	pemStart  = "-----BEGIN "
	jwtStart  = "eyJ"
	basicAuth = "Basic "
)

// prefixes are by their first byte.
var prefixes = func() (index [256][]prefix) {
	add := func(least int, texts ...string) {
		for _, text := range texts {
			index[text[0]] = append(index[text[0]], prefix{text, least})
		}
	}
	for least, list := range issued {
		add(least, strings.Fields(list)...)
	}
	add(0, webhooks...)
	add(0, pemStart, jwtStart, basicAuth, "-p", "-a ", "-u ", "--user ", "IDENTIFIED BY ", "identified by ")
	return index
}()

// A Marker is text that a secret may start with or come after.
type Marker struct {
	Text  string
	Least int // bytes that follow it
}

// Markers lists what can start a secret in text, apart from a name and from a
// colon with an @ after it. It is for the kernel, which cannot run a search
// and so keeps back any part of a text that comes after one.
func Markers() []Marker {
	list := []Marker{{Text: "\r\n\r\n"}}
	for _, text := range strings.Fields(`key= code= Key= value" value: value= value\ value' Value" Value: Value= Value\ Value>
		%3D %3d %3A %3a %22 %253 \n \r \t \u00`) {
		list = append(list, Marker{Text: text})
	}
	for _, group := range prefixes {
		for _, p := range group {
			list = append(list, Marker{p.text, p.least})
		}
	}
	slices.SortFunc(list, func(a, b Marker) int { return strings.Compare(a.Text, b.Text) })
	return list
}

// prefixed finds the secrets that are known by how they start.
func (f *search) prefixed() {
	for i := 0; i < len(f.s); i++ {
		if i > 0 && isAlnum(f.s[i-1]) && f.s[i] != '-' {
			continue
		}
		for _, p := range prefixes[f.s[i]] {
			if !strings.HasPrefix(f.s[i:], p.text) {
				continue
			}
			if start, end := f.afterPrefix(i, p); end > start {
				f.hide(start, end)
				i = end - 1
				break
			}
		}
	}
}

// afterPrefix returns the secret that a prefix at i starts, which may be empty.
func (f *search) afterPrefix(i int, p prefix) (start, end int) {
	const enough = 64 // to tell a secret from a word
	body := i + len(p.text)
	ahead := f.ahead(body, enough)
	word := ahead[:leading(ahead, inToken)]
	cut := f.cutAt(body+len(word)) && word != ""
	switch p.text {
	case pemStart:
		return i, f.pemEnd(body)
	case jwtStart:
		if len(word) > 6 || cut {
			return i, f.skip(body, inToken)
		}
	case basicAuth:
		if len(word) >= 8 && !all(word[1:], isLower) && !strings.Contains(word, "-") || cut {
			return body, f.skip(body, inToken)
		}
	case "-a ":
		if f.follows(i, "redis-cli") {
			return body, f.skip(body, inRun)
		}
	case "-p":
		if isBlank(f.at(body)) && f.follows(i, "sshpass", " login") {
			return body + 1, f.skip(body+1, inRun)
		}
		if f.isPasswordOption(i, ahead[:leading(ahead, inRun)]) {
			return body, f.skip(body, inRun)
		}
	case "-u ", "--user ":
		user, password, _ := strings.Cut(ahead[:leading(ahead, inRun)], ":")
		if isBlank(f.at(i-1)) && password != "" && !all(user, isDigit) && !strings.HasPrefix(password, "//") {
			return body + len(user) + 1, f.skip(body, inRun)
		}
	case "IDENTIFIED BY ", "identified by ":
		if isQuote(f.at(body)) {
			return body + 1, f.closingQuote(body+1, f.s[body], 0)
		}
	default:
		if p.least == 0 { // a webhook
			return body, f.skip(body, inRun)
		}
		if p.text[0] == '$' {
			return i, f.skip(body, inRun)
		}
		// A short prefix may start a name, as in npm_package_dependencies_left_pad.
		if len(word) >= p.least && (p.least < 30 || !isPhrase(word)) || cut {
			return i, f.skip(body, inToken)
		}
	}
	return 0, 0
}

func isPhrase(s string) bool {
	return strings.ContainsAny(s, "_-./") && !random(s)
}

func (f *search) pemEnd(body int) int {
	const endLine, dashes = "-----END ", "-----"
	_, rest, _ := strings.Cut(f.s[body:], endLine)
	_, rest, _ = strings.Cut(rest, dashes)
	return len(f.s) - len(rest)
}

// follows reports whether the option at i comes after one of some commands.
func (f *search) follows(i int, commands ...string) bool {
	before := f.s[max(i-256, 0):i]
	return isBlank(f.at(i-1)) && slices.ContainsFunc(commands, func(c string) bool { return strings.Contains(before, c) })
}

// longOptions start with p and are written with one dash.
var longOptions = strings.Fields(`ort ath arallel rint rofile refix rune erm kg ackage id roto roxy roject lugin latform
	retty rogress rivate ublic ool eer lain ipe thread edantic prof go assword ass`)

// isPasswordOption reports whether the "-p" at i has a password joined to it,
// as MySQL's tools take one: in their command line, or as an argument by itself.
func (f *search) isPasswordOption(i int, rest string) bool {
	if i > 0 {
		return f.follows(i, "mysql")
	}
	name, _, _ := strings.Cut(rest, "=")
	isOption := slices.ContainsFunc(longOptions, func(o string) bool { return strings.HasPrefix(name, o) }) && !random(name)
	isPort := all(rest, func(c byte) bool { return isDigit(c) || c == ':' }) && (len(rest) < 6 || strings.Contains(rest, ":"))
	return (len(name) > 3 || f.cut) && !isOption && !isPort
}
