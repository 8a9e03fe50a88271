package catalog

import (
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/near"
)

const pluginsUnread = "; this program can load plugins, and Go in a plugin or a shared library is not read"

// loadsPlugins goes by the linker, which keeps plugin.open only if something may call it.
func (c *Catalog) loadsPlugins() bool { return c.find("plugin.open") != nil }

// unreadNote is what to add when a place is not in the build, since it may be in the process all the same.
func (c *Catalog) unreadNote() string {
	if c.loadsPlugins() {
		return pluginsUnread
	}
	return ""
}

// meant returns the functions to suggest for one that the build does not have. Where it may be a plugin's, only a slip
// of the finger is worth a suggestion: a function that shares half its name is another function.
func (c *Catalog) meant(key string) []string {
	names := c.near(key)
	if c.loadsPlugins() {
		return slices.DeleteFunc(names, func(name string) bool { return !endsNearly(plain(name), key) })
	}
	return names
}

// endsNearly reports whether key is a slip away from an end of name that starts after a dot or a slash.
func endsNearly(name, key string) bool {
	name, key = strings.ToLower(name), strings.ToLower(key)
	slack := min(2, slackFor(lastPart(key)))
	for {
		if near.Distance(key, name, slack) <= slack {
			return true
		}
		cut := strings.IndexAny(name, "./")
		if cut < 0 {
			return false
		}
		name = name[cut+1:]
	}
}
