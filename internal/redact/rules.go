// Package redact knows what looks like a secret: by its name, by its type, or
// by its shape within text. It prevents accidents; it is no barrier to someone
// who may probe and means harm.
package redact

import (
	"slices"
	"strings"
	"unicode"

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
	"password", "passwords", "passwd", "passphrase", "secret", "secrets", "credential", "credentials",
	"token", "jwt", "bearer", "authorization", "cookie", "cookies", "sessionid",
	"apikey", "apikeys", "accesskey", "privatekey", "privkey", "signingkey", "encryptionkey", "sessionkey", "masterkey",
	"accesstoken", "authtoken", "refreshtoken", "clientsecret", "secretkey",
	"cardnumber", "creditcard", "cvv", "ssn",
}

// secretTypes are named as DWARF names them.
var secretTypes = []string{
	"net/url.Userinfo",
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
		r.words[strings.Join(split(w), "")] = true
	}
	for _, p := range packages {
		r.packages = append(r.packages, strings.TrimRight(strings.TrimSuffix(strings.TrimSpace(p), "..."), "/"))
	}
	return r
}

// On reports whether the rules redact anything.
func (r *Rules) On() bool { return r.on }

// Name reports whether a variable, a field or a map's key names a secret.
func (r *Rules) Name(name string) bool {
	const longestRun = 4
	if !r.on {
		return false
	}
	words := split(name)
	for i := range words {
		for end := i + 1; end <= min(i+longestRun, len(words)); end++ {
			if r.words[strings.Join(words[i:end], "")] {
				return true
			}
		}
	}
	return false
}

// split cuts a name into lower-case words at punctuation, digits and changes
// of case: HTTPAuthToken2 is http, auth, token, 2.
func split(name string) []string {
	var words []string
	for part := range strings.FieldsFuncSeq(name, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }) {
		c, start := []rune(part), 0
		for i := 1; i < len(c); i++ {
			endsAcronym := i+1 < len(c) && unicode.IsLower(c[i+1])
			if unicode.IsDigit(c[i]) != unicode.IsDigit(c[i-1]) || unicode.IsUpper(c[i]) && (!unicode.IsUpper(c[i-1]) || endsAcronym) {
				words, start = append(words, strings.ToLower(string(c[start:i]))), i
			}
		}
		words = append(words, strings.ToLower(string(c[start:])))
	}
	return words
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
