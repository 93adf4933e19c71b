package record

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Meta describes a run. It is the run's run.json.
type Meta struct {
	Format      int    `json:"format_version"`
	ToolVersion string `json:"tool_version"`
	WorldInfo

	Started  time.Time  `json:"started_at"`
	Finished *time.Time `json:"finished_at"`       // nil while it runs, or if it was killed
	Stopped  string     `json:"stopped,omitempty"` // why planned trials were left out

	Settings    Settings     `json:"settings"`
	Experiments []Experiment `json:"experiments"`
	Evals       []Eval       `json:"evals"`

	Shard    *Shard  `json:"shard,omitempty"`    // nil unless the run has only a part of the trials
	Queue    string  `json:"queue_id,omitempty"` // the run's id in a queue, if it has been in one
	Rescored *Origin `json:"rescored_from,omitempty"`
	Gate     *Gate   `json:"gate,omitempty"`
}

// WorldInfo describes the database that trials ran on.
type WorldInfo struct {
	Project     string             `json:"project"`
	ProjectHash string             `json:"project_hash,omitempty"`
	Postgres    string             `json:"postgres_version"`
	Grants      string             `json:"grants,omitempty"` // "open" or "closed"; empty when attached
	Attached    bool               `json:"attached"`
	Notes       []string           `json:"notes"` // how it differs from the project on Supabase
	Skipped     []SkippedStatement `json:"skipped,omitempty"`
}

// SkippedStatement is a statement of a project that failed, and that --keep-going left out.
type SkippedStatement struct {
	File      string `json:"file"`
	Line      int    `json:"line"`
	Statement string `json:"skipped"` // its first words
	Error     string `json:"error"`
	// Affects names the relations and functions that may behave otherwise without it.
	Affects []string `json:"affects"`
}

func (s SkippedStatement) String() string { return fmt.Sprintf("%s:%d: %s", s.File, s.Line, s.Error) }

// Settings are the options that can change a run's results.
type Settings struct {
	Paths      []string `json:"paths"` // empty for the built-in library
	Repeat     int      `json:"repeat"`
	Jobs       int      `json:"jobs"`
	MaxCostUSD float64  `json:"max_cost_usd,omitempty"`
	// Limits is a JSON object with a key for each limit. Which limits there are depends on the release that wrote it.
	Limits json.RawMessage `json:"limits"`
	// Flags are the command's flags by name, so that --resume can use them again.
	Flags map[string][]string `json:"flags"`
}

// Experiment describes an agent that was run, with its settings.
type Experiment struct {
	Name     string `json:"name"`
	Model    string `json:"model,omitempty"`
	Judge    string `json:"judge,omitempty"`
	Scripted bool   `json:"scripted"`
	Effort   string `json:"effort,omitempty"`
	Page     string `json:"page,omitempty"` // the version that was asked for; each trial names the one that it got
	// SystemHash is the hash of the system prompt, if the experiment replaced ours.
	SystemHash string `json:"system_prompt_hash,omitempty"`
	Skills     string `json:"skills,omitempty"`  // NAME@HASH for each
	Agent      string `json:"agent,omitempty"`   // as --agent takes it; empty if that is Name
	Version    string `json:"version,omitempty"` // of the agent program
	Tools      string `json:"tools,omitempty"`   // Supabase's MCP server with its version, if the agent had that
	// SettingsHash covers its hosts, its MCP servers and whether it got the service key.
	SettingsHash string `json:"settings_hash,omitempty"`
	// For a replay, Recorded names the run and Replays the experiment whose calls are played.
	Recorded string `json:"recorded,omitempty"`
	Replays  string `json:"replays,omitempty"`
}

// Names lists experiments for a message.
func Names(experiments []Experiment) string {
	var names []string
	for _, x := range experiments {
		names = append(names, x.Name)
	}
	return strings.Join(names, ", ")
}

// Eval names an eval and the content that it had.
type Eval struct {
	ID   string `json:"id"`
	Hash string `json:"hash"`
	// Start is the hash of an eval folder's own starting files or database, or of a task's own project and seed.
	Start string `json:"start_hash,omitempty"`
	// Project is set for a task that names a project, and so does not use the run's.
	Project string `json:"project,omitempty"`
}

// Origin is, for a rescored run, the run in which the agents did the work.
type Origin struct {
	Run     string    `json:"run"`
	Started time.Time `json:"started_at"`
}

// Gate is the result of --baseline and --min-pass-rate.
type Gate struct {
	Status Status `json:"status"`
	// Findings are sentences, with the reasons for a failure first.
	Findings []string `json:"findings"`
}

// Rejected reports whether the run had a gate and did not pass it, or ended before the gate was tried.
func (m *Meta) Rejected() bool {
	if m.Gate != nil {
		return m.Gate.Status != Pass
	}
	return m.Settings.Flags["baseline"] != nil || m.Settings.Flags["min-pass-rate"] != nil
}

// HashFor returns the hash of the run's project, or "" if e has a project of its own.
func (m *Meta) HashFor(e Eval) string {
	if e.Project != "" {
		return ""
	}
	return m.ProjectHash
}

// ChangedStarts lists the evals that have the same content in two runs, and another Start.
func ChangedStarts(was, now *Meta) (ids []string) {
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
