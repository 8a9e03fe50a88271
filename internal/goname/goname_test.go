package goname

import "testing"

func TestANameSplitsAfterItsImportPath(t *testing.T) {
	for _, c := range []struct{ name, qualifier, pkg, rest string }{
		{"main.main", "main.", "main", "main"},
		{"net/http.(*Server).Serve.func1", "net/http.", "net/http", "(*Server).Serve.func1"},
		{"gopkg.in/yaml%2ev3.Marshal", "gopkg.in/yaml%2ev3.", "gopkg.in/yaml.v3", "Marshal"},
		{"gogo", "", "", "gogo"},
		{"a.b/c", "a.b/", "", "a.b/c"},
	} {
		pkg, rest := Split(c.name)
		if qualifier := Qualifier(c.name); qualifier != c.qualifier || pkg != c.pkg || rest != c.rest {
			t.Errorf("%s has %q, %q and %q", c.name, qualifier, pkg, rest)
		}
		if c.pkg != "" && Escape(c.pkg)+"." != c.qualifier {
			t.Errorf("%s is escaped as %s", c.pkg, Escape(c.pkg))
		}
	}
}

func TestOwnPackagesAreMainAndThoseOfTheModule(t *testing.T) {
	for pkg, want := range map[string]bool{
		"main": true, "example.com/shop": true, "example.com/shop/cart": true,
		"example.com/shopping": false, "example.com": false, "fmt": false, "": false,
	} {
		if Own(pkg, "example.com/shop") != want {
			t.Errorf("Own(%q) is not %v", pkg, want)
		}
		if Own(pkg, "") != (pkg == "main") {
			t.Errorf("with no module, Own(%q) is wrong", pkg)
		}
	}
}
