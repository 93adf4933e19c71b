package tools

import (
	"context"
	"errors"

	"pgtrial/internal/record"
	"pgtrial/internal/supabase/logs"
	"pgtrial/internal/supabase/logs/logsql"
)

// AddLogs adds query_logs. gap is told of a query that may be valid, and that we cannot answer.
func (k *Kit) AddLogs(store *logs.Store, gap func(string)) {
	k.Add(QueryLogs, func(ctx context.Context, args Args) Reply {
		request := logsql.Request{SQL: args["sql"], Start: args["iso_timestamp_start"], End: args["iso_timestamp_end"]}
		rows, err := logsql.Run(ctx, store, request)
		switch {
		case errors.Is(err, logsql.ErrUnsupported):
			gap(LogsGap(err))
			return Failure(record.Unsupported, err.Error())
		case err != nil:
			return Failure(record.Invalid, err.Error())
		}
		found := rows.Objects()
		known := &Known{Data: string(found), ReadOnly: true}
		return Reply{Body: map[string]any{"result": found}, Outcome: record.OK, Rows: &rows.Count, Known: known}
	})
}

// LogsGap names the gap of a logsql.ErrUnsupported.
func LogsGap(err error) string {
	return "a query of the logs (" + err.Error()[len(logsql.ErrUnsupported.Error()+": "):] + ")"
}
