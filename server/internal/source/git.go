package source

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const gitTimeout = 20 * time.Second

// A revision comes from a binary, so only a full hash may reach git.
var fullHash = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

func git(ctx context.Context, dir string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", args...) //nolint:gosec // fixed subcommands, and a checked hash
	cmd.Dir = dir
	// A partial clone would otherwise go to the network for what it lacks.
	cmd.Env = append(os.Environ(), "GIT_NO_LAZY_FETCH=1", "GIT_TERMINAL_PROMPT=0")
	out, err := cmd.Output()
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

// readAt reads a file that filesAt listed.
func readAt(ctx context.Context, dir, revision, rel string) (string, error) {
	object := revision + ":./" + rel
	out, err := git(ctx, dir, "cat-file", "-s", object)
	if size, _ := strconv.Atoi(strings.TrimSpace(out)); size > maxFile {
		return "", errTooLarge
	}
	if err == nil {
		out, err = git(ctx, dir, "cat-file", "blob", object)
	}
	if err != nil {
		return "", fmt.Errorf("%w: git cannot read %s in %s: %w", ErrNotFound, object, dir, err)
	}
	return out, nil
}
