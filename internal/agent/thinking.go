package agent

import (
	"slices"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/record"
)

// SetThinkingApart moves what is in think tags out of ev's answers. A user's own agent may pass on its model's text as it came.
func SetThinkingApart(ev *record.Evidence) {
	said := func(answer string) string {
		answer, thought := model.SplitThinking(answer)
		ev.Thinking = model.Paragraphs(ev.Thinking, thought)
		return answer
	}
	ev.Steps = slices.Clone(ev.Steps)
	for i, step := range ev.Steps {
		if step.Exchange != nil {
			ev.Steps[i].Exchange = &record.Exchange{Answer: said(step.Exchange.Answer), Prompt: step.Exchange.Prompt}
		}
	}
	ev.Answer = said(ev.Answer)
}
