package diff

import (
	"maps"
	"slices"

	"pgtrial/internal/access"
	"pgtrial/internal/access/layout"
)

// names says what the objects of one catalog are called in another. What has no counterpart is left out.
type names struct {
	objects map[string]string            // by ID
	columns map[string]map[string]string // by the ID of their object
	labels  map[string]string            // only those that were renamed
	guessed []string                     // the renames that no OID vouches for, as "a as b"
}

func newNames() *names {
	return &names{objects: map[string]string{}, columns: map[string]map[string]string{}, labels: map[string]string{}}
}

// match pairs the objects of two catalogs. If b is a later state of a's own database, OIDs and attribute numbers say which is
// which, and names stand in only for what was dropped and made again. Otherwise there are only names and shapes to go by.
func match(a, b *catalog, sameDatabase bool) *names {
	n := newNames()
	sameKind := func(x, y *object) bool { return (x.Kind == "function") == (y.Kind == "function") }
	pairs := pairUp(a.Objects, b.Objects,
		func(x, y *object) bool {
			return x.ID == y.ID && (x.OID == y.OID || !sameDatabase || replaces(y, x, a, b))
		},
		func(x, y *object) bool { return sameDatabase && x.OID == y.OID },
		func(x, y *object) bool {
			return x.Schema == y.Schema && x.Name == y.Name && sameKind(x, y) && alike(x, y)
		},
		// A function is often renamed by making another. To pair two that only look alike costs nothing, as both are tried.
		func(x, y *object) bool {
			return (!sameDatabase || x.Kind == "function") && x.Kind == y.Kind && x.Columns != nil && slices.Equal(x.Columns, y.Columns)
		})
	for _, x := range a.Objects {
		y, paired := pairs[x]
		if !paired {
			continue
		}
		if !sameDatabase && x.Kind != "function" && x.ID != y.ID {
			n.guessed = append(n.guessed, short(x.ID)+" as "+short(y.ID))
		}
		n.objects[x.ID], n.columns[x.ID] = y.ID, map[string]string{}
		numbered := sameDatabase && x.OID == y.OID
		columns := pairUp(x.Columns, y.Columns,
			func(c, d column) bool { return numbered && c.Number == d.Number },
			func(c, d column) bool { return c.Name == d.Name },
			func(c, d column) bool {
				return c.Number == d.Number && c.SQL == d.SQL && (x.Kind == "function" || !sameDatabase && len(x.Columns) == len(y.Columns))
			})
		for _, c := range x.Columns {
			if d, paired := columns[c]; paired {
				if n.columns[x.ID][c.Name] = d.Name; !sameDatabase && c.Name != d.Name && x.Kind != "function" {
					n.guessed = append(n.guessed, short(x.ID)+"."+c.Name+" as "+d.Name)
				}
			}
		}
	}
	for oid, label := range a.Labels {
		if now := b.Labels[oid]; sameDatabase && now != "" && now != label {
			n.labels[label] = now
		}
	}
	return n
}

// replaces reports whether y was made to take the place of x, whose name it has. A view over a renamed table does not.
func replaces(y, x *object, earlier, later *catalog) bool {
	has := func(c *catalog, o *object) bool {
		return slices.ContainsFunc(c.Objects, func(other *object) bool { return other.OID == o.OID })
	}
	return !has(earlier, y) && (x.Kind == y.Kind || !has(later, x)) && alike(x, y)
}

// alike is false for a table that has only its name in common with another, and half of its columns at most.
func alike(x, y *object) bool {
	common := filter(x.Columns, func(c column) bool {
		return slices.ContainsFunc(y.Columns, func(d column) bool { return c.Name == d.Name })
	})
	return x.Kind != "r" || 2*len(common) > len(x.Columns)
}

// pairUp pairs items of a with items of b, each at most once, by the first of tests that holds for two that are left.
func pairUp[T comparable](a, b []T, tests ...func(x, y T) bool) map[T]T {
	pairs, left := map[T]T{}, slices.Clone(b)
	for _, test := range tests {
		for _, x := range a {
			if _, paired := pairs[x]; paired {
				continue
			}
			if i := slices.IndexFunc(left, func(y T) bool { return test(x, y) }); i >= 0 {
				pairs[x] = left[i]
				left = slices.Delete(left, i, i+1)
			}
		}
	}
	return pairs
}

// then returns the names after n and next, in turn.
func (n *names) then(next *names) *names {
	both := &names{objects: map[string]string{}, columns: map[string]map[string]string{}, labels: maps.Clone(next.labels)}
	both.guessed = slices.Concat(n.guessed, next.guessed)
	for id, middle := range n.objects {
		if next.objects[middle] == "" {
			continue
		}
		both.objects[id], both.columns[id] = next.objects[middle], map[string]string{}
		for name, between := range n.columns[id] {
			if now, kept := next.columns[middle][between]; kept {
				both.columns[id][name] = now
			}
		}
	}
	return both
}

// reversed returns the names from the second catalog to the first.
func (n *names) reversed() *names {
	back := newNames()
	for id, now := range n.objects {
		back.objects[now], back.columns[now] = id, map[string]string{}
		for name, renamed := range n.columns[id] {
			back.columns[now][renamed] = name
		}
	}
	for label, now := range n.labels {
		back.labels[now] = label
	}
	return back
}

// value returns what stands for val in c, which is a column of the second catalog.
func (n *names) value(c *layout.Column, val any) any {
	if list, ok := val.([]any); ok && c != nil && c.Type.Element != nil {
		list = slices.Clone(list)
		for i := range list {
			list[i] = n.value(c.Type.Element, list[i])
		}
		return list
	}
	if text, _ := val.(string); n.labels[text] != "" && c != nil && slices.Contains(access.Labels(c), n.labels[text]) &&
		!slices.Contains(access.Labels(c), text) {
		return n.labels[text]
	}
	return val
}

// values returns a row of the object id as to, its counterpart, would have it, without the columns that to lacks.
func (n *names) values(id string, to *layout.Relation, values row) row {
	if values == nil {
		return nil
	}
	renamed := row{}
	for name, val := range values {
		if now, kept := n.columns[id][name]; kept && to != nil {
			renamed[now] = n.value(to.Column(now), val)
		} else if kept {
			renamed[now] = val
		}
	}
	return renamed
}
