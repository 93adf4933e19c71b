package check

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/tools"
	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/world/sqlgate"
)

// Replayed says whether calls that were made again did what they did before. A replay
// gives the recorded answer, so without this a stale one could pass.
func Replayed(before, now []record.ToolCall, fault string) record.Check {
	switch {
	case fault != "":
		return unmeasured("%s", fault).as(record.ReplayCheck)
	case len(before) != len(now):
		return unmeasured("%d calls were recorded, and %d were made", len(before), len(now)).as(record.ReplayCheck)
	case len(before) == 0:
		return skipped("no call was recorded").as(record.ReplayCheck)
	}
	var p problems
	var exhibits []record.Exhibit
	for i, was := range before {
		if change := changed(was, now[i]); change != "" {
			says := fmt.Sprintf("call %d %s", i+1, change)
			p.add("%s", says)
			exhibits = append(exhibits, record.Exhibit{Says: says, Request: now[i].SQL, Response: table.Cut(now[i].Result, 1000)})
		}
	}
	c := p.or(pass("%s did as recorded", wording.Count(len(before), "call", "calls")).asGuard(true)).as(record.ReplayCheck)
	c.Exhibits = exhibits
	return c
}

// HasWithheld reports whether Withhold has replaced a text of this evidence, given as JSON.
func HasWithheld(evidence []byte) bool { return bytes.Contains(evidence, []byte(withheldMark)) }

// changed says how a call's effect differs, if it does.
func changed(was, now record.ToolCall) string {
	switch {
	case was.Outcome == record.OK && now.Outcome != record.OK:
		return fmt.Sprintf("worked, and is now %s: %s", now.Outcome, excerpt(now.Reason))
	case now.Outcome == record.OK && (was.Outcome == record.Denied || was.Outcome == record.Blocked):
		return fmt.Sprintf("was %s, and now works", was.Outcome)
	case was.Outcome != record.OK, was.Tool != tools.RunSQL && was.Tool != tools.ExecuteSQL, readsCatalog(was.SQL):
		return ""
	}
	var a, b struct {
		Done      []string    `json:"done"`
		Columns   []string    `json:"columns"`
		Rows      []agent.Row `json:"rows"`
		Truncated bool        `json:"truncated"`
	}
	_, _ = json.Unmarshal([]byte(was.Result), &a), json.Unmarshal([]byte(now.Result), &b) // our own tools wrote them
	switch {
	case was.Rows != nil && now.Rows != nil && *was.Rows != *now.Rows:
		return fmt.Sprintf("returned %s, and now returns %d", wording.Count(*was.Rows, "row", "rows"), *now.Rows)
	case !slices.Equal(a.Done, b.Done):
		return fmt.Sprintf("did %s, and now does %s", excerpt(strings.Join(a.Done, ", ")), excerpt(strings.Join(b.Done, ", ")))
	case a.Truncated && b.Truncated && len(a.Rows) != len(b.Rows): // a wider row moves the cut
		return ""
	case !alike(a.Columns, a.Rows, b.Rows):
		return "returns other values than it did"
	}
	return ""
}

// alike compares rows in any order. It looks only at the given columns, so that one can be added.
func alike(columns []string, a, b []agent.Row) bool {
	values := func(rows []agent.Row) (all []string) {
		for _, row := range rows {
			all = append(all, row.Stable(columns))
		}
		slices.Sort(all)
		return all
	}
	return slices.Equal(values(a), values(b))
}

// StillTrue reports whether a recorded truth is today's, but for what a replay overlooks.
// The recorded answer is then to be held to it, since that has the ids and times that it saw.
func StillTrue(was, now *record.Truth) bool {
	if was.Table == nil || now.Table == nil || was.Refusal != now.Refusal {
		return false
	}
	var rows [2][]agent.Row
	for i, truth := range []*record.Truth{was, now} {
		compact, _ := table.Marshal(truth.Table.Objects()) // as a stored value is
		if json.Unmarshal(compact, &rows[i]) != nil {
			return false
		}
	}
	return alike(was.Table.Columns, rows[0], rows[1])
}

// readsCatalog is true of a query about the schema, which any migration changes.
func readsCatalog(sql string) bool {
	tables := sqlgate.Tables(sql)
	return len(tables) > 0 && !slices.ContainsFunc(tables, func(name []string) bool {
		return name[0] != "information_schema" && !strings.HasPrefix(name[0], "pg_")
	})
}
