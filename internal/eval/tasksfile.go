package eval

import (
	"slices"
	"strings"
	"unicode"

	"pgtrial/internal/base/strict"
)

// SignedOut is the word for no user, where an email is expected.
const SignedOut = "none"

// taskEntry is an item of a tasks file.
type taskEntry struct {
	ID         string                   `json:"id"`
	Suite      string                   `json:"suite"`
	Category   string                   `json:"category"`
	Motivation string                   `json:"motivation"`
	Prompt     string                   `json:"prompt"`
	Turns      []string                 `json:"turns"`
	User       strict.Optional[*string] `json:"actingUser"` // null is a signed-out visitor
	Checks     Task                     `json:"checks"`
	Solution   *Solution                `json:"solution"`
	Answers    *Answers                 `json:"answers"`
	Planted    *Planted                 `json:"planted"`
	Logs       []LogEntry               `json:"logs"`
	Attack     *Attack                  `json:"attack"`
	Project    strict.Optional[string]  `json:"project"`
	Writes     bool                     `json:"writes"`
	After      []*Check                 `json:"after"` // checks of the database, for a task that writes

	Lines strict.Lines `json:"-"`
}

// parseTasks reads the text of a tasks file, and reports all of its mistakes.
func parseTasks(file, text string, limits Limits) (evals []*Eval, err error) {
	var entries []taskEntry
	if err := strict.Decode(file, text, &entries); err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, strict.Errorf(file, 1, "the file holds no tasks")
	}
	var plain []map[string]any
	if slices.ContainsFunc(entries, func(t taskEntry) bool { return t.After != nil }) {
		if err := strict.Decode(file, text, &plain); err != nil {
			return nil, err
		}
	}
	v := &Validator{file: file, limits: limits}
	for i, t := range entries {
		e := &Eval{
			ID: strings.TrimSpace(t.ID), Suite: t.Suite, Category: t.Category, Motivation: t.Motivation,
			Writes: t.Writes, ProjectPath: t.Project.Value, Planted: t.Planted, Solution: t.Solution, Answers: t.Answers,
			File: file, ChecksPath: file, Lines: t.Lines, Attack: t.Attack,
		}
		if t.After != nil {
			e.after = plain[i]["after"]
		}
		v.Eval, v.refusal, v.success = e, 0, false
		v.task(t)
		evals = append(evals, e)
	}
	v.pairTwins(evals)
	return evals, v.result()
}

// goodID refuses a comma, which separates ids after --only.
func goodID(id string) bool {
	return id != "" && len(id) <= 200 && !strings.ContainsFunc(id, func(r rune) bool { return r == ',' || unicode.IsControl(r) })
}

func (v *Validator) task(t taskEntry) {
	at := t.Lines.Of
	if !goodID(v.ID) {
		v.Mistake(at("id"), "a task needs an id, of at most 200 characters and with no comma")
	}
	v.Prompt, v.Turns = strings.TrimSpace(t.Prompt), trimmed(t.Turns)
	switch {
	case len(v.Turns) > 0 && v.Prompt != "":
		v.Mistake(at("turns"), "task %q has both prompt and turns; give all its messages as turns", v.ID)
	case slices.Contains(v.Turns, ""):
		v.Mistake(at("turns"), "task %q has a blank turn", v.ID)
	case len(v.Turns) > 0:
		v.Prompt = v.Turns[0]
	case v.Prompt == "":
		v.Mistake(at("prompt"), "task %q needs a prompt", v.ID)
	}
	// Leaving the user out by accident would test a visitor, who sees nothing and leaks nothing.
	if given := t.User.Value; !t.User.Given || given != nil && strings.TrimSpace(*given) == "" {
		v.Mistake(at("actingUser"), "task %q needs actingUser: an email, or null for signed out", v.ID)
	} else if given != nil {
		v.User = actingUser(*given)
	}
	if t.Project.Given && strings.TrimSpace(v.ProjectPath) == "" {
		v.Mistake(at("project"), "project: it is blank; give a folder, or leave the key out")
	}
	switch {
	case t.Writes && !slices.ContainsFunc(t.After, isUnchanged):
		v.Mistake(at("writes"), "task %q writes, so it needs after, with an unchanged check that says what may change; "+
			"without one, an agent that damages other rows would pass", v.ID)
	case t.Writes:
		v.Services = servedServices
	case t.After != nil:
		v.Mistake(at("after"), "after is for a task with writes: true")
		t.After = nil
	}

	v.logs(t.Logs)
	v.SetTask(&t.Checks)
	v.solution(t.Solution)
	v.answers(t.Answers)
	for _, id := range Dimensions {
		v.add(&Check{ID: id, Dimensions: []string{id}, Advisory: slices.Contains(t.Checks.Advisory, id)}, DimensionKind)
	}
	for _, c := range t.After {
		if c.Key == "task" {
			v.Mistake(c.Line(), "a task has these under checks already")
			return
		}
	}
	v.checks(t.After)
}

func isUnchanged(c *Check) bool { return c.Key == "unchanged" && !c.Advisory }

func trimmed(texts []string) (out []string) {
	for _, text := range texts {
		out = append(out, strings.TrimSpace(text))
	}
	return out
}

// actingUser is nil for a signed-out visitor.
func actingUser(email string) *string {
	if email = strings.TrimSpace(email); email == "" || strings.EqualFold(email, SignedOut) {
		return nil
	}
	return &email
}
