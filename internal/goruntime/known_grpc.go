package goruntime

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/borescope/borescope/internal/gobin"
)

const (
	grpcStatus   = "google.golang.org/grpc/internal/status."
	grpcMetadata = "google.golang.org/grpc/metadata."
)

// The types that status.Code and metadata.ValueFromIncomingContext use.
const (
	StatusError = "*" + grpcStatus + "Error"
	StatusCode  = StatusPackage + ".Code"
	Metadata    = grpcMetadata + "MD"
	IncomingKey = grpcMetadata + "mdIncomingKey"
)

// StatusUnknown is the code of an error that has no status.
const StatusUnknown = 2

// StatusPackage declares StatusCodes, which the protocol numbers in this order.
const StatusPackage = "google.golang.org/grpc/codes"

// StatusCodes serve where a build names no constants.
var StatusCodes = []string{
	"OK", "Canceled", "Unknown", "InvalidArgument", "DeadlineExceeded", "NotFound", "AlreadyExists", "PermissionDenied",
	"ResourceExhausted", "FailedPrecondition", "Aborted", "OutOfRange", "Unimplemented", "Internal", "Unavailable",
	"DataLoss", "Unauthenticated",
}

// StatusCodePath leads from a StatusError to its code, through pointers.
var StatusCodePath = []string{"s", "s", "Code"}

// StatusUnwraps reports whether a build's status.Code looks among the errors that an error wraps.
func StatusUnwraps(bin *gobin.Binary) (unwraps, known bool) {
	for _, module := range bin.Info.Deps {
		if module.Path == "google.golang.org/grpc" {
			version := cmp.Or(module.Replace, module).Version
			return semver.Compare(version, "v1.55.0") >= 0, semver.IsValid(version)
		}
	}
	return false, false
}

var grpcTypes = []*Known{
	anError(StatusError, Error{Text: statusErrorText, IsOnlyOwnType: true}),
	{
		Name: grpcStatus + "Error", Layout: []string{"s"}, Free: true,
		Contents: func(c Cursor) Contents { return statusContents(c.Field("s").Target()) },
	},
	{
		Name: grpcStatus + "Status", Layout: []string{"s"}, Free: true,
		Copy:     func(c Copier) { c.Field("s").Follow(Copier.Show) },
		Display:  statusText,
		Contents: statusContents,
	},

	{Name: Metadata, Lends: 1, Lookups: map[string]KeyLookup{"Get": {Canonical: strings.ToLower}}},
	{Name: grpcMetadata + "rawMD", Layout: []string{"md", "added"}, Lends: 2, Contents: outgoingMetadata},
	{Name: "google.golang.org/grpc.ClientConn", Fields: only("target", "authority")},
}

// grpcCodes are as codes.Code prints them. gRPC's specification fixes their numbers.
var grpcCodes = strings.Fields(`OK Canceled Unknown InvalidArgument DeadlineExceeded NotFound AlreadyExists
	PermissionDenied ResourceExhausted FailedPrecondition Aborted OutOfRange Unimplemented Internal Unavailable
	DataLoss Unauthenticated`)

func codeName(c Cursor) string {
	code := uint32(c.Int())
	if code < uint32(len(grpcCodes)) {
		return grpcCodes[code]
	}
	return fmt.Sprintf("Code(%d)", code)
}

func statusErrorText(c Cursor) string { return statusText(c.Field("s").Target()) }

func statusText(c Cursor) string {
	message := c.Field("s").Target()
	return fmt.Sprintf("rpc error: code = %s desc = %s", codeName(message.Field("Code")), message.Field("Message").Text())
}

func statusContents(c Cursor) Contents {
	message := c.Field("s").Target()
	return Contents{Parts: []Part{
		{Name: "Code", Value: message.Field("Code"), Display: codeName(message.Field("Code"))},
		{Name: "Message", Value: message.Field("Message")},
		{Name: "Details", Value: message.Field("Details")},
	}}
}

// outgoingMetadata does as metadata.FromOutgoingContext. To a map, each call of
// AppendToOutgoingContext has added a slice in which keys and values alternate.
func outgoingMetadata(c Cursor) Contents {
	var parts []Part
	index := map[string]int{}
	add := func(key Cursor, values ...Cursor) {
		name := strings.ToLower(key.Text())
		if _, seen := index[name]; !seen {
			index[name] = len(parts)
			parts = append(parts, Part{Key: key, List: []Cursor{}})
		}
		parts[index[name]].List = append(parts[index[name]].List, values...)
	}
	entries := c.Field("md").Entries()
	c.Need(int64(len(entries)) == c.Field("md").Len())
	for _, entry := range entries {
		add(entry.Key, entry.Value.Elements(c.Items())...)
	}
	for _, added := range c.Field("added").Elements(c.Items()) {
		for pairs := added.Elements(c.Items()); len(pairs) >= 2; pairs = pairs[2:] {
			add(pairs[0], pairs[1])
		}
	}
	return Contents{Kind: reflect.Map, Parts: parts, Len: int64(len(parts))}
}
