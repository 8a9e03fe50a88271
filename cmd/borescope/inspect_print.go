package main

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/borescope/borescope/probes"
)

// table aligns cells, which come from a binary and so are escaped.
type table struct{ *tabwriter.Writer }

func printTable(w io.Writer, r report) error {
	t := &table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	r.print(t)
	return t.Flush()
}

func (t *table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	_, _ = fmt.Fprintln(t, strings.TrimRight(strings.Join(cells, "\t"), "\t")) // Flush reports the error
}

func (r buildReport) print(t *table) {
	compiler, debugInfo := r.GoVersion+" "+r.Arch, "yes"
	if r.Untested {
		compiler += ", newer than any that borescope was tested with"
	}
	if !r.DebugInfo {
		debugInfo = "no: lines and stacks are known, most variables are not; see --debug-file"
	}
	verdicts := map[probes.Code]int{}
	for _, f := range r.Functions {
		verdicts[f.Code]++
	}
	t.row("build", r.Build)
	t.row("compiler", compiler)
	t.row("module", cmp.Or(strings.TrimSpace(r.Module.Path+" "+r.Module.Version), "not recorded"))
	t.row("debug info", debugInfo)
	t.row("functions",
		fmt.Sprintf("%d probeable, %d inlined, %d unsafe_abi", verdicts[""], verdicts[probes.Inlined], verdicts[probes.UnsafeABI]))
	t.row()
	for _, f := range r.Functions {
		if f.Own && !f.Wrapper {
			t.row(cmp.Or(string(f.Code), "probeable"), path.Base(f.File)+":"+strconv.Itoa(f.Line), f.Name)
		}
	}
}

func (r placeReport) print(t *table) {
	t.row(fmt.Sprintf("%s can be probed at %s:%d", r.Function, r.File, r.Line))
	for _, w := range r.Warnings {
		t.row(fmt.Sprintf("warning: %s (%s)", w.Reason, w.Code))
	}
	for _, v := range r.Variables {
		missing := ""
		if v.Unavailable != nil {
			missing = fmt.Sprintf("%s: %s", v.Unavailable.Code, v.Unavailable.Reason)
		}
		if v.Initial {
			missing += fmt.Sprintf("; initial(%s) can be read", v.Name)
		}
		t.row("  "+v.Name, v.Type, missing)
	}
}

func (r fileReport) print(t *table) {
	t.row(fmt.Sprintf("%s has %d lines that can be probed; a variable in brackets cannot be read there", r.File, len(r.Lines)))
	if r.noSource != nil {
		t.row("warning: " + r.noSource.Error())
	}
	function := ""
	for _, line := range r.Lines {
		if line.Function != function {
			function = line.Function
			t.row(function)
		}
		var names []string
		for _, v := range line.Variables {
			if v.Unavailable != nil {
				v.Name = "[" + v.Name + "]"
			}
			names = append(names, v.Name)
		}
		t.row("  "+strconv.Itoa(line.Line), strings.Join(names, " "))
	}
}
