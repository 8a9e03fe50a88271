package look

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/internal/goruntime"
)

// No variable leads to the channel in `<-done` if that is its last use, or in
// `<-time.After(d)`, or to the lock in `locks[key].Lock()`. The source still names them.

// maxWritten bounds such a name.
const maxWritten = 80

// writing is what the source says of a shape's wait.
type writing struct {
	read  bool
	names []string // "" for one that is too long
}

// once returns the text of the expressions that pick finds among the nodes on a call's line.
func (w *writing) once(n *namer, at call, pick func([]ast.Node) []ast.Expr) []string {
	if w.read || n.hurried() || n.forbidden(gobin.PackageOf(at.Function)) {
		return w.names
	}
	w.read = true
	text, err := n.sources.File(at.File)
	if err != nil {
		return nil
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, "", text, parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	var nodes []ast.Node
	for node := range ast.Preorder(file) {
		if positions.Position(operator(node)).Line == at.Line {
			nodes = append(nodes, node)
		}
	}
	for _, e := range pick(nodes) {
		written := types.ExprString(e)
		if len(written) > maxWritten {
			written = ""
		}
		w.names = append(w.names, written)
	}
	return w.names
}

// operator returns the position that the compiler gives to a node's own code.
func operator(node ast.Node) token.Pos {
	switch n := node.(type) {
	case *ast.CallExpr:
		return n.Lparen
	case *ast.SendStmt:
		return n.Arrow
	}
	return node.Pos()
}

// asWritten gives an object that has no name the one that a waiter's line has for it, if that line waits on one thing.
func (n *namer) asWritten(o object, sh *shape) {
	if _, named := n.names[o]; named {
		return
	}
	if asker, method, ok := sh.asker(); ok {
		written := sh.written.once(n, asker, func(nodes []ast.Node) []ast.Expr { return operands(nodes, method) })
		if len(written) == 1 && written[0] != "" {
			n.names[o] = name{text: written[0]}
		}
	}
}

// asker returns the call that asked to wait, and the method of package sync that it called, or "" for a channel.
func (sh *shape) asker() (asker call, method string, ok bool) {
	if sh.blocker == nil {
		return sh.shown[0], "", strings.HasPrefix(sh.group.State, "chan ")
	}
	i := slices.IndexFunc(sh.shown, func(c call) bool { return !goruntime.Plumbing(gobin.PackageOf(c.Function)) })
	if i < 1 {
		return call{}, "", false
	}
	// A deferred call has a wrapper between, and is not made by its caller's line.
	asker, callee := sh.shown[i], sh.shown[i-1]
	direct := asker.frame == callee.frame && asker.index == callee.index+1 ||
		asker.frame == callee.frame+1 && asker.index == 0 && !callee.Inlined
	method, own := strings.CutPrefix(callee.Function, "sync.(*"+strings.TrimPrefix(sh.blocker.Type, "sync.")+").")
	return asker, method, direct && own
}

// operands returns the receivers of the calls of a method or, with no method, what may be channels that are used.
func operands(nodes []ast.Node, method string) []ast.Expr {
	var receivers, channels []ast.Expr
	for _, node := range nodes {
		switch n := node.(type) {
		case *ast.CallExpr:
			if callee, ok := n.Fun.(*ast.SelectorExpr); ok && callee.Sel.Name == method {
				receivers = append(receivers, callee.X)
			}
		case *ast.UnaryExpr:
			if n.Op == token.ARROW {
				channels = append(channels, n.X)
			}
		case *ast.SendStmt:
			channels = append(channels, n.Chan)
		case *ast.RangeStmt:
			channels = append(channels, n.X)
		}
	}
	if method != "" {
		return receivers
	}
	return channels
}
