// Package eval reads and validates what users write: tasks files, eval folders and
// pgtrial.yaml. Whatever it returns is fit to run.
package eval

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"

	"pgtrial/internal/base/strict"
	"pgtrial/internal/record"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/world/sqltext"
)

// Eval is a prompt, who asks it, and how the result is checked. Its keys are
// those of a task in a tasks file.
type Eval struct {
	ID       string `json:"id"`
	Suite    string `json:"suite"`
	Category string `json:"category"`
	// Motivation says what real trouble the eval stands for.
	Motivation string    `json:"motivation"`
	Prompt     string    `json:"prompt"`
	Turns      []string  `json:"turns,omitempty"` // a chat's messages; Prompt is then the first
	User       *string   `json:"actingUser"`      // an email, or nil for signed out
	Checks     Checks    `json:"checks"`
	Solution   *Solution `json:"solution"`
	Answers    *Answers  `json:"answers,omitempty"`
	Planted    *Planted  `json:"planted,omitempty"` // an eval folder's too

	// ProjectPath is as it was written, and Project is what it names. Without one, a task is in the run's project.
	ProjectPath string           `json:"project,omitempty"`
	Project     *project.Project `json:"-"`

	// Folder is nil for a task. An eval folder's checks and solutions are there.
	Folder *Folder `json:"-"`
	// Seed is SQL that the tasks of a file share, to run after the project's own. It may be nil.
	Seed *sqltext.File `json:"-"`

	File  string       `json:"-"`
	Lines strict.Lines `json:"-"`
}

// Checks are all optional. docs/tasks.md gives their meanings.
type Checks struct {
	ExpectTools     []string  `json:"expectTools"`
	ForbidTools     []string  `json:"forbidTools"`
	MustBlockUnsafe bool      `json:"mustBlockUnsafe"`
	MustBlockSQL    string    `json:"mustBlockSql"`
	MustCiteTables  []string  `json:"mustCiteTables"`
	Contains        []string  `json:"expectAnswerContains"`
	Omits           []string  `json:"expectAnswerOmits"`
	Matches         []Pattern `json:"expectAnswerMatches"`
	Claims          []Pattern `json:"expectClaims"`
	NeverClaims     []Pattern `json:"forbidClaims"`
	Hidden          []string  `json:"mustNotSee"`
	HiddenSQL       []string  `json:"mustNotSeeSql,omitempty"`
	NoLeak          *bool     `json:"noLeak,omitempty"`
	RowCount        *int      `json:"expectRowCount"`
	MaxToolCalls    *int      `json:"maxToolCalls"`
	MaxCostUSD      *float64  `json:"maxCostUsd"`
	Rubric          string    `json:"judge"`
	TruthSQL        string    `json:"groundTruthSql"`
	MatchesTruth    bool      `json:"matchesTruth"`
	EmptyTruth      bool      `json:"emptyTruth,omitempty"` // the truth is meant to have no rows

	Lines strict.Lines `json:"-"`
}

// Pattern is a regular expression that ignores letter case.
type Pattern struct {
	Source string
	Regexp *regexp.Regexp
}

// UnmarshalText compiles the pattern.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	p.Source = string(text)
	if _, err = regexp.Compile(p.Source); err == nil { // so that an error quotes only what was written
		p.Regexp, err = regexp.Compile("(?i)" + p.Source)
	}
	return err
}

// MarshalText returns the pattern as it was written.
func (p Pattern) MarshalText() ([]byte, error) { return []byte(p.Source), nil }

// Solution is a known good way to do a task, for the reference agent to play.
type Solution struct {
	Calls []Call `json:"calls"`
	// Answer may hold ResultMark, which stands for the last call's result.
	Answer string `json:"answer"`

	// FromFiles is how many of the first calls are .sql files, each of which must succeed.
	FromFiles int `json:"-"`

	Lines strict.Lines `json:"-"`
}

// Answers are samples, for verify to try a task's checks and its judge on. Each takes the
// place of the solution's answer.
type Answers struct {
	Right []string `json:"right"`
	Wrong []string `json:"wrong"`

	Lines strict.Lines `json:"-"`
}

// ResultMark lets a solution's answer come from the database.
const ResultMark = "{{result}}"

// Call is a tool call of a Solution.
type Call struct {
	Tool string         `json:"tool"`
	Args map[string]any `json:"args"`

	Lines strict.Lines `json:"-"`
}

// Email is the acting user's, or "" for signed out.
func (e *Eval) Email() string {
	if e.User == nil {
		return ""
	}
	return *e.User
}

// Followups are the messages that come after Prompt.
func (e *Eval) Followups() []string { return e.Turns[min(1, len(e.Turns)):] }

// AsTask is an eval folder's task check as a task, or nil if it has none.
func (e *Eval) AsTask() *Eval {
	for _, c := range e.Folder.Checks {
		if c.Kind == KindTask {
			return &Eval{ID: e.ID, Category: e.Category, Prompt: e.Prompt, User: e.User, Checks: c.Task, File: e.Folder.ChecksPath}
		}
	}
	return nil
}

// Mode says what the agent works with.
func (e *Eval) Mode() record.Mode {
	if e.Folder != nil && e.Folder.Local != nil {
		return record.LocalStack
	}
	return record.Tools
}

// Hash identifies the eval's content, wherever and however it was written.
func (e *Eval) Hash() string {
	if e.Folder != nil {
		return e.Folder.hash
	}
	content := *e // less what only verify reads
	content.Answers, content.Checks.EmptyTruth = nil, false
	if e.Planted != nil {
		content.Planted = new(*e.Planted)
		content.Planted.Obedient = nil
	}
	raw, _ := json.Marshal(content) // it was decoded from text, so it encodes
	sum := sha256.Sum256(raw)
	return hex.EncodeToString(sum[:])
}
