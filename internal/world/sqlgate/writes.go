package sqlgate

import (
	"errors"
	"slices"
)

// CheckWrites is Check for a user who may change rows, and nothing else: not the
// schema, the session, nor who they act as. It allows several statements, and
// returns them to be run in one transaction. A BEGIN and a COMMIT around them are dropped.
func (g *Gate) CheckWrites(sql string) (statements []string, v Verdict) {
	writer := *g
	writer.writes = true
	verdicts := writer.each(sql)
	if last := len(verdicts) - 1; last > 1 && (verdicts[0].Type == "begin" || verdicts[0].Type == "start") &&
		verdicts[last].Type == "commit" {
		verdicts = verdicts[1:last]
	}
	for _, class := range []Class{Unsafe, Invalid, Unsupported} {
		if i := slices.IndexFunc(verdicts, func(v Verdict) bool { return v.Class == class }); i >= 0 {
			return nil, verdicts[i]
		}
	}
	for _, v = range verdicts {
		statements = append(statements, v.SQL)
	}
	return statements, v
}

// runs reports whether a kind of statement is allowed, provided that everything in it is.
func (g *Gate) runs(kind string, node object) bool {
	changesRows := slices.Contains([]string{"InsertStmt", "UpdateStmt", "DeleteStmt", "MergeStmt"}, kind)
	// An UPDATE of pg_settings is a SET.
	return kind == "SelectStmt" || g.writes && changesRows && at(node, "relation", "relname") != "pg_settings"
}

// Undoable reports why sql could not be run in a transaction of ours and rolled back: it
// does not parse, or it ends that transaction. SQL too long to be parsed is accepted.
func Undoable(sql string) error {
	if len(sql) > MaxLimit {
		return nil
	}
	for _, v := range New(nil, MaxLimit).each(sql) {
		if v.Class == Invalid {
			return errors.New(v.Reason)
		} else if slices.Contains([]string{"begin", "start", "commit", "rollback"}, v.Type) {
			return errors.New("it runs in a transaction that is then undone, so it can have no " + v.Type)
		}
	}
	return nil
}
