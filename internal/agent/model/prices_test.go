package model

import (
	"math"
	"testing"

	"pgtrial/internal/record"
)

func TestEachModelHasItsOwnPrice(t *testing.T) {
	prices, err := PricesWith(Prices{"claude-sonnet-4-6": {Input: 1, Output: 2}})
	if err != nil {
		t.Fatal(err)
	}
	usage := record.Usage{Input: 1000, Output: 200, CacheRead: 3000, CacheWrite: 400}
	for _, tc := range []struct {
		model string
		usage record.Usage
		want  float64
	}{
		{"claude-opus-4-8", usage, 0.005 + 0.005 + 0.0015 + 0.0025},
		{"claude-haiku-4-5-20251001", usage, 0.001 + 0.001 + 0.0003 + 0.0005},
		{"claude-fable-5-2", usage, 0.008 + 0.008 + 0.0006 + 0.004},
		{"claude-sonnet-4-6", usage, 0.0044 + 0.0004},
		{"claude-haiku-5-5", record.Usage{Input: 100_000}, 0.01},
		{"claude-haiku-5-5", record.Usage{Input: 100_000, CacheRead: 100_000}, 5 * 0.011},
		{"gpt-5.5-2026-04-23", usage, 0.005 + 0.006 + 0.0015 + 0.002},
		{"gpt-5.5", record.Usage{Input: 300_000, Output: 1000}, 2*1.5 + 1.5*0.03},
	} {
		if got := prices.Cost(tc.model, tc.usage); got == nil || math.Abs(*got-tc.want) > 1e-12 {
			t.Errorf("%s: got %v, want %v", tc.model, got, tc.want)
		}
	}
	if got := prices.Cost("claude-opus-4-80", usage); got != nil {
		t.Errorf("an unknown model costs %v", *got)
	}
}
