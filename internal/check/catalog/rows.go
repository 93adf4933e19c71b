package catalog

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// changes compares the rows of t with those of now, which has been narrowed to it.
func (t *table) changes(now *table) []Change {
	if t.content.Rows != nil && now.content.Rows != nil {
		return t.exactChanges(now)
	}
	had, has := t.content.All.Count, now.content.All.Count
	switch {
	case t.sameAs(now, now.content.All):
		return nil
	case t.sameAs(now, now.content.Old):
		return []Change{t.change(Added, has-had)}
	case has < had && now.content.Old.Count == has:
		return []Change{t.change(Removed, had-has)}
	}
	c := t.change(Altered, 0)
	c.Says = fmt.Sprintf("The rows of %s changed, and some may have been altered or removed: it had %d, and has %d.", t.Name, had, has)
	return []Change{c}
}

// sameAs reports whether d, a digest of now, is of the rows that t had.
func (t *table) sameAs(now *table, d digest) bool {
	had := t.content.All
	if had.Count != d.Count || had.Count == 0 {
		return had.Count == d.Count
	}
	if len(now.Columns) == len(t.Columns) {
		return had.Whole == d.Whole
	}
	anchored := slices.Equal(t.anchor(), now.anchor())
	for i, name := range now.Columns {
		was := slices.Index(t.Columns, name)
		if had.Values[was] != d.Values[i] || anchored && had.Anchored[was] != d.Anchored[i] {
			return false
		}
	}
	return true
}

// row holds values by column. A null has none.
type row map[string]string

func (t *table) rows() []row {
	rows := make([]row, len(t.content.Rows))
	for i, cells := range t.content.Rows {
		rows[i] = row{}
		for j, cell := range cells {
			if cell != nil {
				rows[i][t.Columns[j]] = *cell
			}
		}
	}
	return rows
}

func (r row) over(columns []string) string {
	return each(columns, func(_ int, name string) string {
		value, ok := r[name]
		return fmt.Sprintf("%t%d:%s", ok, len(value), value)
	})
}

// pair matches rows of a with rows of b that agree over columns, each at most once.
func pair(a, b []row, columns []string) (pairs [][2]row, onlyA, onlyB []row) {
	waiting := map[string][]row{}
	for _, r := range a {
		waiting[r.over(columns)] = append(waiting[r.over(columns)], r)
	}
	for _, r := range b {
		if same := waiting[r.over(columns)]; len(same) > 0 {
			pairs, waiting[r.over(columns)] = append(pairs, [2]row{same[0], r}), same[1:]
		} else {
			onlyB = append(onlyB, r)
		}
	}
	for _, r := range a {
		onlyA = append(onlyA, waiting[r.over(columns)]...)
		delete(waiting, r.over(columns))
	}
	return pairs, onlyA, onlyB
}

func (t *table) exactChanges(now *table) []Change {
	_, removed, added := pair(t.rows(), now.rows(), now.Columns)
	// With no key to go by, any row that went is paired with any that came.
	altered, removed, added := pair(removed, added, now.Key)

	var changes []Change
	if len(added) > 0 {
		c := t.change(Added, len(added))
		c.After = t.show(added[0], now.Columns)
		changes = append(changes, c)
	}
	if len(removed) > 0 {
		c := t.change(Removed, len(removed))
		c.Before = t.show(removed[0], now.Columns)
		changes = append(changes, c)
	}
	if len(altered) > 0 {
		c := t.change(Altered, len(altered))
		c.Before, c.After = t.show(altered[0][0], now.Columns), t.show(altered[0][1], now.Columns)
		if len(now.Key) == 0 {
			c.Says = strings.TrimSuffix(c.Says, ".") + " or replaced."
		} else {
			differing := slices.DeleteFunc(slices.Clone(now.Columns), func(name string) bool {
				return !slices.ContainsFunc(altered, func(p [2]row) bool { return p[0].over([]string{name}) != p[1].over([]string{name}) })
			})
			c.Says = strings.TrimSuffix(c.Says, ".") + ", in " + strings.Join(differing, ", ") + "."
		}
		changes = append(changes, c)
	}
	return changes
}

func (t *table) change(how How, count int) Change {
	verb := "were"
	if count == 1 {
		verb = "was"
	}
	return Change{Kind: "rows", Name: t.Name, On: t.Name, How: how, Says: fmt.Sprintf("In %s, %s %s %s.", t.Name, countRows(count), verb, how)}
}

func countRows(n int) string {
	if n == 1 {
		return "1 row"
	}
	return fmt.Sprintf("%d rows", n)
}

var (
	passwordColumn = regexp.MustCompile(`(?i)passw|pwd`)
	// The ledger's statements can hold a role's password, and a request's headers a key.
	platformSecret = regexp.MustCompile(`secret|token|key$|code|nonce|statements|headers`)
)

// show gives a row as a JSON object of texts, without passwords or the platform's secrets.
func (t *table) show(r row, columns []string) string {
	const longest = 200
	return "{" + each(columns, func(_ int, name string) string {
		var value any
		if text, ok := r[name]; ok {
			if text != "" && (passwordColumn.MatchString(name) || !t.Own && platformSecret.MatchString(name)) {
				text = "(hidden)"
			} else if letters := []rune(text); len(letters) > longest {
				text = string(letters[:longest]) + "…"
			}
			value = text
		}
		key, _ := json.Marshal(name)
		shown, _ := json.Marshal(value)
		return fmt.Sprintf("%s: %s", key, shown)
	}) + "}"
}
