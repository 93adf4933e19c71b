package model

import "sync"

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
func (b *Budget) Empty() bool {
	if b == nil {
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent >= b.CapUSD
}

// Spent is all that has been paid.
func (b *Budget) Spent() float64 {
	if b == nil {
		return 0
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}
