package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
)

// mayImport lists, for each part of the project, the others that it may use.
// A part includes its subfolders. Tests are free.
var mayImport = map[string][]string{
	"probes":                     {},
	"server":                     {"probes", "store", "internal/gather", "web", "internal/client", "internal/mcpserver", "internal/catalog", "internal/series", "internal/diagnosis", "internal/grouping", "internal/search", "internal/duration", "internal/expr", "internal/near", "internal/render", "internal/source", "internal/wire"},
	"agent":                      {"probes", "bpf", "internal"},
	"bpf":                        {"internal/vm"},
	"store":                      {"probes"},
	"web":                        {},
	"internal/term":              {},
	"internal/arch":              {"internal/term", "internal/vm"},
	"internal/goname":            {},
	"internal/gobin":             {"internal/goname", "internal/arch", "internal/term"},
	"internal/locate":            {"internal/goname", "probes", "internal/arch", "internal/gobin", "internal/source", "internal/term", "internal/vm"},
	"internal/catalog":           {"internal/goname", "probes", "internal/near"},
	"internal/index":             {"probes", "internal/gobin", "internal/catalog", "internal/source"},
	"internal/loaded":            {},
	"internal/near":              {},
	"internal/testutil/natstest": {},
	"internal/testutil/oidctest": {},
	"internal/testutil/planted":  {},
	"internal/testutil/simagent": {"probes", "internal/catalog", "internal/wire"},
	"internal/expr":              {"probes", "internal/duration"},
	"internal/duration":          {},
	"internal/redact":            {"internal/goname", "probes", "internal/gobin"},
	"internal/plan":              {"probes", "internal/arch", "internal/errflow", "internal/locate", "internal/term", "internal/capture", "internal/emulate", "internal/goruntime", "internal/gobin", "internal/catalog", "internal/expr", "internal/near", "internal/redact", "internal/source", "internal/vm"},
	"internal/source":            {"internal/catalog"},
	"internal/vm":                {},
	"internal/goruntime":         {"internal/goname", "internal/arch", "internal/gobin", "internal/term"},
	"internal/emulate":           {"internal/gobin", "internal/goruntime"},
	"internal/display":           {"internal/expr", "internal/gobin", "internal/goruntime"},
	"internal/capture":           {"probes", "internal/gobin", "internal/goruntime", "internal/redact", "internal/vm"},
	"internal/record":            {"probes", "internal/capture", "internal/emulate", "internal/goruntime", "internal/gobin", "internal/redact", "internal/vm"},
	"internal/gather":            {"probes"},
	"internal/look":              {"probes", "internal/gather", "internal/gobin", "internal/goruntime", "internal/arch", "internal/locate", "internal/plan", "internal/record", "internal/redact", "internal/source", "internal/vm"},
	"internal/wire":              {"probes", "internal/catalog"},
	"internal/client":            {"probes", "internal/wire", "internal/catalog"},
	"internal/valuepath":         {"probes", "internal/render"},
	"internal/mcpserver":         {"probes", "internal/catalog", "internal/client", "internal/duration", "internal/render", "internal/valuepath"},
	"internal/dapserver":         {"probes", "internal/catalog", "internal/client", "internal/render", "internal/valuepath", "internal/wire"},
	"internal/demo":              {},
	"internal/testutil/fixture":  {},
	"internal/testutil/otlptest": {},
	"internal/testutil/oneline":  {"probes"},
	"internal/testutil/rootless": {"probes", "internal"},
	"internal/probefile":         {"probes", "internal/near"},
	"internal/render":            {"probes"},
	"internal/grouping":          {"probes"},
	"internal/errflow":           {"internal/arch", "internal/gobin", "internal/locate", "internal/term"},
	"internal/diagnosis":         {"probes"},
	"internal/search":            {"probes"},
	"internal/series":            {"probes"},
	"cmd":                        {"probes", "server", "agent", "bpf", "store", "internal"},
}

func TestImportsStayWithinTheirBounds(t *testing.T) {
	t.Parallel()
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = rig.Root()
	output, err := list.Output()
	rig.Must(t, err)
	const module = "github.com/borescope/borescope/"
	within := func(path string) func(string) bool {
		return func(part string) bool { return strings.HasPrefix(path+"/", module+part+"/") }
	}
	for line := range strings.Lines(string(output)) {
		imports := strings.Fields(line)
		pkg := imports[0]
		allowed := []string{}
		for part, others := range mayImport {
			if within(pkg)(part) {
				allowed = append([]string{part}, others...)
			}
		}
		if within(pkg)("e2e") {
			continue
		} else if len(allowed) == 0 {
			t.Errorf("%s belongs to no part that has a rule", pkg)
			continue
		}
		for _, path := range imports[1:] {
			if strings.HasPrefix(path, module) && !slices.ContainsFunc(allowed, within(path)) {
				t.Errorf("%s imports %s", pkg, path)
			}
		}
	}
}
