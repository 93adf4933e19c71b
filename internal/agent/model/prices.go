package model

import (
	"cmp"
	_ "embed"
	"maps"
	"regexp"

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
