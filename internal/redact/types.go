package redact

import (
	"go/token"
	"reflect"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/probes"
)

// Why a value is hidden.
var (
	ByName     = &probes.Note{Code: probes.Redacted, Reason: "its name suggests a secret"}
	ByType     = &probes.Note{Code: probes.Redacted, Reason: "its type is secret, or from a package that this host forbids"}
	ByFunction = &probes.Note{Code: probes.Redacted, Reason: "the function's name suggests that it is a secret"}
	ByOrigin   = &probes.Note{Code: probes.Redacted, Reason: "a line that gives it its value names a secret"}
	ByLabel    = &probes.Note{Code: probes.Redacted, Reason: "the name beside it suggests a secret"}
	NoLabel    = &probes.Note{Code: probes.Redacted, Reason: "the name beside it cannot be read here, and may be a secret's"}
)

// secretTypes are named as DWARF names them.
var secretTypes = []string{
	"net/url.Userinfo", "net/http.Cookie", "crypto.Signer", "crypto.Decrypter",
	"crypto/mlkem.DecapsulationKey768", "crypto/mlkem.DecapsulationKey1024",
}

// secretTypeEndings end the name of a secret type of any package: DBCredentials, but not CredentialsProvider.
var secretTypeEndings = []string{
	"secret", "secrets", "password", "passphrase", "credential", "credentials", "creds",
	"privatekey", "secretkey", "signingkey", "apikey", "secretstring", "secretbytes", "secretvalue", "sensitive",
}

// keyedPackages have types that hold a key, or what is as good as one: a cipher's schedule, an HMAC's pads.
var keyedPackages = strings.Fields(`aes des rc4 hmac cipher hkdf drbg tls13 boring chacha20 chacha20poly1305 poly1305
	salsa20 blowfish twofish cast5 tea xtea xts blake2b blake2s`)

// Type reports whether values of the type with this full name are secret, or
// belong to a forbidden package.
func (r *Rules) Type(path string) bool {
	pkg, name := declared(path)
	if !r.on || name == "" {
		return false
	}
	if endsWith(name, secretTypeEndings...) && !endsWith(name, "casesensitive", "insensitive") {
		return true
	}
	return slices.Contains(secretTypes, path) || holdsKey(pkg, name) || r.Package(pkg)
}

// declared splits the path of a named type. The name is empty for any other.
func declared(path string) (pkg, name string) {
	path, _, _ = strings.Cut(path, "[")
	dot := strings.LastIndexByte(path, '.')
	if dot <= 0 || path[0] == '*' || strings.ContainsAny(path, " (") {
		return "", ""
	}
	return path[:dot], path[dot+1:]
}

// cryptoPackage returns the path of a package within Go's own cryptography, or "".
func cryptoPackage(pkg string) string {
	pkg = strings.TrimPrefix(strings.TrimPrefix(pkg, "vendor/"), "golang.org/x/")
	if rest, ok := strings.CutPrefix(pkg, "crypto/"); ok {
		return strings.TrimPrefix(strings.TrimPrefix(rest, "internal/"), "fips140/")
	}
	return ""
}

func holdsKey(pkg, name string) bool {
	pkg, _, _ = strings.Cut(cryptoPackage(pkg), "/")
	isInterface := pkg == "cipher" && token.IsExported(name) // which still says what kind of cipher it holds
	return pkg != "" && slices.Contains(keyedPackages, pkg) && !isInterface && !strings.HasSuffix(name, "Error")
}

// Value says why no value of a type is shown, or returns nil. A type such as
// Token is secret if it is text, and otherwise as likely a parser's.
func (r *Rules) Value(t *gobin.Type) *probes.Note {
	if r.Type(t.Path) {
		return ByType
	}
	if _, name := declared(t.Path); name != "" && isText(t) && r.Level(name) > None {
		return ByType
	}
	return nil
}

// Named says why a variable or a field is not shown, or returns nil.
func (r *Rules) Named(name string, t *gobin.Type) *probes.Note {
	switch level := r.Level(name); {
	case level == Strong, level == Weak && (HoldsText(t) || isPIN(name) && t.Kind != reflect.Bool):
		return ByName
	case t.Kind == reflect.Pointer && r.Type(strings.TrimLeft(t.Path, "*")):
		return ByType
	}
	return r.Value(t)
}

// isPIN tells the one Weak name whose numbers are secret too. A GPIO pin is not written in capitals.
func isPIN(name string) bool { return strings.HasSuffix(name, "PIN") }

// OfFunction says why an argument or a result is not shown, going by the
// function's full name: what getPassword returns, and what setPassword takes.
func (r *Rules) OfFunction(pkg, function, name string, t *gobin.Type, result bool) *probes.Note {
	if !r.on || !HoldsText(t) {
		return nil
	}
	text, bounds := split(shortName(function), nil, nil)
	setter := len(bounds) > 1 && oneOf(string(text[:bounds[1]]), "set", "with")
	if (result || setter) && r.Function(function) || oneOf(name, "key") && cryptoPackage(pkg) != "" {
		return ByFunction
	}
	return nil
}

// Function reports whether a function's full name suggests that it returns a secret.
func (r *Rules) Function(name string) bool { return r.Level(shortName(name)) > None }

func shortName(function string) string { return function[strings.LastIndexByte(function, '.')+1:] }

// isText reports whether t is a string, or a slice or an array of bytes.
func isText(t *gobin.Type) bool {
	sequence := t.Kind == reflect.Slice || t.Kind == reflect.Array
	return t.Kind == reflect.String || sequence && t.Elem().Kind == reflect.Uint8
}

// HoldsText reports whether t is or may hold text that has no field's name of its own to be judged by.
func HoldsText(t *gobin.Type) bool {
	for range 8 { // a type may be its own element
		switch {
		case isText(t), t.Kind == reflect.Interface && t.EmptyInterface(), t.Kind == reflect.Map && isText(t.Key()):
			return true
		case t.Kind == reflect.Pointer, t.Kind == reflect.Slice, t.Kind == reflect.Array, t.Kind == reflect.Map:
			if t = t.Elem(); t == nil {
				return false
			}
		default:
			return false
		}
	}
	return false
}

// A Buffer is a struct of the standard library whose field buf keeps bytes
// that are spent. What overwrote a secret's name may have left its value.
// From and To are the fields that bound the rest; "" is the slice's own bound.
type Buffer struct{ From, To string }

var buffers = map[string]Buffer{
	"bufio.Reader": {"r", "w"}, "bufio.Writer": {"", "n"}, "bufio.Scanner": {"start", "end"}, "bytes.Buffer": {"off", ""},
}

// Buffer reports whether a struct's field is such a buffer.
func (r *Rules) Buffer(t *gobin.Type, field string) (Buffer, bool) {
	if !r.on || field != "buf" {
		return Buffer{}, false
	}
	b, ok := buffers[t.Path]
	return b, ok
}
