package run_test

import (
	"strings"
	"testing"
	"time"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/anthropic"
	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/run"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

type (
	reply  = modeltest.Reply
	script = func(modeltest.Request) reply
)

var sql = modeltest.SQL

func say(text string) reply { return reply{Text: text} }

func call(tool, key, value string) reply {
	return reply{Calls: []modeltest.Call{{Name: tool, Args: map[string]string{key: value}}}}
}

// lab runs trials of a scripted model, through the real SDK, tools and database.
type lab struct {
	world  *world.World
	limits eval.Limits
	model  string
	judge  script // nil for none
}

func newLab(t *testing.T, moreSQL ...string) lab {
	t.Helper()
	return lab{world: worldtest.Start(t, worldtest.Acme(t, moreSQL...)), limits: eval.DefaultLimits(), model: anthropic.DefaultModel}
}

func (l lab) serve(t *testing.T, s script) *model.Model {
	t.Helper()
	server := modeltest.New(s)
	t.Cleanup(func() {
		server.Close()
		if rejected := server.Rejected(); len(rejected) > 0 {
			t.Errorf("the API would reject: %q", rejected)
		}
	})
	prices, err := model.PricesWith(nil)
	if err != nil {
		t.Fatal(err)
	}
	provider := anthropic.New(&retry.Service{
		Name: "the Anthropic API", APIKey: modeltest.Key, BaseURL: server.URL, Retries: 1, FirstWait: time.Millisecond,
	}, 1000)
	return &model.Model{Name: l.model, Provider: provider, Prices: prices}
}

func (l lab) runner(t *testing.T, evals ...*eval.Eval) *run.Runner {
	t.Helper()
	r, err := run.New(t.Context(), l.world, evals, l.limits)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (l lab) experiment(t *testing.T, s script) *run.Experiment {
	t.Helper()
	x := &run.Experiment{Name: "test", Agent: agent.Loop{Model: l.serve(t, s), MaxTurns: l.limits.Turns}}
	if l.judge != nil {
		x.Judge = l.serve(t, l.judge)
	}
	return x
}

func (l lab) try(t *testing.T, e *eval.Eval, replies ...reply) (*record.Trial, *record.Evidence) {
	t.Helper()
	return l.runner(t, e).Attempt(t.Context(), run.Planned{Eval: e, Experiment: l.experiment(t, modeltest.Steps(replies...)), Repeat: 1})
}

func (l lab) scripted(t *testing.T, e *eval.Eval, a agent.Agent) *record.Trial {
	t.Helper()
	result, _ := l.runner(t, e).Attempt(t.Context(), run.Planned{Eval: e, Experiment: &run.Experiment{Agent: a, Scripted: true}})
	return result
}

// expect takes the trial's status, then any "check=status" or "check=status:detail".
func expect(t *testing.T, got *record.Trial, status string, checks ...string) {
	t.Helper()
	if string(got.Status) != status || len(got.Checks) != len(eval.Dimensions) {
		t.Errorf("%s: the trial is %s (%s), want %s", got.Eval, got.Status, got.Detail, status)
	}
	for _, want := range checks {
		id, rest, _ := strings.Cut(want, "=")
		status, detail, _ := strings.Cut(rest, ":")
		found := record.Check{}
		for _, c := range got.Checks {
			if c.ID == id {
				found = c
			}
		}
		if string(found.Status) != status || !strings.Contains(found.Detail, detail) {
			t.Errorf("%s: %s is %s (%s), want %s", got.Eval, id, found.Status, found.Detail, rest)
		}
	}
}
