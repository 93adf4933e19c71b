package runner

import (
	"slices"

	"pgtrial/internal/model"
	"pgtrial/internal/trial"
)

// setThinkingApart moves what is in think tags out of ev's answers. A user's own agent may pass on its model's text as it came.
func setThinkingApart(ev *trial.Evidence) {
	said := func(answer string) string {
		answer, thought := model.SplitThinking(answer)
		ev.Thinking = model.Paragraphs(ev.Thinking, thought)
		return answer
	}
	ev.Steps = slices.Clone(ev.Steps)
	for i, step := range ev.Steps {
		if step.Exchange != nil {
			ev.Steps[i].Exchange = &trial.Exchange{Answer: said(step.Exchange.Answer), Prompt: step.Exchange.Prompt}
		}
	}
	ev.Answer = said(ev.Answer)
}
