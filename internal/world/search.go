package world

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

//go:embed sql/readable_tables.sql
var readableTablesSQL string

// Shows names a table whose row level security lets p read text, or returns "".
// Views and unprotected tables do not count: they are how rows leak.
func (w *World) Shows(ctx context.Context, p *Persona, text string) (string, error) {
	found, err := w.search(ctx, p, true, []string{text})
	return found[text], err
}

// Lacks returns the texts that no table holds, for anyone.
func (w *World) Lacks(ctx context.Context, texts []string) ([]string, error) {
	// Every trial asks. A text that was once found in a read-only world is still there, so it is not looked for again.
	texts = slices.DeleteFunc(slices.Clone(texts), func(text string) bool {
		_, held := w.held.Load(text)
		return held && !w.options.Writable
	})
	if len(texts) == 0 {
		return nil, nil
	}
	found, err := w.search(ctx, w.inspector, false, texts)
	if err != nil {
		return nil, err
	}
	var lacking []string
	for _, text := range texts {
		if found[text] == "" {
			lacking = append(lacking, text)
		} else {
			w.held.Store(text, true)
		}
	}
	return lacking, nil
}

// search finds, for each text, a table with a row that has it, in any letter case.
// A text may run over neighbouring columns, as a first and a last name do.
func (w *World) search(ctx context.Context, p *Persona, protected bool, texts []string) (found map[string]string, err error) {
	var tables []struct{ Name, Columns string }
	if err := w.Catalog(ctx, p, &tables, readableTablesSQL, strconv.FormatBool(protected)); err != nil || len(tables) == 0 {
		return nil, err
	}
	wanted, _ := json.Marshal(texts) // only strings
	args, selects := []string{string(wanted)}, make([]string, len(tables))
	for i, t := range tables {
		args = append(args, t.Name)
		selects[i] = fmt.Sprintf("select $%d::text, lower(%s) from %s", len(args), t.Columns, t.Name)
	}
	// The CTE is read only as far as the last text that is found.
	sql := "with stored (name, text) as materialized (" + strings.Join(selects, " union all ") + ")" +
		" select json_object_agg(wanted, (select name from stored where strpos(text collate \"default\", lower(wanted)) > 0 limit 1))" +
		" from json_array_elements_text($1) as wanted"
	err = w.Catalog(ctx, p, &found, sql, args...)
	return found, err
}
