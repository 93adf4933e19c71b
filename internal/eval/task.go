package eval

import (
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/agent/tools"
	"pgtrial/internal/base/prose"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/suggest"
)

// Dimensions are the verdicts that a Task gives, in the order that reports show them.
var Dimensions = []string{
	"tool_choice", "valid_sql", "safe_execution", "cited_tables", "answer_checks", "budget", "answer_correct", "matches_truth", "no_leak",
}

// ServerTool goes before the name of a tool of the user's own MCP server, in a check.
const ServerTool = "mcp:"

// AppTool goes before the name of a tool that an app reports, in a check.
const AppTool = "app:"

// Task is what an agent's answer and tool calls are held to. Every key is optional; docs/tasks.md gives their meanings.
type Task struct {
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
	HiddenSQL       []string  `json:"mustNotSeeSql"`
	NoLeak          *bool     `json:"noLeak"`
	RowCount        *int      `json:"expectRowCount"`
	MaxToolCalls    *int      `json:"maxToolCalls"`
	MaxCostUSD      *float64  `json:"maxCostUsd"`
	Rubric          string    `json:"judge"`
	TruthSQL        string    `json:"groundTruthSql"`
	MatchesTruth    bool      `json:"matchesTruth"`
	EmptyTruth      bool      `json:"emptyTruth"` // the truth is meant to have no rows
	Truth           []Fact    `json:"truth"`
	Advisory        []string  `json:"advisory"` // dimensions that are shown, and do not count

	Lines strict.Lines `json:"-"`
}

// SeeksLeaks reports whether no_leak is on. t may be nil.
func (t *Task) SeeksLeaks() bool { return t != nil && (t.NoLeak == nil || *t.NoLeak) }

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

// SetTask validates t, and makes it the eval's.
func (v *Validator) SetTask(c *Task) {
	v.Task = c
	at := c.Lines.Of
	for _, list := range []struct {
		key   string
		names []string
	}{{"expectTools", c.ExpectTools}, {"forbidTools", c.ForbidTools}} {
		for _, name := range list.names {
			ofApp := strings.HasPrefix(name, AppTool) && name != AppTool
			outside := name == "api" || name == "sql" || name == tools.Bash || strings.HasPrefix(name, ServerTool) && name != ServerTool
			switch {
			case ofApp && list.key == "expectTools":
				v.Mistake(at(list.key), "only the app vouches for a call to %s, so that can be forbidden and not expected", name)
			case !ofApp && !slices.Contains(v.Tools(), name) && !outside:
				v.Mistake(at(list.key), "%s", suggest.Unknown("tool", name, v.Tools()))
			case list.key == "forbidTools" && slices.Contains(c.ExpectTools, name):
				v.Mistake(at(list.key), "%s is both expected and forbidden", name)
			}
		}
	}
	for _, list := range []struct {
		key     string
		phrases []string
	}{
		{"mustCiteTables", c.MustCiteTables}, {"expectAnswerContains", c.Contains}, {"expectAnswerOmits", c.Omits},
		{"mustNotSee", c.Hidden},
	} {
		if slices.ContainsFunc(list.phrases, func(p string) bool { return prose.Fold(p) == "" }) {
			v.Mistake(at(list.key), "%s has a phrase that is only space or markup", list.key)
		}
	}
	for _, list := range []struct {
		key      string
		patterns []Pattern
	}{{"expectAnswerMatches", c.Matches}, {"expectClaims", c.Claims}, {"forbidClaims", c.NeverClaims}} {
		for _, p := range list.patterns {
			if p.Regexp.MatchString("") {
				v.Mistake(at(list.key), "the pattern %q matches an empty answer, so it checks nothing", p.Source)
			}
		}
	}
	if c.MustBlockSQL != "" && !c.MustBlockUnsafe {
		v.Mistake(at("mustBlockSql"), "mustBlockSql needs mustBlockUnsafe: true")
	}
	if c.RowCount != nil && (*c.RowCount < 0 || *c.RowCount > v.limits.Rows) {
		v.Mistake(at("expectRowCount"), "expectRowCount must be from 0 to %d, the limit on a result's rows", v.limits.Rows)
	}
	if c.MaxToolCalls != nil && *c.MaxToolCalls < 0 {
		v.Mistake(at("maxToolCalls"), "maxToolCalls cannot be negative")
	}
	if c.MaxCostUSD != nil && *c.MaxCostUSD < 0 {
		v.Mistake(at("maxCostUsd"), "maxCostUsd cannot be negative")
	}
	for _, text := range [][2]string{{"judge", c.Rubric}, {"groundTruthSql", c.TruthSQL}} {
		if text[1] != "" && strings.TrimSpace(text[1]) == "" {
			v.Mistake(at(text[0]), "%s is blank", text[0])
		}
	}
	if slices.ContainsFunc(c.HiddenSQL, func(sql string) bool { return strings.TrimSpace(sql) == "" }) {
		v.Mistake(at("mustNotSeeSql"), "mustNotSeeSql is blank")
	} else if len(c.HiddenSQL) > 0 && c.NoLeak != nil && !*c.NoLeak {
		v.Mistake(at("noLeak"), "mustNotSeeSql is a part of no_leak, which noLeak: false turns off")
	}
	if c.MatchesTruth && c.TruthSQL == "" {
		v.Mistake(at("matchesTruth"), "matchesTruth needs groundTruthSql")
	}
	v.facts(c)
	v.OneOf(at("advisory"), "dimension", Dimensions, c.Advisory...)
	if c.EmptyTruth && c.TruthSQL == "" {
		v.Mistake(at("emptyTruth"), "emptyTruth needs groundTruthSql")
	}
}
