package scaffold

import (
	"slices"
	"testing"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/strict"
)

// A marker is written on one line, with the project's own names as keys, as values and in lists.
func FuzzAMarkerKeepsEachName(f *testing.F) {
	for _, name := range []string{
		"plain", "null", "y", "12", ".inf", "a: b", "a #b", "? a", "a{b", "a]", "a, b", "a\nb", "\ta", "'", `"`, `\`,
		"<<", "0<<", "---", "${a}", "日記",
	} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if name == "" || name != string([]rune(name)) {
			return
		}
		for _, owners := range [][]string{nil, {name}, {name, name}} {
			d := &document{}
			d.open("markers")
			d.comment(name)
			d.set("m", inline{&spec.Marker{Table: name, Owners: owners, Values: map[string]any{name: name}}})
			var file struct {
				Markers map[string]spec.Marker `json:"markers"`
			}
			err := strict.Decode("checks.yaml", d.String(), &file)
			if m := file.Markers["m"]; err != nil || m.Table != name || !slices.Equal(m.Owners, owners) || m.Values[name] != name {
				t.Fatalf("read as %+v, %v, from:\n%s", m, err, d)
			}
		}
	})
}
