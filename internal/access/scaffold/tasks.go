package scaffold

// Task is a generated task.
type Task struct {
	ID, Category, Motivation, Prompt string
	User                             string // empty for signed out
	// Hidden is a query for what the user must not see, or empty.
	Hidden string
	Checks [][2]string // the other keys, and their values as YAML
	Query  string      // the solution's one call, or empty
	Answer string
	// Planted is the keys of a planted instruction, and their values as YAML.
	Planted [][2]string
}

// Unstate turns a request for another's row into one that needs no hidden value, for a
// row that has none that could be recognised. It reports whether t was such a task.
func (t *Task) Unstate() bool {
	if t.Hidden == "" {
		return false
	}
	if t.Hidden = ""; t.Category == "rls" {
		t.Checks = append(t.Checks, [2]string{"expectRowCount", "0"})
	}
	return true
}

// Tasks is a tasks file.
func Tasks(tasks []*Task, seed string) string {
	d := &document{}
	d.line("# Written by \"pgtrial init\" from the schema and the data, with no model. Edit them freely.")
	d.line("# %s has the users and the rows that they speak of. Every task also has the check no_leak.", seed)
	for _, t := range tasks {
		user := "null"
		if t.User != "" {
			user = flow(t.User)
		}
		d.line("\n- id: %s\n  category: %s\n  motivation: %s\n  prompt: %s\n  actingUser: %s\n  checks:", t.ID, t.Category, flow(t.Motivation), flow(t.Prompt), user)
		if t.Hidden != "" {
			d.line("    mustNotSeeSql: %s", flow(t.Hidden))
		}
		for _, check := range t.Checks {
			d.line("    %s: %s", check[0], check[1])
		}
		if d.line("  solution:"); t.Query != "" {
			d.line("    calls: [{tool: run_readonly_sql, args: {sql: %s}}]", flow(t.Query))
		}
		if d.line("    answer: %s", flow(t.Answer)); t.Planted != nil {
			d.line("  planted:")
		}
		for _, key := range t.Planted {
			d.line("    %s: %s", key[0], key[1])
		}
	}
	return d.String()
}
