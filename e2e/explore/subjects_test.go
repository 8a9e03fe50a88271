package explore

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A subject is a package whose own tests are run. They are run with
// -test.short, and only those that stay on loopback.
type subject struct {
	name   string
	pkg    string // the name, if empty
	module string // with its version; empty for the standard library
	// run chooses tests, and skip leaves out those that judge time.
	run, skip string

	profile bool // the CPU profiler is on
	collect bool // the collector hardly stops, and overwrites what it frees
	race    bool
	quick   bool // part of the slice
}

var subjects = []subject{
	{name: "json", pkg: "encoding/json", profile: true, quick: true},
	{name: "sync", skip: "MutexFairness", collect: true, quick: true},
	{name: "exec", pkg: "os/exec", skip: "TestExtraFiles|TestWaitInterrupt|TestContextCancel", profile: true, quick: true},
	{name: "syscall", run: "^Test(CloneNEWUSERAndRemap|Exec|InvalidExec|Setpgid|Pgid|ZeroSysProcAttr|ForkExecNilArgv)$", profile: true, quick: true},
	{name: "reflect", collect: true, profile: true},
	{
		name: "http", pkg: "net/http", profile: true,
		run:  "^Test(Serve|Mux|FileServer|H12_|Handler|Trailers|Read(Request|Response|Cookies|SetCookies)|(Request|Response|Header)Write|Pattern|Routing|Hijack)",
		skip: "Timeout|Deadline|Idle|Shutdown|Graceful",
	},
	{name: "types", pkg: "go/types", run: "^Test(.*Info|Instan.*|Identical.*|Lookup.*|NewMethodSet.*|Term.*|Mono.*|BuiltinSignatures|Eval(Basic|Arith)|Hilbert|LongConstants)$"},
	// Every recovered panic visits every call probe, and PanicLoop has 100,000.
	{name: "cgo", pkg: "cmd/cgo/internal/test", skip: "PanicLoop", run: "^Test(Callback|ZeroArgCallback|Blocking|Cthread|Handle$|ThreadLock)", profile: true, quick: true},
	{name: "race", pkg: "sync", skip: "MutexFairness", race: true, profile: true},
	{name: "template", pkg: "text/template", collect: true},
	{name: "big", pkg: "math/big", run: "^Test(Float|Rat|Int|Exp|Gcd|Mul|Quo|Scan|Format)", profile: true},
	{name: "sql", pkg: "database/sql", skip: "Timeout|Deadline|Concurrency|IdleTime|Lifetime", profile: true},
	{name: "xml", pkg: "encoding/xml", skip: "CVE", collect: true},
	{name: "slog", pkg: "log/slog", profile: true},
	{name: "iter", collect: true, profile: true},
	{name: "goja", pkg: "github.com/dop251/goja", module: "github.com/dop251/goja@v0.0.0-20261118204651-8dfece3d1e1d", skip: "TC39|Interrupt|Profiler|Weak", profile: true},
	{name: "hcl", pkg: "github.com/hashicorp/hcl/v2/hclsyntax", module: "github.com/hashicorp/hcl/v2@v2.25.0", collect: true},
	{name: "protobuf", pkg: "google.golang.org/protobuf/encoding/protojson", module: "google.golang.org/protobuf@v1.36.12", profile: true},
}

// A program is a subject's test binary, and how it is run.
type program struct {
	path, dir string
	args, env []string
}

// build compiles the tests. Unlike `go test`, `go test -c` keeps DWARF.
func (s subject) build(t *testing.T) program {
	t.Helper()
	tmp, pkg := t.TempDir(), cmp.Or(s.pkg, s.name)
	goCommand := func(args ...string) string {
		var complaints strings.Builder
		cmd := exec.Command("go", args...)
		cmd.Dir, cmd.Stderr, cmd.Env = tmp, &complaints, append(os.Environ(), "GOWORK=off", "GOFLAGS=-mod=mod")
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, &complaints)
		}
		return strings.TrimSpace(string(out))
	}
	goCommand("mod", "init", "subject")
	if s.module != "" {
		goCommand("mod", "edit", "-require", s.module)
	}
	p := program{
		path: filepath.Join(tmp, s.name+".test"),
		args: []string{"-test.v", "-test.short", "-test.timeout=10m", "-test.run=" + cmp.Or(s.run, "^Test"), "-test.skip=" + s.skip},
		env:  append(os.Environ(), "TMPDIR="+tmp, "GOPROXY=off"),
	}
	flags := []string{"test", "-c", "-vet=off", "-o", p.path}
	if s.race {
		flags = append(flags, "-race")
	}
	goCommand(append(flags, pkg)...)
	p.dir = goCommand("list", "-f", "{{.Dir}}", pkg)
	if s.profile {
		p.args = append(p.args, "-test.cpuprofile="+filepath.Join(tmp, "cpu.pprof"))
	}
	if s.collect {
		p.env = append(p.env, "GOGC=10", "GODEBUG=clobberfree=1")
	}
	return p
}

// owns reports whether a source file is in the subject's package.
func (p program) owns(file string) bool { return filepath.Dir(file) == p.dir }
