package world

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
)

// Mark is a snapshot of the rows and sequences of a writable world, to Rewind to. It does not cover the catalog.
type Mark struct {
	session *Session
	role    string // SQL that switches to a role that can read and write every row
	tables  []*markedTable
	then    string // SQL that sets the sequences, and refreshes the materialized views
	epoch   string // a transaction id; rows with a newer xmin were written after the mark
}

type markedTable struct {
	name  string
	count int
	rows  []byte
}

//go:embed sql/mark.sql
var markSQL string

// Mark notes the present state. The caller ends the mark before it closes the world.
func (w *World) Mark(ctx context.Context) (_ *Mark, err error) {
	var found struct {
		Tables    []string `json:"tables"`
		Sequences []string `json:"sequences"`
		Refresh   string   `json:"refresh"`
	}
	if err := (Neutral{w}).Inspect(ctx, &found, markSQL); err != nil {
		return nil, err
	}
	overseer, err := w.Overseer(ctx)
	if err != nil {
		return nil, err
	}
	m := &Mark{role: "set local role " + overseer + "; set local session_replication_role = replica; "}
	if m.session, err = w.Session(ctx, map[string]string{
		"search_path": "pg_catalog, pg_temp", "statement_timeout": "0", "idle_session_timeout": "0",
	}); err != nil {
		return nil, err
	}
	for _, name := range found.Tables {
		m.tables = append(m.tables, &markedTable{name: name})
	}
	if err := m.take(ctx, found.Sequences, "set local search_path = "+w.about.OwnerSearchPath+"; "+found.Refresh); err != nil {
		m.End()
		return nil, fmt.Errorf("noting the rows: %w", err)
	}
	return m, nil
}

func (m *Mark) take(ctx context.Context, sequences []string, refresh string) error {
	if _, err := m.run(ctx, "begin; "+m.role); err != nil {
		return err
	}
	for _, t := range m.tables {
		var rows bytes.Buffer
		tag, err := m.session.PgConn().CopyTo(ctx, &rows, "copy "+t.name+" to stdout")
		if err != nil {
			return err
		}
		t.rows, t.count = rows.Bytes(), int(tag.RowsAffected())
	}
	for _, name := range sequences {
		state, err := m.run(ctx, "select format('select setval(%L, %s, %L); ', tableoid::regclass, last_value, is_called) from "+name)
		if err != nil {
			return err
		}
		m.then += string(state[0][0])
	}
	m.then += "reset role; " + refresh
	return m.commit(ctx, "")
}

// run returns the rows of the last statement.
func (m *Mark) run(ctx context.Context, sql string) ([][][]byte, error) {
	results, err := m.session.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, err
	}
	return results[len(results)-1].Rows, nil
}

func (m *Mark) commit(ctx context.Context, last string) error {
	epoch, err := m.run(ctx, last+"select pg_catalog.pg_current_xact_id()::xid")
	if err == nil {
		m.epoch = string(epoch[0][0])
		_, err = m.run(ctx, "commit")
	}
	return err
}

// Rewind puts the rows back. After an error the world is of no further use.
func (m *Mark) Rewind(ctx context.Context) error {
	m.session.world.mu.Lock()
	m.session.world.setUp = nil // what it wrote may go
	m.session.world.mu.Unlock()
	isNew := "age(xmin) < age('" + m.epoch + "'::xid)"
	var counts []string
	for i, t := range m.tables {
		counts = append(counts, fmt.Sprintf("select %d, count(*), count(*) filter (where %s) from only %s", i, isNew, t.name))
	}
	found, err := m.run(ctx, "begin; "+m.role+strings.Join(counts, " union all "))
	for _, row := range found {
		number := func(i int) int { n, _ := strconv.Atoi(string(row[i])); return n }
		switch t, all, added := m.tables[number(0)], number(1), number(2); {
		case err != nil:
		case all-added != t.count: // some have gone, or were changed
			if _, err = m.run(ctx, "delete from only "+t.name); err == nil {
				_, err = m.session.PgConn().CopyFrom(ctx, bytes.NewReader(t.rows), "copy "+t.name+" from stdin")
			}
		case added > 0:
			_, err = m.run(ctx, "delete from only "+t.name+" where "+isNew)
		}
	}
	if err != nil {
		return err
	}
	return m.commit(ctx, m.then)
}

// End closes the mark's connection.
func (m *Mark) End() { m.session.End() }
