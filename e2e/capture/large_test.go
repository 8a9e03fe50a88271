package capture

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/borescope/borescope/e2e/internal/direct"
	"github.com/borescope/borescope/probes"
)

func largest() probes.Limits {
	limits := direct.Unlimited()
	limits.Items, limits.String = probes.MaxLimits().Items, probes.MaxLimits().String
	return limits
}

func TestADecodedSnapshotIsBounded(t *testing.T) {
	const bound = 256 << 10 // as the manual says
	target := zoo(t)
	for _, scene := range []string{"boards", "repeated"} {
		usual := target.Attach(probes.Spec{Function: "main." + scene})
		raised := target.Attach(probes.Spec{Function: "main." + scene, Limits: largest()})
		target.Run(scene)
		for _, s := range []*probes.Snapshot{usual.Snapshots[0], raised.Snapshots[0]} {
			encoded, err := json.Marshal(append(s.Args, s.Results...))
			if err != nil || len(encoded) > bound || len(encoded) < bound/2 {
				t.Errorf("%s: the values take %d bytes of %d: %v", scene, len(encoded), bound, err)
			}
		}
	}
}

func TestWhatIsTooLargeLeavesRoomForWhatFollows(t *testing.T) {
	target := zoo(t)
	p := target.Attach(probes.Spec{Function: "main.boards"})
	target.Run("boards")
	s := p.Snapshots[0]
	for _, pointer := range []probes.Value{s.Args[0], s.Results[0]} {
		fields := pointer.Children[0].Children
		for _, grid := range fields[:2] {
			text := direct.Render(grid)
			if !strings.HasPrefix(text, "[[{Row:0 Column:0 Live:true} {Row:0 Column:1 Live:true}") || !grid.Truncated {
				t.Errorf("%s = %.200s", grid.Name, text)
			}
		}
		same(t, []string{direct.Render(fields[2]), direct.Render(s.Args[1])}, []string{`"life"`, `"glider"`})
	}
}

// leading counts the elements, from the first on, that are whole and right.
func leading(list probes.Value, formats ...string) int {
	for i, element := range list.Children {
		right := false
		for _, format := range formats {
			right = right || direct.Render(element) == fmt.Sprintf(format, i)
		}
		if !right {
			return i
		}
	}
	return len(list.Children)
}

func TestHugeValuesEachShowTheirStart(t *testing.T) {
	const least = 100 // what the default limits show
	target := zoo(t)
	attached := map[string]*direct.Probe{}
	for _, name := range []string{"Strings", "Rows", "Numbers", "Held", "Maps", "Texts"} {
		attached[name] = target.Attach(probes.Spec{Function: "main.huge" + name, At: probes.AtEntry, Limits: largest()})
	}
	target.Run("huge")
	for name, p := range attached {
		for _, v := range p.Snapshots[0].Args {
			if v.Kind == "interface" {
				v = v.Children[0]
			}
			shown := 0
			switch name {
			case "Maps":
				for _, entry := range v.Children {
					if entry.Value != nil && entry.Key.Value != nil && *entry.Value == strings.ToUpper(*entry.Key.Value) {
						shown++
					}
				}
			case "Texts":
				for rest := direct.Render(v); strings.Contains(rest, fmt.Sprint("n", shown, "é ")); {
					shown++
				}
			default:
				shown = leading(v, `%d`, `"n%d"`, `&{ID:%[1]d Name:"n%[1]d"}`)
			}
			if shown < least || !v.Truncated {
				t.Errorf("%s: a %s shows %d elements: %.200s", name, v.Type, shown, direct.Render(v))
			}
		}
	}
}
