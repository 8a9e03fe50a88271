package source

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/mod/modfile"
)

const gitTimeout = 20 * time.Second

// A revision comes from a binary, so only a full hash may reach git.
var fullHash = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

func gitCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...) //nolint:gosec // fixed subcommands, and a checked hash
	cmd.Dir = dir
	// A partial clone would otherwise go to the network for what it lacks.
	cmd.Env = append(os.Environ(), "GIT_NO_LAZY_FETCH=1", "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1")
	return cmd
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	out, err := gitCommand(ctx, dir, args...).Output()
	return string(out), err
}

// filesAt lists the files under dir at a revision: none if git, the
// repository or the revision is missing.
func filesAt(ctx context.Context, dir, revision string) map[string]bool {
	if !fullHash.MatchString(revision) {
		return nil
	}
	out, err := git(ctx, dir, "ls-tree", "-r", "-z", "--name-only", revision)
	if err != nil {
		return nil
	}
	files := map[string]bool{}
	for name := range strings.SplitSeq(strings.TrimSuffix(out, "\x00"), "\x00") {
		files[name] = true
	}
	return files
}

func isHead(ctx context.Context, dir, revision string) bool {
	head, err := git(ctx, dir, "rev-parse", "HEAD")
	return err == nil && strings.TrimSpace(head) == revision
}

// readAt reads a file at a revision. What git cannot show does not exist.
func readAt(ctx context.Context, dir, revision, rel string) ([]byte, error) {
	if !fullHash.MatchString(revision) || strings.ContainsAny(rel, "\r\n") {
		return nil, fs.ErrNotExist
	}
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	cmd := gitCommand(ctx, dir, "cat-file", "--batch")
	cmd.Stdin = strings.NewReader(revision + ":./" + rel + "\n")
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	defer func() {
		cancel()
		_ = cmd.Wait() // its output says whether it found the file
	}()
	if err != nil {
		return nil, fs.ErrNotExist
	}
	out := bufio.NewReader(pipe)
	var hash string
	var size int
	if _, err := fmt.Fscanf(out, "%s blob %d\n", &hash, &size); err != nil {
		return nil, fs.ErrNotExist
	}
	if size > maxShown {
		return nil, errTooLarge
	}
	text := make([]byte, size)
	_, err = io.ReadFull(out, text)
	return text, err
}

// committed proves a file by the revision of a build that had no changes on top of it.
func (l *Lookup) committed(ctx context.Context, file string) (File, error) {
	vcs := l.build.VCS
	rel, located := l.build.relative(file)
	switch {
	case vcs.Revision == "":
		return File{}, errors.New("the build records no revision")
	case vcs.Modified:
		return File{}, errors.New("the build had uncommitted changes")
	case !located:
		return File{}, errors.New("the build does not say where in its repository the file was")
	}
	short := vcs.Revision[:min(len(vcs.Revision), 12)]
	s := l.survey()
	if s.repository == nil {
		s.repository = new(l.repository(ctx))
	}
	if *s.repository == "" {
		return File{}, fmt.Errorf("no checkout at hand has the build's revision, %s", short)
	}
	text, err := readAt(ctx, *s.repository, vcs.Revision, rel)
	if errors.Is(err, fs.ErrNotExist) {
		return File{}, fmt.Errorf("it is not in the build's revision, %s", short)
	}
	return File{Text: text, Origin: "git, " + short}, err
}

// repository returns the main module's folder in a checkout that has the build's revision, or nothing.
func (l *Lookup) repository(ctx context.Context) string {
	if root, _ := l.build.root(); inNestedWorktree(root) {
		return ""
	}
	for _, dir := range l.moduleFolders() {
		text, err := readAt(ctx, dir, l.build.VCS.Revision, "go.mod")
		if err == nil && modfile.ModulePath(text) == l.build.Module.Path && !inNestedWorktree(dir) {
			return dir
		}
	}
	return ""
}

// inNestedWorktree reports whether a folder is in a worktree or a submodule
// inside another checkout. Up to Go 1.26 the go command takes only a folder
// named .git for a repository, and so stamps such a build with the outer one's revision.
func inNestedWorktree(dir string) bool {
	linked := false
	for above := range upFrom(dir) {
		info, err := os.Stat(filepath.Join(above, ".git"))
		if err == nil && info.IsDir() {
			return linked
		}
		linked = linked || err == nil
	}
	return false
}
