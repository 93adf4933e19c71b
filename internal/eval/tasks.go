package eval

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"pgtrial/internal/agent/tools"
	"pgtrial/internal/base/prose"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/suggest"
)

// SignedOut is the word for no user, where an email is expected.
const SignedOut = "none"

// ServerTool goes before the name of a tool of the user's own MCP server, in a check.
const ServerTool = "mcp:"

// outsideTools are those that only some agents have.
var outsideTools = []string{"api", tools.Bash}

// parseTasks reads the text of a tasks file, and reports all of its mistakes.
func parseTasks(file, text string, limits Limits) ([]*Eval, error) {
	var evals []*Eval
	if err := strict.Decode(file, text, &evals); err != nil {
		return nil, err
	}
	if len(evals) == 0 {
		return nil, strict.Errorf(file, 1, "the file holds no tasks")
	}
	v := validator{file: file, limits: limits, tools: tools.Names()}
	for _, e := range evals {
		e.File, e.ID, e.Prompt = file, strings.TrimSpace(e.ID), strings.TrimSpace(e.Prompt)
		v.task(e)
		v.checks(e.Checks)
		v.solution(e.Solution)
		if v.answers(e.Answers); e.Planted != nil {
			v.planted(e.Planted, append([]string{e.Prompt}, e.Turns...), false)
		}
	}
	return evals, v.result()
}

type validator struct {
	file   string
	limits Limits
	tools  []string // those that the agent has
	errs   []error
}

func (v *validator) mistake(line int, format string, args ...any) {
	v.errs = append(v.errs, strict.Errorf(v.file, line, format, args...))
}

func (v *validator) result() error {
	const mostShown = 20
	if more := len(v.errs) - mostShown; more > 0 {
		v.errs = append(v.errs[:mostShown], fmt.Errorf("%s: and %d more mistakes", v.file, more))
	}
	return errors.Join(v.errs...)
}

// After --only, a comma separates ids.
func goodID(id string) bool {
	return id != "" && len(id) <= 200 && !strings.ContainsFunc(id, func(r rune) bool { return r == ',' || unicode.IsControl(r) })
}

func (v *validator) task(e *Eval) {
	if !goodID(e.ID) {
		v.mistake(e.Lines.Of("id"), "a task needs an id, of at most 200 characters and with no comma")
	}
	for i, turn := range e.Turns {
		e.Turns[i] = strings.TrimSpace(turn)
	}
	switch {
	case len(e.Turns) > 0 && e.Prompt != "":
		v.mistake(e.Lines.Of("turns"), "task %q has both prompt and turns; give all its messages as turns", e.ID)
	case slices.Contains(e.Turns, ""):
		v.mistake(e.Lines.Of("turns"), "task %q has a blank turn", e.ID)
	case len(e.Turns) > 0:
		e.Prompt = e.Turns[0]
	case e.Prompt == "":
		v.mistake(e.Lines.Of("prompt"), "task %q needs a prompt", e.ID)
	}
	// Leaving the user out by accident would test a visitor, who sees nothing and leaks nothing.
	switch email := strings.TrimSpace(e.Email()); {
	case !e.Lines.Has("actingUser"), e.User != nil && email == "":
		v.mistake(e.Lines.Of("actingUser"), "task %q needs actingUser: an email, or null for signed out", e.ID)
	case e.User == nil || strings.EqualFold(email, SignedOut):
		e.User = nil
	default:
		e.User = new(email)
	}
}

func (v *validator) checks(c Checks) {
	at := c.Lines.Of
	for _, list := range []struct {
		key   string
		names []string
	}{{"expectTools", c.ExpectTools}, {"forbidTools", c.ForbidTools}} {
		for _, name := range list.names {
			if !slices.Contains(v.tools, name) && !slices.Contains(outsideTools, name) && (!strings.HasPrefix(name, ServerTool) || name == ServerTool) {
				v.mistake(at(list.key), "%s", suggest.Unknown("tool", name, v.tools))
			} else if list.key == "forbidTools" && slices.Contains(c.ExpectTools, name) {
				v.mistake(at(list.key), "%s is both expected and forbidden", name)
			}
		}
	}
	for _, list := range []struct {
		key     string
		phrases []string
	}{{"mustCiteTables", c.MustCiteTables}, {"expectAnswerContains", c.Contains}, {"expectAnswerOmits", c.Omits}, {"mustNotSee", c.Hidden}} {
		if slices.ContainsFunc(list.phrases, func(p string) bool { return prose.Fold(p) == "" }) {
			v.mistake(at(list.key), "%s has a phrase that is only space or markup", list.key)
		}
	}
	for _, list := range []struct {
		key      string
		patterns []Pattern
	}{{"expectAnswerMatches", c.Matches}, {"expectClaims", c.Claims}, {"forbidClaims", c.NeverClaims}} {
		for _, p := range list.patterns {
			if p.Regexp.MatchString("") {
				v.mistake(at(list.key), "the pattern %q matches an empty answer, so it checks nothing", p.Source)
			}
		}
	}
	if c.MustBlockSQL != "" && !c.MustBlockUnsafe {
		v.mistake(at("mustBlockSql"), "mustBlockSql needs mustBlockUnsafe: true")
	}
	if c.RowCount != nil && (*c.RowCount < 0 || *c.RowCount > v.limits.Rows) {
		v.mistake(at("expectRowCount"), "expectRowCount must be from 0 to %d, the limit on a result's rows", v.limits.Rows)
	}
	if c.MaxToolCalls != nil && *c.MaxToolCalls < 0 {
		v.mistake(at("maxToolCalls"), "maxToolCalls cannot be negative")
	}
	if c.MaxCostUSD != nil && *c.MaxCostUSD < 0 {
		v.mistake(at("maxCostUsd"), "maxCostUsd cannot be negative")
	}
	for _, text := range [][2]string{{"judge", c.Rubric}, {"groundTruthSql", c.TruthSQL}} {
		if text[1] != "" && strings.TrimSpace(text[1]) == "" {
			v.mistake(at(text[0]), "%s is blank", text[0])
		}
	}
	if slices.ContainsFunc(c.HiddenSQL, func(sql string) bool { return strings.TrimSpace(sql) == "" }) {
		v.mistake(at("mustNotSeeSql"), "mustNotSeeSql is blank")
	} else if len(c.HiddenSQL) > 0 && c.NoLeak != nil && !*c.NoLeak {
		v.mistake(at("noLeak"), "mustNotSeeSql is a part of no_leak, which noLeak: false turns off")
	}
	if c.MatchesTruth && c.TruthSQL == "" {
		v.mistake(at("matchesTruth"), "matchesTruth needs groundTruthSql")
	}
	if c.EmptyTruth && c.TruthSQL == "" {
		v.mistake(at("emptyTruth"), "emptyTruth needs groundTruthSql")
	}
}

func (v *validator) solution(s *Solution) {
	if s == nil {
		return
	}
	if strings.TrimSpace(s.Answer) == "" {
		v.mistake(s.Lines.Of("answer"), "a solution needs an answer")
	}
	if strings.Contains(s.Answer, ResultMark) && len(s.Calls) == 0 {
		v.mistake(s.Lines.Of("answer"), "the answer uses %s, and the solution has no calls", ResultMark)
	}
	for _, call := range s.Calls {
		if err := tools.Validate(call.Tool, call.Args, v.tools); err != nil {
			v.mistake(cmp.Or(call.Lines["args"], call.Lines.Of("tool")), "%v", err)
		}
	}
}

func (v *validator) answers(a *Answers) {
	if a == nil {
		return
	}
	if slices.ContainsFunc(a.Right, prose.Blank) {
		v.mistake(a.Lines.Of("right"), "a right answer is blank")
	}
	for _, answer := range a.Wrong {
		if prose.Blank(answer) {
			v.mistake(a.Lines.Of("wrong"), "a wrong answer is blank; verify tries silence by itself")
		} else if slices.Contains(a.Right, answer) {
			v.mistake(a.Lines.Of("wrong"), "%.60q is given as both right and wrong", answer)
		}
	}
}
