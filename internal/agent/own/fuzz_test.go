package own

import (
	"encoding/json"
	"testing"
)

func FuzzReply(f *testing.F) {
	for _, seed := range []string{
		`{"answer": "a", "model": "m", "usage": {"input": 1}, "cost_usd": 0.5, "steps": [1, {}]}`,
		`{"answer": "", "usage": null}`, `{"answer": 1}`, "null",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		reply, err := parse(raw)
		if err != nil {
			return
		}
		// A negative figure would get round --max-cost.
		u := reply.Usage
		if _, err := json.Marshal(reply); err != nil || !json.Valid(raw) || reply.CostUSD != nil && *reply.CostUSD < 0 ||
			u != nil && min(u.Input, u.Output, u.CacheRead, u.CacheWrite) < 0 {
			t.Fatalf("got %+v, %v", reply, err)
		}
	})
}
