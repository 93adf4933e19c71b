package model

import (
	"cmp"
	_ "embed"
	"maps"
	"regexp"
	"sync"

	"pgtrial/internal/base/strict"
	"pgtrial/internal/record"
)

// Price is in USD for a million tokens.
type Price struct {
	Input      float64  `json:"input"`
	Output     float64  `json:"output"`
	CacheRead  *float64 `json:"cache_read"`  // Input, if it is not given
	CacheWrite *float64 `json:"cache_write"` // likewise
	// A request with more than LongInput tokens of input costs LongFactor times as much.
	LongInput  int64   `json:"long_input"`
	LongFactor float64 `json:"long_factor"`
	// LongOutputFactor takes LongFactor's place for the output, if it is given.
	LongOutputFactor float64 `json:"long_output_factor"`

	Lines strict.Lines `json:"-"`
}

// Prices are by model name.
type Prices map[string]Price

//go:embed prices.yaml
var pricesYAML string

// PricesWith returns the built-in prices, overridden by own.
func PricesWith(own Prices) (Prices, error) {
	var prices Prices
	if err := strict.Decode("prices.yaml", pricesYAML, &prices); err != nil {
		return nil, err
	}
	maps.Copy(prices, own)
	return prices, nil
}

var dateSuffix = regexp.MustCompile(`-\d{4}-?\d\d-?\d\d$`)

// Cost prices one request, or returns nil for a model that has no price: a
// guess would pass or fail a budget for no reason.
func (ps Prices) Cost(model string, u record.Usage) *float64 {
	p, ok := ps[model]
	if !ok {
		if p, ok = ps[dateSuffix.ReplaceAllString(model, "")]; !ok {
			return nil
		}
	}
	orInput := func(price *float64) float64 {
		if price == nil {
			return p.Input
		}
		return *price
	}
	input := float64(u.Input)*p.Input + float64(u.CacheRead)*orInput(p.CacheRead) + float64(u.CacheWrite)*orInput(p.CacheWrite)
	output := float64(u.Output) * p.Output
	if p.LongFactor > 0 && u.Input+u.CacheRead+u.CacheWrite > p.LongInput {
		input, output = input*p.LongFactor, output*cmp.Or(p.LongOutputFactor, p.LongFactor)
	}
	return new((input + output) / 1e6)
}

// Budget is what a run may spend. A nil one has no cap. It is safe for concurrent use.
type Budget struct {
	CapUSD float64

	mu    sync.Mutex
	spent float64
}

// Pay adds a cost to what has been spent. It ignores nil, which is an unknown cost.
func (b *Budget) Pay(costUSD *float64) {
	if b == nil || costUSD == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent += *costUSD
}

// Empty reports whether the cap has been reached.
func (b *Budget) Empty() bool { return b != nil && b.Spent() >= b.CapUSD }

// Spent is all that has been paid.
func (b *Budget) Spent() float64 {
	if b == nil {
		return 0
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}
