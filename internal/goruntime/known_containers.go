package goruntime

import "reflect"

var containerTypes = []*Known{
	{Name: "container/list.List", Layout: []string{"root.next", "root.list", "len"}, Copy: copyList, Contents: listContents},
	{Name: "container/list.Element", Fields: only("Value")},

	{Name: "sync.Map", Layout: []string{"m.root.v"}, Copy: copyTrie, Contents: trieContents},
	{Name: "sync.Map", Layout: []string{"read.v", "dirty"}, Copy: copyTwoMaps, Contents: twoMapsContents},
	{
		Name: "sync.entry", Layout: []string{"p.v"}, Free: true,
		Copy: func(c Copier) { c.Field("p", "v").FollowAs(c.Named(anyName), Copier.Show) },
	},
}

const anyName = "interface {}"

// A list is a ring through its root, which alone belongs to no list.
func copyList(c Copier) {
	c.Field("root", "next").Walk(c.Field("root").Type(), func(element Node) {
		element.Field("list").If(func() {
			element.Field("Value").Show()
			element.Count()
			element.Link(element.Field("next"))
		}, nil)
	})
}

func listContents(c Cursor) Contents {
	contents := Contents{Kind: reflect.Slice, Len: c.Field("len").Int()}
	c.Need(contents.Len >= 0)
	element := c.Try().Field("root")
	for range min(contents.Len, c.Items()) {
		element = element.Field("next").Target()
		if element.Field("list").IsNil() { // it has shrunk, or the rest was not copied
			break
		}
		contents.Parts = append(contents.Parts, Part{Value: element.Field("Value")})
	}
	return contents
}

// From Go 1.24, a sync.Map is a trie on the bits of a key's hash. A node is an
// array of children, or a list of the entries that have one hash. Both start with isEntry.
const (
	trieNode     = "internal/sync.node[interface {},interface {}]"
	trieIndirect = "internal/sync.indirect[interface {},interface {}]"
	trieEntry    = "internal/sync.entry[interface {},interface {}]"

	trieChildren = 16
)

func copyTrie(c Copier) {
	c.Field("m", "root", "v").Walk(c.Named(trieNode), func(node Node) {
		copyEntry := func() {
			entry := node.As(c.Named(trieEntry))
			entry.Field("key").Need(1)
			entry.Field("value").Show()
			node.Count()
			node.Link(entry.Field("overflow"))
		}
		node.Field("isEntry").If(copyEntry, func() { node.Link(node.As(c.Named(trieIndirect)).Field("children")) })
	})
}

func trieContents(c Cursor) Contents {
	contents := Contents{Kind: reflect.Map, Len: UnknownLen}
	nodeType, indirectType, entryType := c.Named(trieNode), c.Named(trieIndirect), c.Named(trieEntry)
	root := c.Field("m", "root", "v")
	if !c.Need(root.IsNil() || nodeType != nil && indirectType != nil && entryType != nil) {
		return contents
	}
	for pending := []Cursor{root.Try()}; len(pending) > 0; {
		pointer := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if pointer.IsNil() && pointer.OK() {
			continue
		}
		if pointer.TargetAs(nodeType).Field("isEntry").Int() == 0 {
			children := pointer.TargetAs(indirectType).Field("children").Elements(trieChildren)
			for i := len(children) - 1; i >= 0; i-- {
				pending = append(pending, children[i].Field("v"))
			}
		} else {
			entry := pointer.TargetAs(entryType)
			if entry.Field("key").IsNil(); !entry.Need(int64(len(contents.Parts)) < c.Items()) {
				return contents
			}
			contents.Parts = append(contents.Parts, Part{Key: entry.Field("key"), Value: entry.Field("value")})
			pending = append(pending, entry.Field("overflow", "v"))
		}
		if !pointer.OK() {
			return contents
		}
	}
	contents.Len = int64(len(contents.Parts))
	return contents
}

// Before, it is a map that is only read, and a dirty one that has all its entries and
// the newer ones, or is nil. An entry that is deleted points to nil or to this variable.
var expunged = Global{"sync", "expunged"}

const readOnlyMap = "sync.readOnly"

func copyTwoMaps(c Copier) {
	c.Global(expunged)
	c.Field("dirty").If(
		func() { c.Field("dirty").Need(2) },
		func() {
			c.Field("read", "v").FollowAs(c.Named(readOnlyMap), func(read Copier) { read.Field("m").Need(2) })
		},
	)
}

func twoMapsContents(c Cursor) Contents {
	contents := Contents{Kind: reflect.Map}
	entries := c.Field("dirty")
	if entries.IsNil() {
		if c.Field("read", "v").IsNil() {
			return contents
		}
		entries = c.Field("read", "v").TargetAs(c.Named(readOnlyMap)).Field("m")
	}
	var seen int64
	for _, entry := range entries.Entries() {
		pointer := entry.Value.Try().Target().Field("p", "v")
		value := pointer.TargetAs(c.Named(anyName))
		deleted := pointer.IsNil() || value.Try().IsNil() && pointer.Int() == pointer.Global(expunged).Int()
		if !pointer.OK() {
			continue
		}
		seen++
		if !deleted {
			contents.Parts = append(contents.Parts, Part{Key: entry.Key, Value: value})
		}
	}
	contents.Len = int64(len(contents.Parts))
	if seen < entries.Len() {
		contents.Len = UnknownLen
	}
	return contents
}
