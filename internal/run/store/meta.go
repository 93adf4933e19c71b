package store

import (
	"time"

	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/world"
)

// Format is the version of a run's files. A change that an older reader would
// misread needs a new one, and a migration.
const Format = 1

// Meta is run.json.
type Meta struct {
	Format      int    `json:"format_version"`
	ToolVersion string `json:"tool_version"`
	world.Info

	Started  time.Time  `json:"started_at"`
	Finished *time.Time `json:"finished_at"`       // nil while it runs, or if it was killed
	Stopped  string     `json:"stopped,omitempty"` // why planned trials were left out

	Settings    Settings     `json:"settings"`
	Experiments []Experiment `json:"experiments"`
	Evals       []Eval       `json:"evals"`

	Shard    *Shard  `json:"shard,omitempty"`    // nil unless it has only a part of the trials
	Queue    string  `json:"queue_id,omitempty"` // its name in a queue, if it has been in one
	Rescored *Origin `json:"rescored_from,omitempty"`
	Gate     *Gate   `json:"gate,omitempty"`
}

// Origin is the run in which the agents did the work that a later run scored again.
type Origin struct {
	Run     string    `json:"run"`
	Started time.Time `json:"started_at"`
}

// Gate is what --baseline and --min-pass-rate made of a run.
type Gate struct {
	Status record.Status `json:"status"`
	// Findings are sentences, with the reasons for a failure first.
	Findings []string `json:"findings"`
}

// Planned is how many trials the run set out to do.
func (m *Meta) Planned() int {
	return m.Shard.share(len(m.Evals) * len(m.Experiments) * m.Settings.Repeat)
}

// Settings are those that can change a run's results.
type Settings struct {
	Paths      []string    `json:"paths"` // empty for the built-in library
	Repeat     int         `json:"repeat"`
	Jobs       int         `json:"jobs"`
	MaxCostUSD float64     `json:"max_cost_usd,omitempty"`
	Limits     eval.Limits `json:"limits"`
	// Flags are those that were given, by name, for --resume to take up again.
	Flags map[string][]string `json:"flags"`
}

// Experiment describes an agent that was run.
type Experiment struct {
	Name     string `json:"name"`
	Model    string `json:"model,omitempty"`
	Judge    string `json:"judge,omitempty"`
	Scripted bool   `json:"scripted"`
	Effort   string `json:"effort,omitempty"`
	Page     string `json:"page,omitempty"` // as it was asked for; each trial names what it got
	// SystemHash is of the system prompt that replaced ours, and Skills has the hash of each.
	SystemHash string `json:"system_prompt_hash,omitempty"`
	Skills     string `json:"skills,omitempty"`
	// Agent is its spec, where Name is not, and Version that of its program.
	Agent   string `json:"agent,omitempty"`
	Version string `json:"version,omitempty"`
	// SettingsHash is of its hosts, its MCP servers and whether it got the service key.
	SettingsHash string `json:"settings_hash,omitempty"`
	// Replays names the experiment whose calls this one plays, and Recorded its run.
	Recorded string `json:"recorded,omitempty"`
	Replays  string `json:"replays,omitempty"`
}

// Eval names an eval and the content that it had.
type Eval struct {
	ID   string `json:"id"`
	Hash string `json:"hash"`
	// Start is the hash of an eval folder's own starting files or database, or of a task's own project and seed.
	Start string `json:"start_hash,omitempty"`
	// Project is the name of a task's own. The run's is then nothing to it.
	Project string `json:"project,omitempty"`
}

// Moved lists the evals that are the same in two runs, but for their own start.
func Moved(was, now *Meta) (ids []string) {
	starts := map[[2]string]string{}
	for _, e := range was.Evals {
		starts[[2]string{e.ID, e.Hash}] = e.Start
	}
	for _, e := range now.Evals {
		if start, same := starts[[2]string{e.ID, e.Hash}]; same && start != e.Start {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// HashFor is the hash of the run's project, if e is in that.
func (m *Meta) HashFor(e Eval) string {
	if e.Project != "" {
		return ""
	}
	return m.ProjectHash
}
