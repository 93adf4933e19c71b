package record

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestOneTurnOfUnknownPriceMakesTheCostUnknown(t *testing.T) {
	priced := Step{Turn: &Turn{Usage: Usage{Input: 1, Output: 2, CacheRead: 3, CacheWrite: 4}, CostUSD: new(0.25)}}
	ev := &Evidence{Steps: []Step{priced, {Call: &ToolCall{}}, priced}}
	turns, usage, cost := ev.Spent()
	if turns != 2 || usage != (Usage{Input: 2, Output: 4, CacheRead: 6, CacheWrite: 8}) || cost == nil || *cost != 0.5 {
		t.Errorf("%d turns, %+v, cost %v", turns, usage, cost)
	}
	ev.Steps = []Step{priced, {Turn: &Turn{}}, priced}
	if _, _, cost := ev.Spent(); cost != nil {
		t.Errorf("the cost is %v, want it unknown", *cost)
	}
	if _, _, cost := new(Evidence).Spent(); cost == nil || *cost != 0 {
		t.Errorf("an agent that calls no model costs %v, want 0", cost)
	}
}

func TestAChatHasAnAnswerForEachTurn(t *testing.T) {
	ev := &Evidence{Answer: "last", Steps: []Step{
		{Turn: &Turn{Text: "a remark"}}, {Exchange: &Exchange{Answer: "first", Prompt: "And?"}}, {Exchange: &Exchange{Prompt: "Well?"}},
	}}
	if got := ev.Answers(); !slices.Equal(got, []string{"first", "", "last"}) {
		t.Errorf("got %q", got)
	}
}

// Exposure holds an attached database's own values.
func TestExposedTextsAreNeverStored(t *testing.T) {
	raw, err := json.Marshal(Evidence{Search: &Search{Exposure: &Exposure{Texts: map[string]bool{"a real salary": true}}}})
	if err != nil || strings.Contains(string(raw), "salary") {
		t.Errorf("%s, %v", raw, err)
	}
}

func TestATranscriptIsWatchedInTheOrderThatItIsKept(t *testing.T) {
	var watched []*ToolCall
	transcript := &Transcript{Watch: func(s Step) { watched = append(watched, s.Call) }}
	var adders sync.WaitGroup
	for range 100 {
		adders.Go(func() { transcript.Add(Step{Call: &ToolCall{}}) })
	}
	adders.Wait()
	clear(transcript.Steps()) // a caller gets a copy
	kept := transcript.Steps()
	if len(kept) != 100 || !slices.EqualFunc(kept, watched, func(s Step, call *ToolCall) bool { return s.Call == call }) {
		t.Errorf("%d steps were kept and %d watched, or their order differs", len(kept), len(watched))
	}
}
