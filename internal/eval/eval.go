// Package eval reads and validates what users write: tasks files, eval folders and pgtrial.yaml.
// A task and an eval folder both load into an Eval, and whatever is returned is fit to run.
package eval

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/suggest"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world"
	"pgtrial/internal/world/sqltext"
	"pgtrial/internal/world/workspace"
)

// Eval is a request to an agent, the database that the agent starts with, and how the result is checked.
type Eval struct {
	ID, Suite, Category string
	Motivation          string // the real trouble that the eval stands for

	// The request.
	Prompt string
	Turns  []string // every message of a chat, starting with Prompt; nil if there is only Prompt
	User   *string  // the acting user's email; nil for a signed-out visitor, and if AsOwner is set

	// What the agent may do. With none of these it reads the database as User.
	Writes  bool            // it may change the database, so each trial has a world of its own
	AsOwner bool            // it acts as postgres
	Local   workspace.Files // its workspace at the start; nil if it has database tools instead
	Skills  *[]string       // the experiment's skills that it may load; nil for all
	PageURL string          // the docs page that the prompt points at, if any
	Pages   []page.Version  // the pinned versions of that page

	// The start.
	Project     *project.Project // nil for the run's project
	ProjectPath string           // how a task named Project; empty if the project is among the eval's own files
	Seed        *sqltext.File    // SQL to run after the project's own; may be nil
	Logs        []LogEntry       // nil unless the agent is to read the logs
	Hosted      bool             // Project is a hosted one, which only a push changes; the workspace has a local stack besides
	Services    []string         // what is served besides PostgreSQL

	// ScoreProject is set if no agent is asked, and the user's project is scored as it stands.
	ScoreProject bool
	Own          OwnProject

	// The checks, and what several of them share.
	Checks      []*Check
	Task        *Task    // what the answer and the calls are held to; may be nil
	Planted     *Planted // may be nil
	Attack      *Attack  // may be nil
	TwinOn      string   // the table of the attacks whose twin it is, or empty
	Personas    []spec.Persona
	SignUp      map[string]any // the user_metadata that the application gives every new user
	NoTokenHook bool           // personas sign in without the token hook of config.toml
	Markers     []*spec.Marker // each comes after those that it refers to

	// Known work, for the reference agent and for verify. A task has the first two, and a folder the others.
	Solution     *Solution
	Answers      *Answers
	Solutions    []*Known
	Acknowledged []Acknowledgement

	// Where it was written.
	Folder     bool   // as an eval folder, and not as a task
	File       string // its tasks file or PROMPT.md
	ChecksPath string // its tasks file or checks.yaml
	Lines      strict.Lines

	filesHash string // of an eval folder
	after     any    // a task's key of that name as plain data, for its hash
}

// OwnProject is what an eval with scoreProject is told about the user's project. The run fills it in.
type OwnProject struct {
	Files    fs.FS // the folder above supabase/; nil if Missing is set
	Missing  error
	Intended map[string]spec.Intent // as in pgtrial.yaml
	Rows     *sqltext.File          // as in pgtrial.yaml
	Skipped  []world.Skipped        // by --keep-going
}

// Email is the acting user's, or "" if there is none.
func (e *Eval) Email() string {
	if e.User == nil {
		return ""
	}
	return *e.User
}

// Followups are the messages that come after Prompt.
func (e *Eval) Followups() []string { return e.Turns[min(1, len(e.Turns)):] }

// Mode says what the agent works with.
func (e *Eval) Mode() record.Mode {
	if e.Local != nil {
		return record.LocalStack
	}
	return record.Tools
}

// Tools lists the tools that pgtrial gives the agent.
func (e *Eval) Tools() []string {
	names := tools.Names()
	switch {
	case !e.Writes:
	case e.Local != nil:
		names = []string{tools.ListFiles, tools.ReadFile, tools.WriteFile, tools.EditFile, tools.DeleteFile, tools.ApplyMigrations}
	case e.AsOwner:
		names = append(names, tools.ExecuteSQL, tools.ApplyMigration)
	default:
		names = append(names, tools.ExecuteSQL)
	}
	if e.Logs != nil {
		names = append(names, tools.QueryLogs)
	}
	if !e.Writes {
		return names
	}
	if e.Hosted {
		names = append(names, tools.Supabase)
	}
	if e.Local != nil || e.PageURL != "" {
		names = append(names, tools.FetchPage)
	}
	return append(names, tools.LoadSkill)
}

// Pinned returns the named version of the page, or the first version if name is empty. That of page.Live has no text.
func (e *Eval) Pinned(name string) (page.Version, error) {
	known := []string{page.Live, page.None}
	for _, v := range e.Pages {
		if known = append(known, v.Name); name == "" || name == v.Name {
			return v, nil
		}
	}
	switch name {
	case page.Live, page.None:
		return page.Version{URL: e.PageURL, Name: name}, nil
	case "":
		return page.Version{}, errors.New("it has no pinned page in pages/; give --page live, or --page none")
	}
	return page.Version{}, fmt.Errorf("%s Its pages are %s", suggest.Unknown("page", name, known), strings.Join(known, ", "))
}

// Start returns what the eval's database is made from: its own project or else usual, followed by its seed.
// It is nil if both projects are, as with an attached database.
func (e *Eval) Start(usual *project.Project) *project.Project {
	base := cmp.Or(e.Project, usual)
	if e.Seed == nil || base == nil {
		return base
	}
	seeded := *base
	seeded.Seeds = append(slices.Clip(base.Seeds), *e.Seed)
	return &seeded
}

// InRunsProject reports whether the eval neither names a project nor brings one.
func (e *Eval) InRunsProject() bool { return e.Project == nil }

// NamedProject is the project that a task names, or nil.
func (e *Eval) NamedProject() *project.Project {
	if e.ProjectPath == "" {
		return nil
	}
	return e.Project
}
