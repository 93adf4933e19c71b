package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/run/store"
)

// These types are the Agent Trajectory Interchange Format of the Harbor framework.
// Harbor refuses a key that it does not know, so all of ours are under "extra".

type object = map[string]any

type atifStep struct {
	ID          int              `json:"step_id"`
	Source      string           `json:"source"`
	Model       string           `json:"model_name,omitempty"`
	Message     string           `json:"message"`
	Reasoning   string           `json:"reasoning_content,omitempty"`
	Calls       []atifCall       `json:"tool_calls,omitempty"`
	Observation *atifObservation `json:"observation,omitempty"`
	Metrics     object           `json:"metrics,omitempty"`
}

type atifCall struct {
	ID        string          `json:"tool_call_id"`
	Function  string          `json:"function_name"`
	Arguments json.RawMessage `json:"arguments"`
}

type atifObservation struct {
	Results []object `json:"results"`
}

// ATIF writes each trial's trajectory, as a line of JSON.
func (r Run) ATIF(w io.Writer) error {
	return r.Trajectories(func(_ string, trajectory []byte) error {
		_, err := w.Write(trajectory)
		return err
	})
}

// Trajectories calls each with every trial's ATIF document, and a file name for it.
func (r Run) Trajectories(each func(name string, trajectory []byte) error) error {
	for _, s := range r.sections {
		for _, t := range s.column.Trials() {
			ev, err := r.Evidence(t)
			if err != nil {
				return err
			}
			run, name := r.RunOf(t), store.TrialFile(t)
			agent := object{"name": t.Experiment, "version": cmp.Or(s.Version, "pgtrial "+run.Meta.ToolVersion), "extra": s.column.Experiment}
			if s.Model != "" {
				agent["model_name"] = s.Model
			}
			steps := atifSteps(ev)
			totals := atifMetrics("total_", t.Usage, t.CostUSD)
			totals["total_steps"] = len(steps)
			doc := object{
				"schema_version": "ATIF-v1.6", "session_id": run.Name() + "/" + name, "agent": agent, "steps": steps, "final_metrics": totals,
				"extra": object{"trial": t, "stop": ev.Stop},
			}
			said := r.notes(t)
			if t.Scripted {
				said = append(said, "The agent is "+scriptedLabel+".")
			}
			if said != nil {
				doc["notes"] = strings.Join(said, " ")
			}
			raw, err := table.Marshal(doc)
			if err == nil {
				err = each(name+".json", append(raw, '\n'))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// atifMetrics counts cached tokens within the prompt's, as ATIF does and we do not.
func atifMetrics(prefix string, u record.Usage, cost *float64) object {
	metrics := object{
		prefix + "prompt_tokens": u.Input + u.CacheRead + u.CacheWrite, prefix + "completion_tokens": u.Output,
		prefix + "cached_tokens": u.CacheRead,
		"extra":                  object{"cache_creation_input_tokens": u.CacheWrite},
	}
	if cost != nil {
		metrics[prefix+"cost_usd"] = *cost
	}
	return metrics
}

func atifSteps(ev *record.Evidence) []*atifStep {
	var steps []*atifStep
	add := func(step atifStep) *atifStep {
		step.ID = len(steps) + 1
		steps = append(steps, &step)
		return &step
	}
	// A model's answer is its last turn's text. A script has no turns.
	answer := func(text string) {
		if last := steps[len(steps)-1]; text != "" && (last.Source != "agent" || last.Message != text) {
			add(atifStep{Source: "agent", Message: text})
		}
	}
	if ev.System != "" {
		add(atifStep{Source: "system", Message: ev.System})
	}
	add(atifStep{Source: "user", Message: ev.Prompt})
	var turn *atifStep // the one that the next call belongs to
	calls := 0
	for _, s := range ev.Steps {
		switch {
		case s.Turn != nil:
			turn = add(atifStep{
				Source: "agent", Model: s.Turn.Model, Message: s.Turn.Text, Reasoning: s.Turn.Thinking, Metrics: atifMetrics("",
					s.Turn.Usage, s.Turn.CostUSD),
			})
		case s.Exchange != nil:
			answer(s.Exchange.Answer)
			add(atifStep{Source: "user", Message: s.Exchange.Prompt})
			turn = nil
		case s.Call != nil:
			step := turn
			if step == nil {
				step = add(atifStep{Source: "agent"})
			}
			if step.Observation == nil {
				step.Observation = new(atifObservation)
			}
			calls++
			id := fmt.Sprintf("call_%d", calls)
			step.Calls = append(step.Calls, atifCall{id, s.Call.Tool, asObject(s.Call.Args)})
			step.Observation.Results = append(step.Observation.Results, object{"source_call_id": id, "content": s.Call.Result})
		}
	}
	answer(ev.Answer)
	return steps
}

// asObject wraps arguments that are not an object, which a model can send and ATIF cannot hold.
func asObject(args json.RawMessage) json.RawMessage {
	switch {
	case bytes.HasPrefix(args, []byte("{")):
		return args
	case len(args) == 0 || string(args) == "null":
		return json.RawMessage("{}")
	}
	return json.RawMessage(`{"input":` + string(args) + "}")
}
