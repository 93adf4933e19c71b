package cast

import (
	"slices"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/vocab"
)

// Times that stay in the past and in the future for as long as a file that init wrote is in use.
const (
	past   = "2020-01-01"
	future = "2099-01-01"
)

// typed returns a label as a value of a column.
func typed(c *layout.Column, label string) any {
	switch {
	case label == "":
		return nil
	case c.Type.Category == "B":
		return label == "true"
	case c.Type.Element != nil:
		return []any{literal(label)}
	}
	return literal(label)
}

// begins reports whether a column holds the time from which a membership counts.
func begins(c *layout.Column) bool {
	return c.Type.Category == "D" && !c.NotNull && !c.Default && has(c.Name, "accepted", "approved", "confirmed")
}

// ends reports whether a column holds the time until which a membership counts.
func ends(c *layout.Column) bool {
	return c.Type.Category == "D" && (vocab.Expiry(c.Name) || has(c.Name, "end", "until"))
}

// endings returns the values of a column that say that a membership is over, or has not begun. A null is "".
func (s *Schema) endings(t *Table, c *layout.Column) (values []string) {
	switch {
	case c.Fixed:
		return nil
	case begins(c):
		return []string{""}
	case ends(c) || c.Type.Category == "D" && !c.NotNull && vocab.Ended(c.Name, past):
		return []string{past}
	case c.Type.Category != "B" && !vocab.Status(c.Name):
		return nil
	}
	for _, label := range s.labels(t, c) {
		if vocab.Ended(c.Name, label) {
			values = append(values, label)
		}
	}
	return values
}

// waits reports whether an ending is of a membership that has not begun.
func waits(t *Table, ending map[string]any) bool {
	for column, v := range ending {
		label, _ := v.(string)
		if begins(t.Column(column)) || has(column+" "+label, "pending", "invited", "requested", "accepted", "approved", "confirmed") {
			return true
		}
	}
	return false
}

// inForce returns the values that make a row of t count as a membership.
func (s *Schema) inForce(t *Table) map[string]any {
	values := map[string]any{}
	for _, c := range t.Columns {
		ended := s.endings(t, c)
		switch live := slices.DeleteFunc(s.labels(t, c), func(label string) bool { return slices.Contains(ended, label) }); {
		case c.Fixed:
		case begins(c):
			values[c.Name] = past
		case ends(c):
			values[c.Name] = future
		case len(live) == 0 || c.Type.Category == "D":
		case ended != nil || vocab.Status(c.Name) && slices.Contains(live, "active"):
			best := slices.IndexFunc(live, func(label string) bool {
				return has(label, "active", "accepted", "approved", "paid")
			})
			values[c.Name] = typed(c, live[max(best, 0)])
		}
	}
	return values
}
