package locate

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

const workloadPackages = "go/parser,go/scanner,go/printer,compress/flate,encoding/xml,regexp/syntax,text/template/parse,text/tabwriter"

// The compiler's own coverage counters say how often each statement ran. Uprobes on our sites must agree.
func TestOneRunOfALineIsOneHit(t *testing.T) {
	runs := statementRuns(t)
	for _, c := range []struct {
		name   string
		opts   []fixture.Option
		source source.Files
	}{{"source", nil, asBuilt}, {"DWARF", nil, nil}, {"stripped", []fixture.Option{fixture.Stripped()}, asBuilt}} {
		t.Run(c.name, func(t *testing.T) {
			path := copyOf(t, fixture.Build(t, workloadDir, c.opts...))
			b := open(t, path)
			l := New(b, c.source)
			sites := map[sourceLine][]*Site{}
			for _, line := range slices.SortedFunc(maps.Keys(runs), sourceLine.compare) {
				if found, _ := l.Line(line.file, line.line, AllCopies); len(found) > 0 && !slices.ContainsFunc(found, isGuarded) {
					sites[line] = found
				}
			}
			ran, wrong := 0, 0
			for line, hits := range countHits(t, b, path, sites) {
				if hits > 0 || runs[line] > 0 {
					ran++
				}
				if hits != runs[line] {
					wrong++
					t.Logf("%s:%d ran %d times and had %d hits at %d sites", line.file, line.line, runs[line], hits, len(sites[line]))
				}
			}
			t.Logf("%d of %d lines that ran have a wrong count; %d of %d statements have sites", wrong, ran, len(sites), len(runs))
			if ran < 2000 || wrong > 0 {
				t.Fail()
			}
		})
	}
}

type sourceLine struct {
	file string
	line int
}

func (l sourceLine) compare(other sourceLine) int {
	return cmp.Or(cmp.Compare(l.file, other.file), cmp.Compare(l.line, other.line))
}

// isGuarded reports whether a site's hits have to be sifted, which a bare counter cannot do.
func isGuarded(s *Site) bool {
	r, err := s.Read(nil)
	return err != nil || r.Guard != r.Pool.Const(1)
}

// steady runs a program so that its sync.Pools lose nothing, and so give the same on each run.
func steady(path string) *exec.Cmd {
	cmd := exec.Command(path)
	cmd.Env = append(os.Environ(), "GOMAXPROCS=1", "GOGC=off")
	return cmd
}

// statementRuns returns how often each line that holds the start of just one statement runs.
func statementRuns(t *testing.T) map[sourceLine]uint64 {
	dir := t.TempDir()
	path := fixture.Build(t, workloadDir, fixture.Flags("-cover", "-covermode=count", "-coverpkg=.,"+workloadPackages))
	cmd := steady(path)
	cmd.Env = append(cmd.Env, "GOCOVERDIR="+dir)
	run(t, cmd)
	run(t, exec.Command("go", "tool", "covdata", "textfmt", "-i", dir, "-o", filepath.Join(dir, "profile")))
	profile, err := os.ReadFile(filepath.Join(dir, "profile"))
	must(t, err)

	root := filepath.Dir(filepath.Dir(onlyFunc(t, open(t, fixture.Build(t, workloadDir)), "runtime.main").File))
	runs, statements := map[sourceLine]uint64{}, map[string]map[int]int{}
	for entry := range strings.Lines(string(profile)) {
		name, span, _ := strings.Cut(entry, ":")
		var line, col, endLine, endCol, n int
		var count uint64
		if _, err := fmt.Sscanf(span, "%d.%d,%d.%d %d %d", &line, &col, &endLine, &endCol, &n, &count); err != nil ||
			strings.HasPrefix(name, "example") {
			continue
		}
		file := filepath.Join(root, name)
		if statements[file] == nil {
			statements[file] = loneStatements(t, file)
		}
		for l := line; l <= endLine; l++ {
			if c, ok := statements[file][l]; ok && (l > line || c >= col) && (l < endLine || c < endCol) {
				runs[sourceLine{file, l}] = count
			}
		}
	}
	return runs
}

// loneStatements returns the column of each statement that has its first line to itself.
func loneStatements(t *testing.T, path string) map[int]int {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
	must(t, err)
	columns, shared := map[int]int{}, []int{}
	ast.Inspect(file, func(n ast.Node) bool {
		var list []ast.Stmt
		switch n := n.(type) {
		case *ast.BlockStmt:
			list = n.List
		case *ast.CaseClause:
			list = n.Body
		case *ast.FuncDecl:
			shared = append(shared, files.Position(n.Pos()).Line)
		case *ast.ForStmt:
			if n.Init == nil { // its header may run for each turn
				shared = append(shared, files.Position(n.Pos()).Line)
			}
		}
		for _, s := range list {
			at := files.Position(s.Pos())
			if _, isCase := s.(*ast.CaseClause); isCase || columns[at.Line] != 0 {
				shared = append(shared, at.Line)
			}
			columns[at.Line] = at.Column
		}
		return true
	})
	for _, line := range shared {
		delete(columns, line)
	}
	return columns
}

// countHits runs a program that nobody else runs, with a counting uprobe on each site.
func countHits(t *testing.T, b *gobin.Binary, path string, sites map[sourceLine][]*Site) map[sourceLine]uint64 {
	var opts link.UprobeMultiOptions
	cookies := map[uint64]uint32{}
	for _, list := range sites {
		for _, site := range list {
			if _, ok := cookies[site.PC]; !ok {
				offset, err := b.FileOffset(site.PC)
				must(t, err)
				cookies[site.PC] = uint32(len(cookies))
				opts.Addresses, opts.Cookies = append(opts.Addresses, offset), append(opts.Cookies, uint64(cookies[site.PC]))
			}
		}
	}
	counts, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.Array, KeySize: 4, ValueSize: 8, MaxEntries: uint32(len(cookies))})
	if err != nil && os.Geteuid() != 0 && os.Getenv("CI") == "" {
		t.Skip("uprobes need root:", err)
	}
	must(t, err)
	defer counts.Close()
	counter, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type: ebpf.Kprobe, AttachType: ebpf.AttachTraceUprobeMulti, License: "Dual MIT/GPL",
		Instructions: asm.Instructions{
			asm.FnGetAttachCookie.Call(),
			asm.StoreMem(asm.RFP, -4, asm.R0, asm.Word),
			asm.LoadMapPtr(asm.R1, counts.FD()),
			asm.Mov.Reg(asm.R2, asm.RFP),
			asm.Add.Imm(asm.R2, -4),
			asm.FnMapLookupElem.Call(),
			asm.JEq.Imm(asm.R0, 0, "out"),
			asm.Mov.Imm(asm.R1, 1),
			asm.StoreXAdd(asm.R0, asm.R1, asm.DWord),
			asm.Mov.Imm(asm.R0, 0).WithSymbol("out"),
			asm.Return(),
		},
	})
	must(t, err)
	defer counter.Close()
	exe, err := link.OpenExecutable(path)
	must(t, err)
	attached, err := exe.UprobeMulti(nil, counter, &opts)
	must(t, err)
	defer attached.Close()
	run(t, steady(path))

	hits := map[sourceLine]uint64{}
	for line, list := range sites {
		for _, site := range list {
			var n uint64
			must(t, counts.Lookup(cookies[site.PC], &n))
			hits[line] += n
		}
	}
	return hits
}
