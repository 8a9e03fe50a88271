package catalog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/goname"
	"github.com/borescope/borescope/internal/near"
	"github.com/borescope/borescope/probes"
)

// plain drops from a name what people leave out: (*Cart).Add becomes Cart.Add.
var plain = strings.NewReplacer("(", "", ")", "", "*", "", "%2e", ".", "%2E", ".").Replace

// match finds the one function that a typed name means.
func (c *Catalog) match(typed string) (*row, *probes.Refusal) {
	if r := c.find(typed); r != nil {
		return r, nil
	}
	name := cleanName(typed)
	if r := c.find(name); r != nil {
		return r, nil
	}
	key := plain(name)
	last := lastPart(key)
	var exact, folded []*row
	for i := range c.rows {
		r := &c.rows[i]
		if rest := c.rest(r); len(rest) < len(last) || !strings.EqualFold(rest[len(rest)-len(last):], last) || last == "" {
			continue
		}
		if c.shortForm(r, key, func(s string) string { return s }) {
			exact = append(exact, r)
		} else if c.shortForm(r, strings.ToLower(key), strings.ToLower) {
			folded = append(folded, r)
		}
	}
	found := exact
	if len(found) == 0 {
		found = folded
	}
	// Nobody means a wrapper, or the runtime's function of that name, when there is another.
	for _, unlikely := range []func(*row) bool{
		func(r *row) bool { return r.flags&wrapper != 0 },
		func(r *row) bool { return r.reason != 0 && c.foreign(r) == 1 },
	} {
		if others := slices.DeleteFunc(slices.Clone(found), unlikely); len(others) > 0 {
			found = others
		}
	}
	switch len(found) {
	case 0:
		near, dropped := c.meant(key), "; the linker drops functions that nothing calls"
		if c.loadsPlugins() {
			dropped = ""
		}
		return nil, refuse(probes.NotFound, "function", near, "the build has no function %s%s", name,
			c.unreadNote()+didYouMean(near, dropped))
	case 1:
		return found[0], nil
	}
	// The whole name without its punctuation, as in errors.joinError.Error, is no short form.
	if i := slices.IndexFunc(found, func(r *row) bool { return plain(c.name(r)) == key }); i >= 0 {
		return found[i], nil
	}
	slices.SortStableFunc(found, func(a, b *row) int { return c.foreign(a) - c.foreign(b) })
	var names []string
	for _, r := range found[:min(len(found), 2*maxSuggestions)] {
		names = append(names, c.name(r))
	}
	return nil, refuse(probes.Ambiguous, "function", names, "%s fits %d functions, such as %s and %s; give more of the name",
		name, len(found), names[0], names[1])
}

func didYouMean(near []string, otherwise string) string {
	if len(near) == 0 {
		return otherwise
	}
	return "; did you mean " + near[0] + "?"
}

// foreign is 0 for own code, and else 1.
func (c *Catalog) foreign(r *row) int {
	if c.Owns(c.texts[r.pkg]) {
		return 0
	}
	return 1
}

func lastPart(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

var majorVersion = regexp.MustCompile(`[./]v\d+$`)

// aliases returns the paths whose ends may stand for a package, given with its dot.
func (c *Catalog) aliases(pkg string) []string {
	paths := []string{goname.Unescape(strings.TrimSuffix(pkg, "."))}
	if pkg == "main." && c.MainPackage != "" {
		paths = append(paths, c.MainPackage)
	}
	// yaml.v3, chi/v5 and go-redis are imported as yaml, chi and redis.
	bare := majorVersion.ReplaceAllString(paths[len(paths)-1], "")
	return append(paths, bare, strings.TrimSuffix(strings.Replace(bare, "/go-", "/", 1), ".go"))
}

// shortForm reports whether key is an end of the function's plain name, cut at a dot or a slash.
func (c *Catalog) shortForm(r *row, key string, fold func(string) string) bool {
	rest := fold(plain(c.rest(r)))
	if strings.HasSuffix("."+rest, "."+key) {
		return true
	}
	pkg, ok := strings.CutSuffix(key, "."+rest)
	endsInPackage := func(path string) bool { return strings.HasSuffix("/"+fold(path), "/"+pkg) }
	return ok && slices.ContainsFunc(c.aliases(c.texts[r.pkg]), endsInPackage)
}

// near returns the functions whose names are most like one that fits none.
func (c *Catalog) near(key string) (names []string) {
	lastTwo := func(key string) (owner, last string) {
		last = lastPart(key)
		return lastPart(key[strings.LastIndexByte(key, '/')+1 : max(strings.LastIndexByte(key, '/')+1, len(key)-len(last)-1)]), last
	}
	owner, last := lastTwo(strings.ToLower(key))
	type candidate struct {
		r    *row
		cost int
	}
	var found []candidate
	keys, slack := c.searchKeys(), slackFor(last)
	for i := range c.rows {
		r := &c.rows[i]
		itsOwner, itsLast := lastTwo(keys.of(i))
		cost := near.Distance(last, itsLast, slack)
		if cost > slack && len(last) > 2 && strings.Contains(itsLast, last) {
			cost = slack
		}
		if r.flags&wrapper != 0 || cost > slack && (owner == "" || owner != itsOwner) {
			continue
		}
		if cost *= 2; owner != "" {
			cost += 2 * near.Distance(owner, itsOwner, 2)
		}
		found = append(found, candidate{r, cost + 3*c.foreign(r) + min(int(r.reason), 1)})
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(a.cost, b.cost) })
	for _, f := range found[:min(len(found), maxSuggestions/2)] {
		if f.cost <= found[0].cost+3 {
			names = append(names, c.name(f.r))
		}
	}
	return names
}

// slackFor returns how many slips of the finger a word may have and still be recognised.
func slackFor(word string) int { return min(3, (len(word)+2)/4) }
