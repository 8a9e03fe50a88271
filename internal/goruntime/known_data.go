package goruntime

import (
	"encoding/hex"
	"fmt"
	"io/fs"
	"reflect"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

var dataTypes = []*Known{
	{Matches: isUUID, Free: true, Contents: nothing, Display: displayUUID, Stringer: true, HexGroups: []int64{4, 2, 2, 2, 6}},
	{Name: "go.opentelemetry.io/otel/trace.TraceID", Contents: nothing, Display: displayHex, HexGroups: []int64{16}},
	{Name: "go.opentelemetry.io/otel/trace.SpanID", Contents: nothing, Display: displayHex, HexGroups: []int64{8}},

	{Matches: isNullable, Display: displayNullable},
	{Name: "database/sql.DB", Fields: only("numOpen", "maxOpen", "waitCount", "closed")},
	{Name: "database/sql.Tx", Fields: only("done")},

	{Name: "encoding/json.RawMessage", Lends: 1, Transparent: true},
	{Name: "encoding/json/jsontext.Value", Lends: 1, Transparent: true},

	{Name: "io/fs.FileMode", Display: func(c Cursor) string { return fs.FileMode(c.Int()).String() }},
}

const uuidBytes = 16

// isUUID matches those of google, gofrs, satori and the standard library, which all print alike.
func isUUID(t *gobin.Type) bool {
	return t.Name == "uuid.UUID" && t.Kind == reflect.Array && t.Size == uuidBytes
}

func displayUUID(c Cursor) string {
	var b [uuidBytes]byte
	copy(b[:], readBytes(c, uuidBytes))
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func displayHex(c Cursor) string { return hex.EncodeToString(readBytes(c, uuidBytes)) }

// readBytes reads a slice or an array of at most limit.
func readBytes(c Cursor, limit int64) []byte {
	var data []byte
	for _, b := range c.Elements(limit) {
		data = append(data, byte(b.Int()))
	}
	return data
}

// isNullable matches sql.NullString and its like, and the types that other packages model on them.
func isNullable(t *gobin.Type) bool {
	if t.Kind != reflect.Struct || !strings.HasPrefix(shortName(t), "Null") {
		return false
	}
	fields := t.Fields()
	return len(fields) == 2 && fields[1].Name == "Valid" && fields[1].Type.Kind == reflect.Bool
}

func displayNullable(c Cursor) string {
	if c.Field("Valid").Int() == 0 {
		return "NULL"
	}
	return c.Field(c.Type().Fields()[0].Name).Brief()
}
