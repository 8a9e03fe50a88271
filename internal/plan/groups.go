package plan

// A Group is sites that need one another, and no others but the hooks in the
// runtime. The agent may arm and disarm it apart from the rest of its plan.
type Group struct {
	Name string // for the user: a function, and perhaps a line
	Kind GroupKind
}

// GroupKind says what is lost while a group is disarmed.
type GroupKind uint8

// The kinds of group.
const (
	// Whole is all the sites of a function, and its hits are lost with it.
	Whole GroupKind = iota
	// Context is the entry and the returns of a function whose failures have
	// groups of their own. Without it they are still caught, with less in them.
	Context
	// Failing runs only when something has failed.
	Failing
	// MayFail is a way out of a function that calls which succeed may take too.
	MayFail
	// Speculative looks for an error where the code does not, so it runs whatever the outcome.
	// A later test of the error, if there is one, catches what it misses.
	Speculative

	GroupKinds = iota
)

// Covers reports whether a probe's coverage counts groups of this kind.
func (k GroupKind) Covers() bool { return k != Context && k != Speculative }

// inGroup makes the sites that write adds a new group.
func (c *compiler) inGroup(g Group, write func() error) error {
	c.Groups = append(c.Groups, g)
	c.group = new(len(c.Groups) - 1)
	defer func() { c.group = nil }()
	return write()
}

// groupOf returns the group of a site that is being written, in the function with an index or, with -1, in the runtime.
func (c *compiler) groupOf(function int) int {
	switch {
	case c.group != nil:
		return *c.group
	case function < 0:
		return -1
	}
	f := &c.Functions[function]
	if f.Group < 0 || f.Group >= len(c.Groups) {
		f.Group, c.Groups = len(c.Groups), append(c.Groups, Group{Name: f.Name})
	}
	return f.Group
}
