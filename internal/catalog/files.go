package catalog

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/near"
	"github.com/borescope/borescope/probes"
)

// sameBase returns the files with a base name, in any letter case.
func (c *Catalog) sameBase(file string) []string {
	c.filesOnce.Do(func() {
		c.byBase = map[string][]string{}
		for _, f := range c.Files {
			base := strings.ToLower(path.Base(slashed(f)))
			c.byBase[base] = append(c.byBase[base], f)
		}
	})
	return c.byBase[strings.ToLower(path.Base(slashed(file)))]
}

func slashed(file string) string { return strings.ReplaceAll(file, `\`, "/") }

// elements splits a path, last element first.
func elements(file string) []string {
	parts := strings.Split(path.Clean(slashed(file)), "/")
	slices.Reverse(parts)
	return parts
}

// likeness scores how two paths end alike: by elements, and then by whether their versions and letter case agree too.
func likeness(a, b []string) int {
	n, exact := 0, 1
	for ; n < min(len(a), len(b)); n++ {
		x, versionX, _ := strings.Cut(a[n], "@")
		y, versionY, _ := strings.Cut(b[n], "@")
		if !strings.EqualFold(x, y) {
			break
		}
		if x != y || versionX != versionY {
			exact = 0
		}
	}
	return 2*n + exact
}

// ShortFile returns the shortest end of a file's path that names no other file of the build.
func (c *Catalog) ShortFile(file string) string {
	parts, need := elements(file), 1
	for _, other := range c.sameBase(file) {
		if other != file {
			need = max(need, likeness(parts, elements(other))/2+1)
		}
	}
	if need >= len(parts) {
		return file
	}
	parts = parts[:need]
	slices.Reverse(parts)
	return strings.Join(parts, "/")
}

// ResolveFile finds the one file of the build that ends most like a path,
// which may be a part of one, or come from another machine.
func (c *Catalog) ResolveFile(typed string) (string, *probes.Refusal) {
	if _, ok := slices.BinarySearch(c.Files, typed); ok {
		return typed, nil
	}
	typed = trim(typed)
	parts := elements(typed)
	var best []string
	score := 0
	for _, file := range c.sameBase(typed) {
		if s := likeness(parts, elements(file)); s > score {
			best, score = []string{file}, s
		} else if s == score {
			best = append(best, file)
		}
	}
	switch len(best) {
	case 0:
		near := c.nearFiles(strings.ToLower(parts[0]))
		return "", refuse(probes.NotFound, "file", near, "the build has no code from a file named %s%s%s",
			parts[0], c.unreadNote(), didYouMean(near, ""))
	case 1:
		return best[0], nil
	}
	short := c.shortFiles(best, 2*maxSuggestions, func(string) int { return 0 })
	return "", refuse(probes.Ambiguous, "file", short, "%s fits %d files, such as %s and %s; give more of the path",
		typed, len(best), short[0], short[1])
}

func (c *Catalog) nearFiles(base string) []string {
	base = strings.TrimSuffix(base, ".go")
	slack := slackFor(base)
	cost := func(file string) int {
		return near.Distance(base, strings.TrimSuffix(strings.ToLower(path.Base(file)), ".go"), slack)
	}
	return c.shortFiles(slices.DeleteFunc(slices.Clone(c.Files), func(file string) bool { return cost(file) > slack }),
		maxSuggestions/2, cost)
}

// shortFiles returns the best few files for a suggestion: own code first, then by cost.
func (c *Catalog) shortFiles(files []string, limit int, cost func(string) int) (short []string) {
	rank := c.fileRanks(nil)
	slices.SortStableFunc(files, func(a, b string) int { return cmp.Or(rank[b]-rank[a], cost(a)-cost(b)) })
	for _, file := range files[:min(len(files), limit)] {
		short = append(short, c.ShortFile(file))
	}
	return short
}
