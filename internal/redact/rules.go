// Package redact knows what looks like a secret: by its name, by its type, or
// by its shape within text. It prevents accidents; it is no barrier to someone
// who may probe and means harm.
package redact

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/borescope/borescope/probes"
)

// Rules say what is never shown. The zero value redacts nothing.
type Rules struct {
	words    map[string]bool
	packages []string
	on       bool
}

// defaultWords are matched against one word of a name, or against neighbouring
// words run together, so "apikey" covers apiKey, API_KEY and X-Api-Key.
var defaultWords = []string{
	"password", "passwords", "passwd", "pwd", "passphrase", "passcode", "secret", "secrets", "credential", "credentials", "creds",
	"token", "jwt", "bearer", "authorization", "cookie", "cookies", "sessionid", "otp", "totp",
	"apikey", "apikeys", "accesskey", "privatekey", "privatekeys", "privkey", "privkeys",
	"signingkey", "encryptionkey", "sessionkey", "masterkey", "hmackey", "secretkey",
	"cardnumber", "creditcard", "cvv", "ssn",
}

// endings also count at the end of a longer word, as in PGPASSWORD and csrftoken.
var endings = []string{"password", "passwd", "secret", "token", "apikey"}

// lastWord counts only at the end of a name: DB_PASS is a secret, and passCount is not.
const lastWord = "pass"

// secretTypes are named as DWARF names them.
var secretTypes = []string{
	"net/url.Userinfo", "net/http.Cookie",
	"crypto.PrivateKey", "crypto.Signer", "crypto.Decrypter",
	"crypto/rsa.PrivateKey", "crypto/ecdsa.PrivateKey", "crypto/ed25519.PrivateKey", "crypto/ecdh.PrivateKey", "crypto/dsa.PrivateKey",
	"crypto/mlkem.DecapsulationKey768", "crypto/mlkem.DecapsulationKey1024",
	"crypto/internal/fips140/rsa.PrivateKey", "crypto/internal/fips140/ecdsa.PrivateKey",
	"crypto/internal/fips140/ed25519.PrivateKey", "crypto/internal/fips140/ecdh.PrivateKey",
}

// New returns the default rules with more words, and with packages (each with
// those below it) that may be neither probed nor shown.
func New(words, packages []string) *Rules {
	r := &Rules{words: map[string]bool{}, on: true}
	for _, w := range slices.Concat(defaultWords, words) {
		text, _ := split(w, nil, nil)
		r.words[string(text)] = true
	}
	for _, p := range packages {
		r.packages = append(r.packages, strings.TrimRight(strings.TrimSuffix(strings.TrimSpace(p), "..."), "/"))
	}
	return r
}

// On reports whether the rules redact anything.
func (r *Rules) On() bool { return r.on }

// Name reports whether a variable, a field or a map's key names a secret. It is
// asked of every field, so it allocates only for a very long name.
func (r *Rules) Name(name string) bool { return r.hasWord(name, false) }

// hasWord is Name, or for text that may hold many names, whether any could be a secret's.
func (r *Rules) hasWord(name string, many bool) bool {
	const longestRun = 4
	if !r.on {
		return false
	}
	text, bounds := split(name, make([]byte, 0, 64), make([]int, 0, 16))
	for i, start := range bounds[:len(bounds)-1] {
		word := text[start:bounds[i+1]]
		if string(word) == lastWord && (many || bounds[i+1] == len(text)) {
			return true
		}
		for _, ending := range endings {
			if len(word) > len(ending) && string(word[len(word)-len(ending):]) == ending {
				return true
			}
		}
		for _, end := range bounds[i+1 : min(i+1+longestRun, len(bounds))] {
			if r.words[string(text[start:end])] {
				return true
			}
		}
	}
	return false
}

// split appends a name's letters and digits in lower case, and the bounds of
// its words among them. Words end at punctuation, digits and changes of case:
// HTTPAuthToken2 is http, auth, token, 2.
func split(name string, text []byte, bounds []int) ([]byte, []int) {
	inWord := func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }
	previous := ' '
	for i, c := range name {
		if inWord(c) {
			next, _ := utf8.DecodeRuneInString(name[i+utf8.RuneLen(c):])
			if !inWord(previous) || unicode.IsDigit(c) != unicode.IsDigit(previous) || unicode.IsUpper(c) && (!unicode.IsUpper(previous) || unicode.IsLower(next)) {
				bounds = append(bounds, len(text))
			}
			text = utf8.AppendRune(text, unicode.ToLower(c))
		}
		previous = c
	}
	return text, append(bounds, len(text))
}

// Type reports whether values of the type with this full name are secret, or
// belong to a forbidden package.
func (r *Rules) Type(path string) bool {
	if !r.on {
		return false
	}
	name, _, _ := strings.Cut(path, "[")
	dot := strings.LastIndexByte(name, '.')
	return slices.Contains(secretTypes, name) || dot > 0 && r.Package(name[:dot])
}

// Why says why a value with this name and this type's path is not shown, or
// returns nil.
func (r *Rules) Why(name, path string) *probes.Note {
	switch {
	case r.Name(name):
		return &probes.Note{Code: probes.Redacted, Reason: "its name suggests a secret"}
	case r.Type(strings.TrimLeft(path, "*")):
		return &probes.Note{Code: probes.Redacted, Reason: "its type is secret, or from a package that this host forbids"}
	}
	return nil
}

// Package reports whether the package with this import path is forbidden.
func (r *Rules) Package(path string) bool {
	return slices.ContainsFunc(r.packages, func(p string) bool {
		rest, ok := strings.CutPrefix(strings.ReplaceAll(path, "%2e", "."), p)
		return ok && (rest == "" || rest[0] == '/')
	})
}
