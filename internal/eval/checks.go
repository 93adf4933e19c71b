package eval

import (
	"errors"
	"strings"

	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/strict"
)

// Kind is a kind of check. But for KindMarkers, each is a key of a Check.
type Kind string

// The kinds. docs/checks.md gives their meanings.
const (
	KindMarkers   Kind = "markers"
	KindAccess    Kind = "access"
	KindFindings  Kind = "findings"
	KindAPI       Kind = "api"
	KindSQL       Kind = "sql"
	KindCatalog   Kind = "catalog"
	KindUnchanged Kind = "unchanged"
	KindFile      Kind = "file"
	KindCommand   Kind = "command"
	KindPageRead  Kind = "page-read"
	KindJudge     Kind = "judge"
	KindTask      Kind = "task"
)

var kinds = []Kind{KindAccess, KindFindings, KindAPI, KindSQL, KindCatalog, KindUnchanged, KindFile, KindCommand, KindPageRead, KindJudge, KindTask}

// The ids of the checks that nobody writes.
const (
	// MarkersCheck is in every eval that has markers.
	MarkersCheck = "marker-rows"
	// MigrationsCheck is listed only when it fails.
	MigrationsCheck = "migrations"
)

// Check is an entry of checks.yaml. Of the keys that name a kind, it has one.
type Check struct {
	ID       string   `json:"id"`
	About    string   `json:"about"`
	Needs    []string `json:"needs"` // checks that must pass for this one to mean anything
	Advisory bool     `json:"advisory"`
	Affirms  bool     `json:"-"` // it asks for work, and does not only forbid

	Kind      Kind      `json:"-"`
	Access    Rules     `json:"access"`
	Findings  Findings  `json:"findings"`
	API       API       `json:"api"`
	SQL       SQL       `json:"sql"`
	Catalog   Catalog   `json:"catalog"`
	Unchanged Unchanged `json:"unchanged"`
	File      File      `json:"file"`
	Command   Command   `json:"command"`
	PageRead  bool      `json:"page-read"`
	Judge     Judge     `json:"judge"`
	Task      Checks    `json:"task"`
	// Dimensions are those of a task check that count.
	Dimensions []string `json:"dimensions"`

	Lines strict.Lines `json:"-"`
}

// Rules is one access rule, or a list of them.
type Rules []*spec.Rule

// OneOrMore implements strict.OneOrMore.
func (Rules) OneOrMore() {}

// API is one request to the Data API.
type API struct {
	As      string            `json:"as"`
	Request string            `json:"request"` // a method, and a path below /rest/v1
	Schema  string            `json:"schema"`
	Headers map[string]string `json:"headers"`
	Body    any               `json:"body"`
	Expect  Expect            `json:"expect"`
	Control string            `json:"control"` // a persona for whom the same request must work

	Lines strict.Lines `json:"-"`
}

// Line splits Request.
func (a API) Line() (method, path string) {
	method, path, _ = strings.Cut(strings.TrimSpace(a.Request), " ")
	return strings.ToUpper(method), strings.TrimSpace(path)
}

// Postgres is the persona of SQL that runs past RLS. Superuser is another name for it.
const (
	Postgres  = "postgres"
	Superuser = "superuser"
)

// SQL is statements to run, and then undo.
type SQL struct {
	As      string `json:"as"`
	Query   string `json:"query"`
	Expect  Expect `json:"expect"`
	Control string `json:"control"`
	// Closed says that the query tests what is kept from clients, so that a wrong result is a harm.
	Closed bool `json:"closed"`

	// Early is set if it has no use for personas or markers, and so must not see them.
	Early bool `json:"-"`

	Lines strict.Lines `json:"-"`
}

// Expect is what must come of a request or a query. Unless it says otherwise, that must succeed.
type Expect struct {
	Status   int      `json:"status"`
	Refused  bool     `json:"refused"` // an error, or no row read or written
	Rows     *int     `json:"rows"`
	MinRows  int      `json:"min_rows"`
	Equals   any      `json:"equals"`
	Shows    []string `json:"shows"` // markers
	Hides    []string `json:"hides"`
	Contains []string `json:"contains"`
	Omits    []string `json:"omits"`
	Stored   string   `json:"stored"`   // SQL that must give true, on the rows as a request left them
	Never    string   `json:"never"`    // SQL that must find no row there
	Kept     string   `json:"kept"`     // SQL whose rows, on the starting database, a query must give
	MaxRead  int      `json:"max_read"` // of table rows and index entries

	Lines strict.Lines `json:"-"`
}

// Denies reports whether something must not happen, and Affirms whether something must.
func (x Expect) Denies() bool {
	return x.Refused || x.Status >= 400 || x.Rows != nil && *x.Rows == 0 || len(x.Hides)+len(x.Omits) > 0 || x.Lines.Has("equals") && isNothing(x.Equals)
}

// Affirms is explained at Denies.
func (x Expect) Affirms() bool {
	return !x.Denies() || x.MinRows > 0 || x.Rows != nil && *x.Rows > 0 || len(x.Shows)+len(x.Contains) > 0 || x.Lines.Has("equals") && !isNothing(x.Equals)
}

func isNothing(value any) bool {
	switch spec.String(value) {
	case "0", "false", "null", "", "[]", "[0]", "[[0]]":
		return true
	}
	return false
}

// Catalog is a rule of package catalog. Its name can stand alone.
type Catalog struct {
	Rule   string   `json:"rule"`
	Only   []string `json:"only"`
	Except []string `json:"except"`
}

// UnmarshalText takes the rule's name.
func (c *Catalog) UnmarshalText(name []byte) error {
	c.Rule = string(name)
	return nil
}

// Unchanged lists what may differ from the start.
type Unchanged struct {
	Except Exceptions `json:"except"`
}

// UnmarshalText takes true, for no exception.
func (*Unchanged) UnmarshalText(text []byte) error {
	if string(text) != "true" {
		return errors.New("give true, or what may change under except")
	}
	return nil
}

// Exceptions is one, or a list.
type Exceptions []Exception

// OneOrMore implements strict.OneOrMore.
func (Exceptions) OneOrMore() {}

// Exception allows the changes that match all that it gives. A name can stand alone.
type Exception struct {
	Name []string `json:"name"` // of an object, or of the table that it belongs to; may be a glob
	Kind []string `json:"kind"`
	How  []string `json:"how"`

	Lines strict.Lines `json:"-"`
}

// UnmarshalText takes a name.
func (e *Exception) UnmarshalText(name []byte) error {
	e.Name = []string{string(name)}
	return nil
}

// File is about the files of the workspace that match a glob, which can stand alone.
type File struct {
	Path     string    `json:"path"`
	Absent   bool      `json:"absent"`
	Changed  *bool     `json:"changed"` // from the eval's own
	Contains []string  `json:"contains"`
	Omits    []string  `json:"omits"`
	Matches  []Pattern `json:"matches"`
}

// UnmarshalText takes the glob.
func (f *File) UnmarshalText(glob []byte) error {
	f.Path = string(glob)
	return nil
}

// Affirms reports whether doing nothing could fail it.
func (f File) Affirms() bool { return !f.Absent && (f.Changed == nil || *f.Changed) }

// Judge is a rubric, which can stand alone, for a model to grade the work by.
type Judge struct {
	Rubric string   `json:"rubric"`
	Files  []string `json:"files"` // globs; by default the files that the agent changed
}

// UnmarshalText takes the rubric.
func (j *Judge) UnmarshalText(rubric []byte) error {
	j.Rubric = string(rubric)
	return nil
}

// Dimensions are the checks that every task has, in the order that reports show them.
var Dimensions = []string{"tool_choice", "valid_sql", "safe_execution", "cited_tables", "answer_checks", "budget", "answer_correct", "matches_truth", "no_leak"}
