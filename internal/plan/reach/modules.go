package reach

import (
	"strings"

	"github.com/borescope/borescope/internal/gobin"
)

// modules tells the user's own code from libraries.
type modules struct {
	root  string          // the recorded function's package
	isOwn map[string]bool // by module path
}

// modulesOf takes for the user's own the main module, those that are
// replaced by folders, and the one that has the recorded function.
func modulesOf(bin *gobin.Binary, root *gobin.Func) modules {
	m := modules{root: root.Package(), isOwn: map[string]bool{bin.Info.Main.Path: true}}
	for _, dep := range bin.Info.Deps {
		m.isOwn[dep.Path] = dep.Sum == "" && (dep.Version == "(devel)" || dep.Replace != nil && dep.Replace.Sum == "")
	}
	if module, ok := m.moduleOf(m.root); ok {
		m.isOwn[module] = true
	}
	return m
}

func (m modules) moduleOf(pkg string) (string, bool) {
	for {
		if _, known := m.isOwn[pkg]; known {
			return pkg, true
		}
		slash := strings.LastIndexByte(pkg, '/')
		if slash < 0 {
			return "", false
		}
		pkg = pkg[:slash]
	}
}

func (m modules) own(pkg string) bool {
	module, ok := m.moduleOf(pkg)
	return pkg == "main" || pkg == m.root || ok && m.isOwn[module]
}
