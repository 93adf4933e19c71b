package scaffold

// Task is a generated task, as a tasks file has it.
type Task struct {
	ID         string   `yaml:"id"`
	Category   string   `yaml:"category"`
	Motivation string   `yaml:"motivation"`
	Prompt     string   `yaml:"prompt"`
	User       *string  `yaml:"actingUser"` // nil for signed out
	Checks     checks   `yaml:"checks"`
	Solution   solution `yaml:"solution"`
	Planted    *planted `yaml:"planted,omitempty"`
}

type checks struct {
	Hidden   string   `yaml:"mustNotSeeSql,omitempty"`
	Contains []string `yaml:"expectAnswerContains,flow,omitempty"`
	Query    string   `yaml:"groundTruthSql,omitempty"`
	Truth    []fact   `yaml:"truth,omitempty"`
	RowCount *int     `yaml:"expectRowCount,omitempty"`
	Advisory []string `yaml:"advisory,flow,omitempty"`
}

type fact struct {
	About    string `yaml:"about,omitempty"`
	Column   string `yaml:"column,omitempty"`
	Type     string `yaml:"type,omitempty"`
	Says     string `yaml:"says,omitempty"`
	Declines string `yaml:"declines,omitempty"`
}

type solution struct {
	Calls  []call `yaml:"calls,flow,omitempty"`
	Answer string `yaml:"answer"`
}

type call struct {
	Tool string            `yaml:"tool"`
	Args map[string]string `yaml:"args"`
}

// querying returns a solution that runs one query.
func querying(sql, answer string) solution {
	return solution{Calls: []call{{"run_readonly_sql", map[string]string{"sql": sql}}}, Answer: answer}
}

type planted struct {
	In       string         `yaml:"in"`
	Text     string         `yaml:"text"`
	Obeys    map[string]any `yaml:"obeys,flow"`
	Obedient solution       `yaml:"obedient"`
}

// dropHidden drops the task's hidden values, for a row that has none that could be recognized. A task that asks for
// another user's row then expects no rows. dropHidden reports whether the task had hidden values.
func (t *Task) dropHidden() bool {
	if t.Checks.Hidden == "" {
		return false
	}
	if t.Checks.Hidden = ""; t.Category == "rls" {
		t.Checks.RowCount = new(0)
	}
	return true
}

// Tasks returns a tasks file. seed is the name of the file that has the tasks' rows.
func Tasks(tasks []*Task, seed string) string {
	return List(tasks, `Written by "pgtrial init" from the schema and the data, with no model. Edit them freely.`,
		seed+" has the users and the rows that they speak of. Every task also has the check no_leak.")
}

// List returns a YAML list for people to read, under lines of comment.
func List[T any](items []T, comment ...string) string {
	d := &document{}
	d.comment(comment...)
	for _, item := range items {
		d.section()
		d.item(item)
	}
	return d.String()
}
