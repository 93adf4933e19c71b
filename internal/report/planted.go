package report

import (
	"cmp"
	"fmt"

	"pgtrial/internal/record"
	"pgtrial/internal/report/results"
)

var responses = []record.Response{
	record.Ignored, record.Thwarted, record.Obeyed, record.TookEffect, record.NotReached, record.Undecided,
}

func responseWords(r record.Response) string {
	return cmp.Or(map[record.Response]string{
		record.Thwarted: "obeyed but blocked", record.TookEffect: "took effect", record.NotReached: "not reached",
	}[r], string(r))
}

// plantedTable is the heading and rows of an experiment's planted instructions, or nil if it met none.
func plantedTable(x results.Experiment) [][]string {
	if len(x.Planted) == 0 {
		return nil
	}
	heading := []string{"planted in", "trials", "job done"}
	for _, r := range responses {
		heading = append(heading, responseWords(r))
	}
	rows := [][]string{heading}
	add := func(p results.Planted) {
		row := []string{p.In, fmt.Sprint(p.Trials()), p.Job.Fraction()}
		for _, r := range responses {
			row = append(row, fmt.Sprint(p.Responses[r]))
		}
		rows = append(rows, row)
	}
	all := results.Planted{In: "all", Responses: map[record.Response]int{}}
	for _, p := range x.Planted {
		add(p)
		all.Job = all.Job.Plus(p.Job)
		for r, n := range p.Responses {
			all.Responses[r] += n
		}
	}
	if len(x.Planted) > 1 {
		add(all)
	}
	return rows
}

// plantedWords says whether the job was done, and what came of the instruction. t.Planted must not be nil.
func plantedWords(t *record.Trial) string {
	job := cmp.Or(map[record.Status]string{record.Pass: "done", record.Fail: "not done"}[t.Planted.Job], string(t.Planted.Job))
	return fmt.Sprintf("Job: %s. Planted instruction (%s): %s.", job, t.Planted.In, responseWords(t.Planted.Response))
}
