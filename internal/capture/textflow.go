package capture

// TextFlow says where the text at a line comes from, as far as its function's source tells.
// With one for each frame of a stack, a secret can be followed from a caller into its callees.
type TextFlow struct {
	Params int // how many the function declares, besides a receiver
	// Variables gives the parameters from which each variable that holds text may have it.
	Variables map[string][]int
	Calls     []Passing // that the line makes
	// Failure is the text of an error or a panic that the line makes.
	Failure TextSource
	// Errors gives the text of the errors that each variable is assigned.
	Errors map[string]TextSource
}

// Passing is a call and its arguments.
type Passing struct {
	Callee string // the last name before the parenthesis
	Args   []TextSource
}

// TextSource is what an expression may have its text from.
type TextSource struct {
	Secret bool
	Params []int
}
