package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/rig"
)

var (
	markdownLink    = regexp.MustCompile(`\]\(([^):\s]+)\)`) // with no scheme
	markdownCode    = regexp.MustCompile("`[^`\n]+`")        // such as f[T](x)
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation     = regexp.MustCompile(`[^\w -]`)
)

func hasHeading(page []byte, anchor string) bool {
	for _, heading := range markdownHeading.FindAllStringSubmatch(string(page), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		if strings.ReplaceAll(words, " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob(filepath.Join(rig.Root(), "docs", "*.md"))
	rig.Must(t, err)
	for _, page := range append(pages, filepath.Join(rig.Root(), "README.md"), filepath.Join(rig.Root(), "CHANGELOG.md")) {
		text, err := os.ReadFile(page)
		rig.Must(t, err)
		for _, link := range markdownLink.FindAllStringSubmatch(markdownCode.ReplaceAllString(string(text), "code"), -1) {
			path, anchor, _ := strings.Cut(link[1], "#")
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			_, err := os.Stat(target)
			linked, _ := os.ReadFile(target) // it may be a folder
			if err != nil || anchor != "" && !hasHeading(linked, anchor) {
				t.Errorf("%s links to %s, which is not there", filepath.Base(page), link[1])
			}
		}
	}
}
