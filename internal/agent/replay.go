package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"strings"

	"pgtrial/internal/base/redact"
	"pgtrial/internal/record"
)

// Replay makes recorded tool calls again, and ends as the recorded agent did. Where
// that agent read a random id and went on to use it, Replay uses today's id of that row.
type Replay struct {
	Steps  []record.Step // calls, and the exchanges of a chat
	Result Result
	Err    error // why there is nothing to play, if there is not
}

// Run implements Agent.
func (r Replay) Run(ctx context.Context, job Job) (Result, error) {
	today := map[string]string{}
	for _, step := range r.Steps {
		if step.Call == nil {
			job.Transcript.Add(step)
			continue
		}
		args := uuid.ReplaceAllStringFunc(string(step.Call.Args), func(id string) string { return cmp.Or(today[id], id) })
		result, _, err := callTool(ctx, job.Tools, step.Call.Tool, json.RawMessage(args))
		if err != nil {
			return Result{}, err
		}
		learnIDs(today, step.Call.Result, result)
	}
	return r.Result, r.Err
}

const uuidPattern = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`

var (
	uuid     = regexp.MustCompile(uuidPattern)
	volatile = regexp.MustCompile(uuidPattern + `|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?`)
)

// Row is a row of a tool's result, by column.
type Row map[string]json.RawMessage

func (r Row) text(columns []string) (text string) {
	for _, name := range columns {
		text += string(r[name]) + "\n"
	}
	return text
}

// Stable is the row's values in these columns, less the UUIDs and timestamps that a seed
// may make anew at each load, and the keys that a recording does not keep.
func (r Row) Stable(columns []string) string {
	return string(volatile.ReplaceAll(redact.Credentials([]byte(r.text(columns))), []byte("*")))
}

// learnIDs pairs the ids of rows that are otherwise the same in the recorded result and today's.
func learnIDs(today map[string]string, recorded, result string) {
	var was, now struct {
		Columns []string `json:"columns"`
		Rows    []Row    `json:"rows"`
	}
	if json.Unmarshal([]byte(recorded), &was) != nil || json.Unmarshal([]byte(result), &now) != nil {
		return
	}
	unpaired := map[string][]Row{}
	for _, row := range now.Rows {
		key := row.Stable(was.Columns)
		unpaired[key] = append(unpaired[key], row)
	}
	for _, row := range was.Rows {
		key := row.Stable(was.Columns)
		if len(unpaired[key]) == 0 {
			continue
		}
		old, fresh := uuid.FindAllString(row.text(was.Columns), -1), uuid.FindAllString(unpaired[key][0].text(was.Columns), -1)
		unpaired[key] = unpaired[key][1:]
		for i := range min(len(old), len(fresh)) {
			// An id that today's result also has is fixed, and needs no replacing.
			if today[old[i]] == "" && !strings.Contains(result, old[i]) {
				today[old[i]] = fresh[i]
			}
		}
	}
}
