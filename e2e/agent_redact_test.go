package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
	"github.com/borescope/borescope/probes"
)

func TestHostsRedactionComesBeforeTheSpool(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-d41d8cd9"
	r := rig.New(t, "--redact", "Voucher", "--forbid", "go/parser")
	lab := r.Start("lab")
	probe := lab.Probe(rig.JSON{"function": "main.login"})
	for _, spec := range []rig.JSON{
		{"function": "main.login", "when": `a.Voucher == "x"`},
		{"function": "main.login", "watch": []string{"a.Password"}},
		{"function": "go/parser.ParseFile"},
	} {
		equal(t, "code", r.Refusal(lab.Spec(spec)).Code, probes.Redacted)
	}

	r.Server.Kill()
	lab.Ask("login %s", secret)
	batch := rig.Eventually(t, "the snapshot to be spooled", func() (all string) {
		for _, file := range spooled(r) {
			data, _ := os.ReadFile(file)
			all += string(data)
		}
		return all
	}, func(all string) bool { return strings.Contains(all, `"ada"`) })
	r.StartServer()
	equal(t, "values", rig.Text(t, probe.Snapshots(1)[0], "a.User", "a.Password", "a.Voucher"), "ada <redacted> <redacted>")
	equal(t, "the secret in the spool or the log", strings.Contains(batch+r.Agent.Stderr(), secret), false)
}
