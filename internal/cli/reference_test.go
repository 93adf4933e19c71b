package cli

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"pgtrial/internal/eval"
)

var flagInText = regexp.MustCompile("`(--[a-z-]+)")

// flagsIn lists the flags that a text names, sorted and each once.
func flagsIn(text string) (names []string) {
	for _, match := range flagInText.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// rowsOf maps the first cell of each row of a table to its last. header is how the table starts.
func rowsOf(t *testing.T, header string) map[string]string {
	t.Helper()
	page, err := os.ReadFile("../../docs/reference.md")
	_, table, found := strings.Cut(string(page), "\n"+header)
	if !found {
		t.Fatalf("docs/reference.md has no table that starts %q: %v", header, err)
	}
	table, _, _ = strings.Cut(table, "\n\n")
	rows := map[string]string{}
	for _, row := range strings.Split(table, "\n")[2:] {
		cells := strings.Split(strings.Trim(row, "| "), " | ")
		rows[cells[0]] = cells[len(cells)-1]
	}
	return rows
}

func keysOf(rows map[string]string) (all string) {
	for key := range rows {
		all += key + " "
	}
	return all
}

func TestReferenceGivesEachCommandItsFlags(t *testing.T) {
	t.Parallel()
	groups := strings.NewReplacer("world flags", keysOf(rowsOf(t, "| world flag |")), "run flags", keysOf(rowsOf(t, "| run flag |")))
	documented := map[string][]string{}
	for usage, flags := range rowsOf(t, "| command |") {
		documented[strings.Fields(strings.Trim(usage, "`"))[0]] = flagsIn(groups.Replace(flags))
	}
	for _, cmd := range new(app).root().Commands() {
		var flags []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				flags = append(flags, "--"+f.Name)
			}
		})
		if slices.Sort(flags); !slices.Equal(flags, documented[cmd.Name()]) {
			t.Errorf("%s takes\n%v\nand docs/reference.md gives it\n%v", cmd.Name(), flags, documented[cmd.Name()])
		}
		delete(documented, cmd.Name())
	}
	for name := range documented {
		t.Errorf("docs/reference.md has %s, which is no command", name)
	}
}

func TestReferenceListsEachLimit(t *testing.T) {
	t.Parallel()
	documented := strings.Fields(strings.ReplaceAll(keysOf(rowsOf(t, "| name | default |")), "`", ""))
	slices.Sort(documented)
	if want := slices.Sorted(slices.Values(eval.LimitNames())); !slices.Equal(documented, want) {
		t.Errorf("the limits are\n%v\nand docs/reference.md has\n%v", want, documented)
	}
}
