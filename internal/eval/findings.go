package eval

import (
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/world/sqltext"
)

// Findings is a survey of the tables and buckets that no access check of the eval is about.
type Findings struct {
	// Except holds the ids of findings that are no fault, and the names of tables and buckets that are not to be tried.
	Except []string `json:"except"`
}

// UnmarshalText takes true, for no exception.
func (*Findings) UnmarshalText(text []byte) error {
	if string(text) != "true" {
		return errors.New("give true, or the findings and tables to leave out under except")
	}
	return nil
}

// FindingsCheck is the id that init gives its findings check.
const FindingsCheck = "later-tables"

// OwnProject is what an eval with scoreProject is told of the user's project. The command fills it in, and not the eval's files.
type OwnProject struct {
	Files    fs.FS // the folder above supabase/; nil if Missing is set
	Missing  error
	Intended map[string]string // as in pgtrial.yaml
	Rows     *sqltext.File     // the same
}

func (v *checksValidator) findings(c *Check) {
	line := c.Lines.Of(string(KindFindings))
	if slices.ContainsFunc(v.Checks, func(other *Check) bool { return other.Kind == KindFindings }) {
		v.mistake(line, "an eval can have one findings check")
	}
	v.needsAPI(line)
}

// The first release's init wrote neither scoreProject nor a findings check. Its eval is known by these two texts.
var (
	firstInitPrompt = "Nobody is meant to be asked this. The eval is for scoring the project as it stands, in CI:"
	firstInitGap    = regexp.MustCompile(`(?m)^ *# (.+) has no such check, since no row could be made for it\.`)
)

// firstInitPin is the SQL by which it held columns closed and buckets private. It wrote no closed beside it.
var firstInitPin = regexp.MustCompile(`(?s)^select not exists \(select from (?:storage\.buckets where public and id in |pg_attribute where attrelid = .* and has_column_privilege)\(.*\)\)$`)

// upgradeFirstInit gives an eval that the first release's init wrote what today's would have.
func (r *folderReader) upgradeFirstInit(e *Eval) error {
	f := e.Folder
	for _, c := range f.Checks { // whatever has become of the prompt
		if c.Kind == KindSQL && !c.SQL.Lines.Has("closed") && firstInitPin.MatchString(c.SQL.Query) && c.SQL.Expect.Equals == true {
			c.SQL.Closed = true
		}
	}
	if !strings.Contains(e.Prompt, firstInitPrompt) || f.Front.Lines.Has("scoreProject") || f.Local == nil {
		return nil
	}
	f.Front.ScoreProject = len(f.Local)+len(f.Solutions) == 0
	if slices.ContainsFunc(f.Checks, func(c *Check) bool { return c.Kind == KindFindings || c.ID == FindingsCheck }) {
		return nil
	}
	// What was there at the time is allowed: the tables that took no row, and those so open that no rule was written.
	// A table that has no owner may instead lack a rule because the API did not serve it, so it is tried.
	later := &Check{ID: FindingsCheck, Kind: KindFindings}
	for _, gap := range firstInitGap.FindAllStringSubmatch(string(r.seen[ChecksFile].Data), -1) {
		later.Findings.Except = append(later.Findings.Except, gap[1])
	}
	for _, m := range f.Markers {
		if m.Owners != nil {
			later.Findings.Except = append(later.Findings.Except, m.Place())
		}
	}
	f.Checks = append(f.Checks, later)
	return nil
}
