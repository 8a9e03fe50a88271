//go:build linux

package source_test

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/index"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

// A project is a module whose package main imports near, which imports far.
type project struct {
	t        *testing.T
	dir, exe string
	built    map[string]string // the text that was compiled, by base name
}

func newProject(t *testing.T) *project {
	t.Parallel()
	p := &project{t: t, dir: filepath.Join(t.TempDir(), "app"), exe: filepath.Join(t.TempDir(), "app"), built: map[string]string{}}
	unique := "// " + rand.Text() + "\n" // so that the go command's cache has nothing of an earlier run
	for name, text := range map[string]string{
		"go.mod":       "module example.com/app\n\ngo 1.21\n",
		"main.go":      "package main\nimport \"example.com/app/near\"\nfunc main() {\n x := 1\n x = near.F(7)\n println(x)\n}\n" + unique,
		"near/near.go": "package near\nimport \"example.com/app/far\"\n//go:noinline\nfunc F(n int) int { return far.F(n) }\n" + unique,
		"far/far.go":   "package far\n//go:noinline\nfunc F(n int) int {\n x := 1\n x = n * 77\n return x\n}\n" + unique,
	} {
		file := filepath.Join(p.dir, name)
		fixture.Must(t, os.MkdirAll(filepath.Dir(file), 0o750))
		fixture.Must(t, os.WriteFile(file, []byte(text), 0o600))
		p.built[path.Base(name)] = text
	}
	time.Sleep(30 * time.Millisecond) // files' times are that coarse, and a build from the cache can be quicker
	return p
}

func (p *project) run(name string, args ...string) {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), name, args...)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), "GOFLAGS=-buildvcs=auto", "GOWORK=off")
	if output, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("%s %v: %v\n%s", name, args, err, output)
	}
}

func (p *project) build(args ...string) {
	p.t.Helper()
	p.run("go", slices.Concat([]string{"build", "-o", p.exe}, args)...)
}

func (p *project) commit() {
	p.run("git", "init", "-q")
	p.run("git", "add", "-A")
	p.run("git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false", "commit", "-qm", "x")
}

// edit keeps a file's lines, its size and its time of modification.
func (p *project) edit(name, from, to string) {
	p.t.Helper()
	file := filepath.Join(p.dir, name)
	info, err := os.Stat(file)
	fixture.Must(p.t, err)
	text, err := os.ReadFile(file)
	fixture.Must(p.t, err)
	if !strings.Contains(string(text), from) {
		p.t.Fatalf("%s has no %q", name, from)
	}
	fixture.Must(p.t, os.WriteFile(file, []byte(strings.Replace(string(text), from, to, 1)), 0o600))
	fixture.Must(p.t, os.Chtimes(file, info.ModTime(), info.ModTime()))
}

// copy moves the project to a fresh copy of itself.
func (p *project) copy() {
	to := filepath.Join(p.t.TempDir(), "copy")
	fixture.Must(p.t, os.CopyFS(to, os.DirFS(p.dir)))
	fixture.Must(p.t, os.RemoveAll(p.dir))
	p.dir = to
}

// proves checks which of the program's own files are given, and that each is as it was compiled.
func (p *project) proves(want string, dirs ...string) {
	t := p.t
	t.Helper()
	file, err := os.Open(p.exe)
	fixture.Must(t, err)
	defer file.Close()
	bin, err := gobin.Open(file, gobin.Options{})
	fixture.Must(t, err)
	defer bin.Close()
	cat, err := index.Build(bin)
	fixture.Must(t, err)
	exe, err := index.Executable(bin, file, p.exe)
	fixture.Must(t, err)
	finder, err := source.New(source.Installed(dirs))
	fixture.Must(t, err)
	build := source.BuildOf(cat)
	files := finder.Here(build, exe).Files(t.Context())
	var got []string
	for _, name := range cat.Files {
		if !build.Own(name) || path.Ext(name) != ".go" {
			continue
		}
		text, err := files.File(name)
		switch {
		case err != nil && !strings.Contains(err.Error(), "--source DIR"):
			t.Errorf("no advice in: %v", err)
		case err != nil:
			t.Log(err)
		case string(text) != p.built[path.Base(name)]:
			t.Errorf("%s is not as it was built:\n%s", name, text)
		default:
			got = append(got, strings.TrimSuffix(path.Base(name), ".go"))
		}
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		t.Errorf("proven: %v, want %s", got, want)
	}
}

const all = "far main near"

func TestAnEditWithTheSameLinesCostsOnlyWhatDependsOnIt(t *testing.T) {
	p := newProject(t)
	p.build()
	p.proves(all)
	p.edit("main.go", "F(7)", "F(8)")
	p.proves("far near")
	p.edit("far/far.go", "77", "78")
	p.proves("")
}

func TestAnEditThatLeavesTheCodeAsItWasIsNotUsed(t *testing.T) {
	p := newProject(t)
	p.build()
	p.edit("far/far.go", "x := 1", "x := 2")
	p.proves("main near")
	p.copy()
	p.proves("main near", p.dir)
	p.edit("main.go", "x := 1", "x := 2")
	p.proves("", p.dir)
}

func TestALaterBuildDoesNotVouchForAnEarlierOne(t *testing.T) {
	p := newProject(t)
	p.build()
	first := p.exe
	p.exe += "2"
	p.edit("far/far.go", "77", "78")
	p.build() // its package main is the first's
	p.exe += "copied"
	p.run("cp", first, p.exe)
	p.proves("main")
}

func TestACommittedBuildIsReadFromItsRevision(t *testing.T) {
	p := newProject(t)
	p.commit()
	p.build()
	p.edit("main.go", "F(7)", "F(8)")
	p.commit()
	p.edit("far/far.go", "77", "78")
	p.proves(all)
	p.copy()
	p.proves(all, p.dir)
}

func TestUncommittedChangesAreProvenByTheBuildID(t *testing.T) {
	p := newProject(t)
	p.commit()
	p.edit("far/far.go", "77", "78")
	p.built["far.go"] = strings.Replace(p.built["far.go"], "77", "78", 1)
	p.build("-ldflags=-X main.v=1", "-tags=a,b")
	p.proves(all)
	p.run("git", "checkout", "-q", "far")
	p.proves("")
}

func TestAFolderThatHasMovedIsGivenByHand(t *testing.T) {
	p := newProject(t)
	p.build()
	p.copy()
	p.proves("")
	p.proves(all, p.dir)
}

func TestATrimmedBuildIsFoundFromItsExecutable(t *testing.T) {
	p := newProject(t)
	p.build("-trimpath")
	p.proves("")
	p.proves(all, p.dir)
	// It does not record its linker's flags, so only its place ties it to the folder.
	p.build("-trimpath", "-ldflags=-X main.v=1")
	p.proves("main", p.dir)
	p.exe = filepath.Join(p.dir, "dist", "app")
	p.build("-trimpath", "-ldflags=-X main.v=1")
	p.proves(all)
}

func TestAProgramOfNamedFilesIsFound(t *testing.T) {
	p := newProject(t)
	p.build("main.go")
	p.proves(all)
	p.build("-trimpath", "main.go")
	p.proves(all, p.dir)
}

func TestALoneFileWithNoModuleIsFound(t *testing.T) {
	p := newProject(t)
	p.built["main.go"] = "package main\nfunc main() {}\n"
	fixture.Must(t, os.WriteFile(filepath.Join(p.dir, "main.go"), []byte(p.built["main.go"]), 0o600))
	fixture.Must(t, os.Remove(filepath.Join(p.dir, "go.mod")))
	p.build("main.go")
	p.proves("main")
}
