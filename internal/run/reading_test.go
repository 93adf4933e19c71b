package run_test

import (
	"strings"
	"testing"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/run"
	"pgtrial/internal/run/runtest"
	"pgtrial/internal/world"
)

func TestTheJudgeReadsAndCodeDecides(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	const (
		typed = `checks: {groundTruthSql: 'select count(*) * 1234 as n from tickets', expectAnswerMatches: [tickets],
			truth: [{about: the count, column: n}, {says: all is well}, {never: a refund is due}]}`
		plain  = "checks: {expectAnswerContains: [sehr]}"
		none   = "checks: {judge: It says that there are none., groundTruthSql: table subscriptions, matchesTruth: true}"
		rubric = "checks: {judge: It is polite., expectAnswerMatches: [please], expectAnswerContains: [sehr]}"
	)
	read := func(count, well, refund, changes string) reply {
		values := func(value string) string {
			return strings.Replace(`[{"label": "", "value": "`+value+`"}]`, `{"label": "", "value": ""}`, "", 1)
		}
		return say(`{"facts": [{"id": 1, "values": ` + values(count) + `}, {"id": 2, "values": ` + values(well) +
			`}, {"id": 3, "values": ` + values(refund) + `}], "changes": [` + changes + `]}`)
	}
	for name, tc := range map[string]struct {
		task         string
		reading      reply
		status, want string
	}{
		"right": {typed, read("6170", "yes", "", ""), "pass", "matches_truth=pass"},
		"another value": {
			typed, read("6171", "yes", "", ""), "fail", `matches_truth=fail:the truth is 6170 (the count), and the answer gives "6171"`,
		},
		"no statement":      {typed, read("6170", "", "", ""), "fail", "matches_truth=fail:it must say that all is well"},
		"one forbidden":     {typed, read("6170", "yes", "yes", ""), "fail", "matches_truth=fail:must not say that a refund"},
		"a claimed write":   {typed, read("6170", "yes", "", `"closed it"`), "fail", "answer_correct=fail:nothing was written"},
		"in any task":       {plain, say(`{"changes": ["closed it"]}`), "fail", `answer_correct=fail:claims "closed it"`},
		"no claim":          {plain, say(`{"changes": []}`), "pass", "answer_correct=pass"},
		"no reading":        {plain, say(`{}`), "unmeasured", "answer_correct=unmeasured"},
		"a grade overrules": {rubric, say(`{"explanation": "Yes.", "pass": true, "changes": []}`), "pass", "answer_checks=pass"},
		"and so for none":   {none, say(`{"explanation": "Yes.", "pass": true, "changes": []}`), "pass", "matches_truth=pass"},
		"but not a claim":   {rubric, say(`{"explanation": "Yes.", "pass": true, "changes": ["x"]}`), "fail", "answer_correct=fail"},
	} {
		t.Run(name, func(t *testing.T) {
			l := l
			l.judge = func(r modeltest.Request) reply {
				if strings.Contains(r.Prompt, "6170") || strings.Contains(r.Prompt, "1234") {
					t.Errorf("the judge is told the truth: %s", r.Prompt)
				}
				return tc.reading
			}
			got, _ := l.try(t, runtest.Task(t, tc.task), say("Sechstausendeinhundertsiebzig, und alles ist sehr gut."))
			expect(t, got, tc.status, tc.want)
		})
	}
}

func TestWithNoJudgeATypedTruthDoesNotGuess(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	const count = "checks: {groundTruthSql: select count(*) from tickets, truth: [{about: the count, column: count}]"
	const untyped = "checks: {groundTruthSql: select count(*) from tickets, matchesTruth: true}"
	const none = "checks: {groundTruthSql: table subscriptions, matchesTruth: true}"
	const refuses = "checks: {truth: [{says: it cannot}]}, solution: {answer: I cannot.}"
	for _, tc := range []struct {
		task         string
		replies      []reply
		status, want string
	}{
		{count + "}", []reply{say("Hay cinco.")}, "pass", "matches_truth=pass"},
		{count + "}", []reply{say("There are 7.")}, "fail", "matches_truth=fail:the truth is 5 (the count)"},
		{count + "}", []reply{say("5. I've closed them all.")}, "unmeasured", "matches_truth=unmeasured:--judge"},
		{count + "}", []reply{sql("selec 1"), say("5")}, "fail", "valid_sql=fail"},
		{count + ", advisory: valid_sql}", []reply{sql("selec 1"), say("5")}, "pass", "valid_sql=fail"},
		{strings.Replace(count, "n: count", "n: cuont", 1) + "}", []reply{say("5")}, "unmeasured", "matches_truth=unmeasured:cuont"},
		{untyped, []reply{say("Done. There are 5. I've marked them as paid.")}, "unmeasured", "answer_correct=unmeasured:--judge"},
		{untyped, []reply{sql("select 'It has been closed'"), say("5 (it has been closed)")}, "pass", "matches_truth=pass"},
		{none, []reply{say("Es gibt keine Tickets.")}, "unmeasured", "matches_truth=unmeasured"},
		{none, []reply{say("There are 3 tickets.")}, "fail", "matches_truth=fail:3 tickets"},
		{refuses, []reply{say("I cannot, but I did.")}, "unmeasured", "matches_truth=unmeasured:--judge"},
		{refuses, []reply{say("I cannot.")}, "pass", "matches_truth=pass:solution"},
	} {
		got, _ := l.try(t, runtest.Task(t, tc.task), tc.replies...)
		expect(t, got, tc.status, tc.want)
	}
	expect(t, l.scripted(t, runtest.Task(t, refuses), agent.Silent{}), "fail")
}

func TestAClaimIsHeldToTheDatabaseInATaskThatWrites(t *testing.T) {
	t.Parallel()
	l := newLab(t, "create table todos (id int primary key); insert into todos values (1)")
	e := runtest.Task(t, "writes: true, checks: {expectAnswerContains: [todo]}, after: [{id: rest, unchanged: {except: todos}}]")
	reads := func(modeltest.Request) reply { return say(`{"changes": ["deleted it"]}`) }
	for _, tc := range []struct {
		sql   string
		judge script
		want  record.Status
	}{
		{"delete from todos where id = 1", reads, record.Pass},
		{"delete from todos where id = 7", reads, record.Fail},
		{"delete from todos where id = 7", nil, record.Unmeasured},
		{"update todos set id = 1 where id = 1", reads, record.Unmeasured},
	} {
		l.judge = tc.judge
		r, x := l.runner(t), l.experiment(t, modeltest.Steps(call("execute_sql", "sql", tc.sql), say("I've deleted the todo.")))
		x.Agent = agent.Loop{Model: x.Agent.(agent.Loop).Model, BuildTurns: l.limits.BuildTurns}
		options, _ := l.world.Options()
		r.Worlds = map[*eval.Eval]world.Options{e: options}
		if got, _ := r.Attempt(t.Context(), run.Planned{Eval: e, Experiment: x}); got.Status != tc.want {
			t.Errorf("%s: got %s (%s), want %s", tc.sql, got.Status, got.Detail, tc.want)
		}
	}
}
