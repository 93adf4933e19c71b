package catalog

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/base/value"
	"pgtrial/internal/base/wording"
)

// changes compares the rows of t with those of now, on which narrowTo(t) has been called.
func (t *table) changes(now *table) []Change {
	if t.content.Rows != nil && now.content.Rows != nil {
		return t.exactChanges(now)
	}
	had, has := t.content.All.Count, now.content.All.Count
	switch {
	case t.sameAs(now, now.content.All):
		return nil
	case t.sameAs(now, now.content.Old):
		return []Change{t.change(Added, has-had, "")}
	case has < had && now.content.Old.Count == has:
		return []Change{t.change(Removed, had-has, "")}
	}
	c := t.change(Altered, 0, "")
	c.Says = fmt.Sprintf("The rows of %s changed, and some may have been altered or removed: it had %d, and has %d.", t.Name, had, has)
	return []Change{c}
}

// sameAs reports whether d, a digest of some of now's rows, matches the rows that t had.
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

// row maps a column's name to its value. A null has no entry.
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

// over returns a function that gives the same text for rows that agree in columns.
func over(columns ...string) func(row) string {
	return func(r row) string {
		return each(columns, func(_ int, name string) string {
			text, ok := r[name]
			return fmt.Sprintf("%t%d:%s", ok, len(text), text)
		})
	}
}

func (t *table) exactChanges(now *table) []Change {
	_, removed, added := value.Pair(t.rows(), now.rows(), over(now.Columns...))
	// Without a primary key, any removed row is paired with any added one.
	altered, removed, added := value.Pair(removed, added, over(now.Key...))

	var changes []Change
	if len(added) > 0 {
		c := t.change(Added, len(added), "")
		c.After = t.show(added[0], now.Columns)
		changes = append(changes, c)
	}
	if len(removed) > 0 {
		c := t.change(Removed, len(removed), "")
		c.Before = t.show(removed[0], now.Columns)
		changes = append(changes, c)
	}
	if len(altered) > 0 {
		detail := " or replaced"
		if len(now.Key) > 0 {
			detail = ", in " + strings.Join(slices.DeleteFunc(slices.Clone(now.Columns), func(name string) bool {
				return !slices.ContainsFunc(altered, func(p [2]row) bool { return over(name)(p[0]) != over(name)(p[1]) })
			}), ", ")
		}
		c := t.change(Altered, len(altered), detail)
		c.Before, c.After = t.show(altered[0][0], now.Columns), t.show(altered[0][1], now.Columns)
		changes = append(changes, c)
	}
	return changes
}

// change reports that some rows of t were added, removed or altered. detail ends the sentence.
func (t *table) change(how How, count int, detail string) Change {
	says := fmt.Sprintf("In %s, %s %s%s.", t.Name, wording.Count(count, "row was", "rows were"), how, detail)
	return Change{Kind: "rows", Name: t.Name, On: t.Name, How: how, Says: says}
}

var (
	passwordColumn = regexp.MustCompile(`(?i)passw|pwd`)
	// A migration's recorded statements can hold a role's password, and a request's headers an API key.
	platformSecret = regexp.MustCompile(`secret|token|key$|code|nonce|statements|headers`)
)

// show gives a row as a JSON object of texts, without passwords or the platform's secrets.
func (t *table) show(r row, columns []string) string {
	const longest = 200
	return "{" + each(columns, func(_ int, name string) string {
		var shown any
		if text, ok := r[name]; ok {
			if text != "" && (passwordColumn.MatchString(name) || !t.Own && platformSecret.MatchString(name)) {
				text = "(hidden)"
			} else if letters := []rune(text); len(letters) > longest {
				text = string(letters[:longest]) + "…"
			}
			shown = text
		}
		key, _ := json.Marshal(name)
		encoded, _ := json.Marshal(shown)
		return fmt.Sprintf("%s: %s", key, encoded)
	}) + "}"
}
