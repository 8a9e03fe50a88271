package known

import (
	"testing"

	"github.com/borescope/borescope/internal/display"
	"github.com/borescope/borescope/internal/testutil/fixture"
)

func TestAUsersTypesAreShownByTheirTemplates(t *testing.T) {
	target := start(t)
	var err error
	target.Options.Display, err = display.Entries(map[string]string{
		"main.money":  "{Cents} {Currency}",
		"*main.bill":  "#{ID}: {Total} in {len(Lines)} from {Payer.Name}, {Payer.Age}, under {Payer.Boss.Name}",
		"main.person": "{Name} {Password} {Title}",
	})
	fixture.Must(t, err)
	probe := target.Attach(atEntry("main.own"))
	target.Run("own", *seed, 1)

	// The last two bills are at the limit of depth.
	const bill = "#7: 1250 EUR in 3 from ann, 41, under bo"
	for i, want := range []string{
		"5 USD", "#nil: 0  in 0 from nil, nil, under nil", "{last:" + bill + "}", "{" + bill + "}",
		"ann [redacted] <main.person has no field Title>",
	} {
		if arg := probe.Snapshots[0].Args[i]; flat(arg) != want {
			t.Errorf("%s is %s, want %s", arg.Name, flat(arg), want)
		}
	}
	if fields := probe.Snapshots[0].Args[0].Children; len(fields) != 2 {
		t.Errorf("the fields are %v", fields)
	}
}
