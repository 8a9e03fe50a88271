package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"testing"

	"github.com/borescope/borescope/internal/testutil/fixture"
)

func TestInspectGivesVerdictsAndVariables(t *testing.T) {
	const shapes = "../../internal/gobin/testdata/shapes"
	whole, stripped := fixture.Build(t, shapes), fixture.Build(t, shapes, fixture.Stripped())
	at := func(marker string) string { return fmt.Sprint("main.go:", fixture.Line(t, shapes+"/main.go", marker)) }
	for _, c := range []struct {
		args           []string
		status         int
		stdout, stderr string
	}{
		{[]string{whole}, 0, `(?s)debug info +yes.*inlined +main.go:\d+ +main.clamp`, ""},
		{[]string{whole, "Cart.Add"}, 0, `(?s)main.\(\*Cart\).Add can be probed.*qty +int\n.*err +error`, ""},
		{[]string{whole, at("second clamp")}, 0, `(?s)main.clamps can be probed.* x +int`, ""},
		{[]string{whole, "main.go"}, 0, `main.shadows\n +\d+ +v\n`, ""},
		{[]string{whole, "both"}, 0, "partly_inlined", ""},
		{[]string{whole, "clamp"}, 1, "", "try " + at("first clamp")},
		{[]string{whole, "clamp", "--allow", "inlined"}, 0, "can be probed", ""},
		{[]string{whole, "clamp", "--json"}, 1, `(?s)"probeable": false.*"code": "inlined"`, "inlined"},
		{[]string{whole, "runtime.memmove"}, 1, "", "unsafe_abi"},
		{[]string{whole, at("no code here")}, 1, "", "no_code_on_line"},
		{[]string{whole, "Cart.Add", "--when", "qyt > 1"}, 1, "", "qty"},
		{[]string{stripped, "main.padded", "--json"}, 0, `(?s)no_debug_info.*untyped`, ""},
		{[]string{stripped, "main.padded", "--debug-file", whole}, 0, `p +main.Padded`, ""},
		{[]string{"/bin/sh"}, 1, "", "not a Go executable"},
		{[]string{whole, "main.go:0"}, 2, "", "count from 1"},
	} {
		var stdout bytes.Buffer
		cmd := inspectCommand()
		cmd.SetOut(&stdout)
		status, stderr := executeSample(t, cmd, append([]string{"inspect"}, c.args...)...)
		if status != c.status || !regexp.MustCompile(c.stdout).Match(stdout.Bytes()) || !regexp.MustCompile(c.stderr).MatchString(stderr) ||
			c.args[len(c.args)-1] == "--json" && !json.Valid(stdout.Bytes()) {
			t.Errorf("%v: status %d\n%s\n%s", c.args[1:], status, &stdout, stderr)
		}
	}
}
