package counterfactual

import (
	"context"
	"slices"

	"pgtrial/internal/world"
)

// Start has a condition for each table, which holds for the rows that were not hidden when a trial began. A user who hands a row
// over to someone else, or makes one for them, has not been kept from it.
type Start map[string]string

// NoteStart is for a world that the agent may change. It writes nothing.
func NoteStart(ctx context.Context, w *world.World, email string) (Start, error) {
	h := &hidden{world: w}
	if err := h.describe(ctx, email); err != nil {
		return nil, err
	}
	keyed := slices.DeleteFunc(h.Tables, func(t relation) bool { return !t.Readable || !t.RLS || t.key() == "" })
	visible, err := h.among(ctx, h.role, keyed, relation.key)
	if err != nil {
		return nil, err
	}
	stored, err := h.among(ctx, h.overseer, keyed, relation.key)
	if err != nil {
		return nil, err
	}
	start := Start{}
	for i, t := range keyed {
		start[t.String()] = visible[i] + " or not " + stored[i]
	}
	return start, nil
}
