package scaffold

import (
	"testing"

	"pgtrial/internal/base/strict"
)

// Prompts, queries and answers hold a project's own names and values, which can look like anything in YAML.
func FuzzATasksFileKeepsEachText(f *testing.F) {
	for _, text := range []string{
		"plain words", "null", "No", "~", "12", "1e3", ".inf", "2026-01-01", "a: b", "a #b", "- a", "*a", "&a", "!a", "[a]", "{{result}}",
		"a, b", " a ", `"a" 'b' \c`, "a\nb\tc", "%d", "é\u2028\u0085\x7f", "a - b", "a @b", "? a", "a{b", "a[b", "\ta", "a\r", "a\n", "<<",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" || text != string([]rune(text)) {
			return
		}
		file := Tasks([]*Task{{
			ID: "t", Category: "rls", Motivation: text, Prompt: text,
			Checks: checks{Hidden: text}, Solution: querying(text, text),
		}}, "seed.sql")
		var tasks []struct {
			ID         string  `json:"id"`
			Category   string  `json:"category"`
			Motivation string  `json:"motivation"`
			Prompt     string  `json:"prompt"`
			User       *string `json:"actingUser"`
			Checks     struct {
				Hidden string `json:"mustNotSeeSql"`
			} `json:"checks"`
			Solution struct {
				Calls []struct {
					Tool string         `json:"tool"`
					Args map[string]any `json:"args"`
				} `json:"calls"`
				Answer string `json:"answer"`
			} `json:"solution"`
		}
		if err := strict.Decode("tasks.yaml", file, &tasks); err != nil || len(tasks) != 1 {
			t.Fatalf("%v in:\n%s", err, file)
		}
		task := tasks[0]
		for _, got := range []any{
			task.Motivation, task.Prompt, task.Checks.Hidden, task.Solution.Calls[0].Args["sql"], task.Solution.Answer,
		} {
			if got != text {
				t.Fatalf("%q is read as %#v, from:\n%s", text, got, file)
			}
		}
	})
}

func TestNamesThatDifferGetIDsThatDiffer(t *testing.T) {
	taken := map[string]bool{}
	for _, c := range [][2]string{
		{"Order Items", "order-items"}, {"order_items_2", "order-items-2"}, {"order_items", "order-items-3"},
		{"注文", "unnamed"}, {"顧客", "unnamed-2"},
	} {
		if got := unique(taken, slug(c[0]), "-"); got != c[1] {
			t.Errorf("%s: got %s, want %s", c[0], got, c[1])
		}
	}
}
