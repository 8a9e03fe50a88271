package catalog

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// Query asks for a page of functions or files.
type Query struct {
	// Text is words that must all fit: whole, in part, or as letters in order. Empty, it lists all.
	Text string
	// Services are the names under which the build runs. A package named after one comes first.
	Services      []string
	Offset, Limit int
}

// searchKeys are the functions' names in lower case, without punctuation, and with just their packages' last elements.
type searchKeys struct {
	text string
	ends []uint32
}

func (k *searchKeys) of(i int) string { return k.text[k.ends[i]:k.ends[i+1]] }

func (c *Catalog) searchKeys() *searchKeys {
	c.searchOnce.Do(func() {
		var text strings.Builder
		ends := make([]uint32, 1, len(c.rows)+1)
		pkg := ""
		for i := range c.rows {
			r := &c.rows[i]
			if i == 0 || r.pkg != c.rows[i-1].pkg {
				pkg = c.shortPackage(c.texts[r.pkg])
			}
			text.WriteString(pkg)
			text.WriteString(strings.ToLower(plain(c.rest(r))))
			ends = append(ends, uint32(text.Len()))
		}
		c.keys = &searchKeys{text.String(), ends}
	})
	return c.keys
}

func (c *Catalog) shortPackage(pkg string) string {
	if pkg == "main." {
		return pkg
	}
	base := path.Base(c.aliases(pkg)[2])
	return strings.ToLower(base[:min(len(base), 64)]) + "."
}

// packageRank is 2 for a service's own package, 1 for the rest of its module, and else 0.
func (c *Catalog) packageRank(pkg string, services []string) int {
	if !c.Owns(pkg) {
		return 0
	}
	for _, alias := range c.aliases(pkg) {
		if slices.Contains(services, path.Base(alias)) {
			return 2
		}
	}
	return 1
}

// fileRanks gives each file of own code its package's rank.
func (c *Catalog) fileRanks(services []string) map[string]int {
	ranks := map[string]int{}
	rank := 0
	for i, r := range c.rows {
		if i == 0 || r.pkg != c.rows[i-1].pkg {
			rank = c.packageRank(c.texts[r.pkg], services)
		}
		// A closure that was inlined from another package has its caller's name.
		if rank > 0 && !c.secondary(&r) {
			ranks[c.texts[r.file]] = rank
		}
	}
	return ranks
}

// secondary reports whether a function is one that nobody named: a wrapper or a closure.
func (c *Catalog) secondary(r *row) bool {
	rest := c.rest(r)
	word := strings.TrimRight(rest, "0123456789")
	closure := strings.HasSuffix(word, ".func") || strings.HasSuffix(word, "-range") || strings.HasSuffix(word, ".")
	return r.flags&wrapper != 0 || word != rest && closure
}

// How well a word fits a name, worst first.
const (
	noFit = iota
	fitsScattered
	fitsInPath
	fitsInside
	fitsStart
	fitsWhole
)

// fit scores a word against a short name, whose parts end in sep, and the longer path that leads to it.
func fit(word, name string, sep byte, inPath func() bool) int {
	at := strings.LastIndex(name, word)
	switch starts := at == 0 || at > 0 && name[at-1] == sep; {
	case starts && at+len(word) == len(name):
		return fitsWhole
	case starts:
		return fitsStart
	case at >= 0:
		return fitsInside
	case inPath():
		return fitsInPath
	}
	for i := range len(word) {
		n := strings.IndexByte(name, word[i])
		if n < 0 {
			return noFit
		}
		name = name[n+1:]
	}
	return fitsScattered
}

// result is a match, packed so that better ones sort first.
type result uint64

// newResult puts real matches before scattered ones, and then own code first.
func newResult(index, worstFit, rank int, secondary bool, length int) result {
	bit := func(b bool) int {
		if b {
			return 1
		}
		return 0
	}
	order := bit(worstFit == fitsScattered)<<7 | (2-rank)<<5 | bit(secondary)<<4 | (fitsWhole - worstFit)
	return result(order<<48 | min(length, 0xffff)<<32 | index)
}

func (r result) index() int { return int(uint32(r)) }

const maxWords = 8

func (q Query) words(clean func(string) string) []string {
	words := strings.Fields(strings.ToLower(clean(q.Text[:min(len(q.Text), MaxPlaceLength)])))
	return words[:min(len(words), maxWords)]
}

func (q Query) page(results []result) []result {
	results = results[min(max(q.Offset, 0), len(results)):]
	return results[:min(max(q.Limit, 0), len(results))]
}

// SearchFunctions returns a page of the functions that fit, best first, and how many fit.
func (c *Catalog) SearchFunctions(q Query) (page []Function, total int) {
	words, keys := q.words(func(s string) string { return plain(stripCall(s)) }), c.searchKeys()
	var results []result
	var paths []string
	rank := 0
	for i := range c.rows {
		r := &c.rows[i]
		if i == 0 || r.pkg != c.rows[i-1].pkg {
			rank, paths = c.packageRank(c.texts[r.pkg], q.Services), c.aliases(strings.ToLower(c.texts[r.pkg]))
		}
		key, worst := keys.of(i), fitsWhole
		for _, word := range words {
			if worst = min(worst, fit(word, key, '.', func() bool { return inPaths(word, paths, key) })); worst == noFit {
				break
			}
		}
		if worst != noFit {
			results = append(results, newResult(i, worst, rank, c.secondary(r), len(key)*min(len(words), 1)))
		}
	}
	if slices.Sort(results); len(words) == 0 {
		c.inSourceOrder(results)
	}
	page = []Function{}
	for _, r := range q.page(results) {
		page = append(page, c.function(&c.rows[r.index()]))
	}
	return page, len(results)
}

// inPaths reports whether a word lies in a package's path, or runs from its end into a function's key.
func inPaths(word string, paths []string, key string) bool {
	_, rest, _ := strings.Cut(key, ".")
	for _, path := range paths[:2] {
		if strings.Contains(path, word) {
			return true
		}
		for dot := strings.LastIndexByte(word, '/') + 1; dot < len(word); dot++ {
			if word[dot] == '.' && strings.HasSuffix(path, word[:dot]) && strings.HasPrefix(rest, word[dot+1:]) {
				return true
			}
		}
	}
	return false
}

// inSourceOrder sorts own code, which comes first, by file and line within each rank.
func (c *Catalog) inSourceOrder(results []result) {
	own, _ := slices.BinarySearch(results, newResult(0, fitsWhole, 0, false, 0))
	slices.SortStableFunc(results[:own], func(a, b result) int {
		x, y := &c.rows[a.index()], &c.rows[b.index()]
		return cmp.Or(cmp.Compare(a>>32, b>>32), strings.Compare(c.texts[x.file], c.texts[y.file]), cmp.Compare(x.line, y.line))
	})
}

// File is a file that a search found. Its JSON is the API's.
type File struct {
	File string `json:"file"`
	Own  bool   `json:"own"`
	Line int    `json:"line,omitempty"` // if the query was a FILE:LINE
}

// SearchFiles returns a page of the files that fit, best first, and how many fit.
func (c *Catalog) SearchFiles(q Query) (page []File, total int) {
	place, _ := ParsePlace(q.Text) // most queries are no place
	if place.File != "" {
		q.Text = place.File
		if file, refusal := c.ResolveFile(place.File); refusal == nil {
			q.Text = file
		}
	}
	words, ranks := q.words(slashed), c.fileRanks(q.Services)
	var results []result
	for i, file := range c.Files {
		full, worst := strings.ToLower(file), fitsWhole
		dir, base := path.Split(full)
		short := full[len(dir)-min(len(dir), len(path.Base(dir))+1):]
		for _, word := range words {
			worst = min(worst, fit(word, short, '/', func() bool {
				return strings.Contains(full, word) || strings.HasSuffix(word, "/"+short) // it may be from another machine
			}))
		}
		if worst != noFit {
			results = append(results, newResult(i, worst, ranks[file], false, len(base)*min(len(words), 1)))
		}
	}
	slices.Sort(results)
	page = []File{}
	for _, r := range q.page(results) {
		file := c.Files[r.index()]
		page = append(page, File{file, ranks[file] > 0, place.Line})
	}
	return page, len(results)
}
