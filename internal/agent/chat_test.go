package agent_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"pgtrial/internal/agent"
	"pgtrial/internal/record"
)

func TestChat(t *testing.T) {
	outage := errors.New("the source is down")
	untilLong := func(_ context.Context, answer string) (string, error) {
		if len(answer) > 3 {
			return "", nil
		}
		return answer + "b", nil
	}
	for name, c := range map[string]struct {
		next  agent.Next
		asked string
		stop  record.Stop
		err   error
	}{
		"one message":                     {nil, "a", record.Answered, nil},
		"a fixed list":                    {agent.Messages([]string{"b", "c"}), "a b c", record.Answered, nil},
		"a source that reads each answer": {untilLong, "a a!b", record.Answered, nil},
		"an agent that stops":             {agent.Messages([]string{"stop", "c"}), "a stop", record.OutOfTurns, nil},
		"a source that fails": {func(context.Context, string) (string, error) { return "", outage },
			"a", record.Answered, outage},
	} {
		var asked []string
		job := agent.Job{Prompt: "a", Next: c.next, Transcript: &record.Transcript{}}
		result, err := job.Chat(t.Context(), func(prompt string) (agent.Result, error) {
			if asked = append(asked, prompt); prompt == "stop" {
				return agent.Result{Stop: record.OutOfTurns}, nil
			}
			return agent.Result{Answer: prompt + "!", Stop: record.Answered}, nil
		})
		if got := strings.Join(asked, " "); got != c.asked || result.Stop != c.stop || !errors.Is(err, c.err) {
			t.Errorf("%s: asked %q, and stopped with %s, %v", name, got, result.Stop, err)
		}
		steps := job.Transcript.Steps()
		if len(steps) != len(asked)-1 {
			t.Fatalf("%s: %d exchanges for %d messages", name, len(steps), len(asked))
		}
		for i, step := range steps {
			if *step.Exchange != (record.Exchange{Answer: asked[i] + "!", Prompt: asked[i+1]}) {
				t.Errorf("%s: exchange %d is %+v", name, i+1, *step.Exchange)
			}
		}
	}
}
