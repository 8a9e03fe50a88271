package goruntime

import (
	"go/token"
	"net/textproto"
	"net/url"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

var httpTypes = []*Known{
	{Name: "net/url.URL", Free: true, Display: displayURL},
	// A map of lists of strings is one level to a user.
	{Name: "net/url.Values", Lends: 1, Lookups: map[string]KeyLookup{"Get": {First: true}}},
	{Name: "net/http.Header", Lends: 1, Lookups: headerLookups},
	{Name: "net/textproto.MIMEHeader", Lends: 1, Lookups: headerLookups},

	{Name: "net/http.Request", Fields: requestFields, Getters: map[string]Getter{"Context": {Field: "ctx", UnlessNil: true}}},
	// What a server's handler has for a ResponseWriter and a body leads on to the connection and the server.
	{Name: "net/http.response", Fields: only("status", "handlerHeader", "wroteHeader", "written")},
	{Name: "net/http.body", Fields: only("sawEOF", "closed")},
}

var headerLookups = map[string]KeyLookup{
	"Get":    {Canonical: textproto.CanonicalMIMEHeaderKey, First: true},
	"Values": {Canonical: textproto.CanonicalMIMEHeaderKey},
}

var requestOpening = []string{"Method", "URL", "Header"}

func requestFields(t *gobin.Type) []gobin.Field {
	fields := only(requestOpening...)(t)
	for _, f := range t.Fields() {
		if token.IsExported(f.Name) && !slices.Contains(requestOpening, f.Name) || f.Name == "ctx" {
			fields = append(fields, f)
		}
	}
	return fields
}

// displayURL is String, but for the user and the password, which are a secret.
func displayURL(c Cursor) string {
	whole := func(field string) string {
		text := c.Field(field).Text()
		c.Need(int64(len(text)) == c.Field(field).Len()) // or the ellipsis would be escaped
		return text
	}
	u := url.URL{
		Scheme: whole("Scheme"), Opaque: whole("Opaque"), Host: whole("Host"),
		Path: whole("Path"), RawPath: whole("RawPath"), Fragment: whole("Fragment"), RawFragment: whole("RawFragment"),
		RawQuery:   c.Field("RawQuery").Text(),
		ForceQuery: c.Field("ForceQuery").Int() != 0,
		OmitHost:   c.Has("OmitHost") && c.Field("OmitHost").Int() != 0,
	}
	if c.Field("User").IsNil() || u.Opaque != "" {
		return u.String()
	}
	u.User = url.User("")
	return strings.Replace(u.String(), "//@", "//"+c.Field("User").Target().Field("username").Text()+"@", 1)
}
