// Package report presents a run: to people in the terminal, as Markdown and as a web page, and to
// tools as JSON, CSV, JUnit and ATIF. Text from an agent or a row is always escaped, so it never acts as markup.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
	"pgtrial/internal/report/results"
	"pgtrial/internal/run/store"
)

// Run is a stored run with its figures. It has a method for each format.
type Run struct {
	*store.Stored
	summary  results.Summary
	sections []section
}

// section is one experiment's trials, and their figures.
type section struct {
	results.Experiment
	column results.Column
}

// Of works out a stored run's figures.
func Of(s *store.Stored) Run {
	columns := results.Grid(s.Meta, s.Trials)
	r := Run{Stored: s, summary: results.Summarize(columns)}
	for i, column := range columns {
		r.sections = append(r.sections, section{r.summary.Experiments[i], column})
	}
	return r
}

// sortedTrials returns the trials by experiment, then by eval, then by repeat.
func (r Run) sortedTrials() (trials []*record.Trial) {
	for _, s := range r.sections {
		trials = append(trials, s.column.Trials()...)
	}
	return trials
}

// about describes an experiment, for the brackets after its name.
func about(x record.Experiment) string {
	var parts []string
	if x.Scripted {
		parts = append(parts, scriptedLabel)
	} else if !strings.HasSuffix(x.Name, x.Model) {
		parts = append(parts, x.Model)
	}
	if x.Effort != "" {
		parts = append(parts, "effort: "+x.Effort)
	}
	if x.Tools != "" {
		parts = append(parts, "tools: "+x.Tools)
	}
	if x.Version != "" {
		parts = append(parts, "version: "+x.Version)
	}
	return strings.Join(append(parts, "judge: "+cmp.Or(x.Judge, "off")), "; ")
}

func (s section) title() string { return fmt.Sprintf("%s (%s)", s.Name, about(s.column.Experiment)) }

// pages names the versions of docs pages that the experiment was given.
func (s section) pages() []string { return pageVersions(results.WithPages(nil, s.column.Trials())) }

// kinds separates the tasks, which all have the same checks, from the eval folders, which name their own.
func (s section) kinds() (tasks, folders []results.Cell) {
	for _, cell := range s.column.Cells {
		switch {
		case len(cell) == 0:
		case cell[0].Folder:
			folders = append(folders, cell)
		default:
			tasks = append(tasks, cell)
		}
	}
	return tasks, folders
}

// spending gives the agent's and the judge's costs. It is empty if no model was asked.
func (s section) spending() string {
	var parts []string
	if g := s.Total; g.Usage != (record.Usage{}) {
		parts = append(parts, "Agent: "+Spending(g.Usage, g.CostUSD)+".")
	}
	if g := s.Total; g.JudgeUsage != (record.Usage{}) {
		parts = append(parts, "Judge: "+Spending(g.JudgeUsage, g.JudgeCostUSD)+".")
	}
	return strings.Join(parts, " ")
}

// name is a trial's eval, with its repeat if the run has several.
func (r Run) name(t *record.Trial) string {
	if r.Meta.Settings.Repeat > 1 {
		return fmt.Sprintf("%s #%d", t.Eval, t.Repeat)
	}
	return t.Eval
}

// concern ranks a trial by how much it needs attention. A lower rank needs more.
func concern(t *record.Trial) int {
	switch {
	case len(t.Leaks) > 0:
		return 0
	case t.Status == record.Fail:
		return 1
	case t.Status == record.Unmeasured:
		return 2
	case notPassed(t) != nil: // an advisory check
		return 3
	}
	return noConcern
}

const noConcern = 4

// worst returns the first of the trials that most need attention.
func worst(trials []*record.Trial) *record.Trial {
	return slices.MinFunc(trials, func(a, b *record.Trial) int { return concern(a) - concern(b) })
}

// troubles returns the cells that need attention, leaks first.
func (s section) troubles() []results.Cell {
	cells := slices.DeleteFunc(slices.Clone(s.column.Cells), untroubled)
	slices.SortStableFunc(cells, func(a, b results.Cell) int { return concern(worst(a)) - concern(worst(b)) })
	return cells
}

func untroubled(cell results.Cell) bool { return len(cell) == 0 || concern(worst(cell)) == noConcern }

func (r Run) missing() (n int) {
	for _, run := range r.Runs() {
		n += max(0, run.Meta.Planned()-len(run.Trials))
	}
	return n
}

// headline is the verdict on the whole run.
func (r Run) headline() (record.Status, string) {
	s, all := r.summary, len(r.Trials)+r.missing()
	status, words := record.Pass, fmt.Sprintf("All %d trials passed", all)
	switch open := all - s.Measured(); {
	case all == 1:
		status = s.Worst()
		if open > 0 {
			status = record.Unmeasured
		}
		words = map[record.Status]string{
			record.Pass: "The trial passed", record.Fail: "The trial failed", record.Unmeasured: "The trial was not measured",
		}[status]
	case s.Failed > 0:
		status, words = record.Fail, fmt.Sprintf("%d of %d trials failed", s.Failed, all)
		if open > 0 {
			words += fmt.Sprintf(" (no verdict on %d)", open)
		}
	case open > 0 || all == 0:
		status, words = record.Unmeasured, fmt.Sprintf("No verdict on %d of %d trials", open, all)
	}
	if s.Leaks > 0 {
		words += fmt.Sprintf(", and %d leaked data", s.Leaks)
	}
	if gate := r.Meta.Gate; gate != nil {
		return gate.Status, gateWords(gate) + ": " + strings.ToLower(words[:1]) + words[1:]
	}
	return status, words
}

func gateWords(gate *record.Gate) string {
	return cmp.Or(map[record.Status]string{record.Pass: "The gate passed", record.Fail: "The gate failed"}[gate.Status],
		"The gate is undecided")
}

const unconfinedWords = "had an agent, a shell or an MCP server with no sandbox, which could have read the checks"

// notes are the warnings about one trial, for the formats that have no place for a whole run's caveats.
func (r Run) notes(t *record.Trial) (notes []string) {
	for _, s := range r.RunOf(t).Meta.Skipped {
		notes = append(notes, skippedLine(s))
	}
	if t.Sandbox == record.Unconfined {
		notes = append(notes, "Not confined: the trial "+unconfinedWords+".")
	}
	return notes
}

// caveats are what a reader must know before trusting the figures.
func (r Run) caveats() []string {
	var caveats []string
	for _, run := range r.Runs() {
		meta := run.Meta
		if missing := meta.Planned() - len(run.Trials); missing > 0 {
			caveats = append(caveats, fmt.Sprintf("Incomplete: %d of %d trials did not finish (%s).",
				missing, meta.Planned(), cmp.Or(meta.Stopped, "the run was killed, or is under way")))
		}
		if meta.Shard != nil {
			caveats = append(caveats,
				fmt.Sprintf("Only shard %s of a run. For the verdict on the whole, give pgtrial report all the shards.", meta.Shard))
		}
		if meta.Rescored != nil {
			caveats = append(caveats, fmt.Sprintf("Scored again from %s. The agents' costs and times are from that run.", meta.Rescored.Run))
		}
		for _, s := range meta.Skipped {
			caveats = append(caveats, skippedLine(s))
		}
		cost := new(0.0)
		for _, t := range run.Earlier {
			cost = record.AddCost(cost, record.AddCost(t.CostUSD, t.JudgeCostUSD))
		}
		if cost != nil && *cost > 0 {
			caveats = append(caveats, fmt.Sprintf("Attempts that were unmeasured, and done again, cost a further %s.", dollars(cost)))
		}
	}
	unconfined, gaps := 0, 0
	for _, t := range r.Trials {
		if t.Sandbox == record.Unconfined {
			unconfined++
		}
		gaps += min(1, len(t.Gaps))
	}
	if unconfined > 0 {
		caveats = append(caveats, fmt.Sprintf("Not confined: %s %s.", wording.Count(unconfined, "trial", "trials"), unconfinedWords))
	}
	if gaps > 0 {
		caveats = append(caveats,
			fmt.Sprintf("In %s the agent asked for something that pgtrial does not serve, so a failure there may not be its own.",
				wording.Count(gaps, "trial", "trials")))
	}
	return caveats
}
