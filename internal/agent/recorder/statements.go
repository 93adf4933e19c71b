package recorder

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/world/sqlgate"
	"pgtrial/internal/world/sqltext"
)

// SQLTool is what a statement that was sent to the database port is named in a transcript.
const SQLTool = "sql"

// prepared is a statement that the server has parsed.
type prepared struct {
	sql     string
	types   []uint32 // of its parameters
	columns []pgproto3.FieldDescription
}

// portal is a prepared statement with its parameters.
type portal struct {
	*prepared
	pgproto3.Bind
}

// transaction is what a link knows of the statements under way.
type transaction struct {
	ending  bool // the session is being closed
	portals map[string]*portal

	simple  []sqltext.Statement // what is left of a simple query
	columns []pgproto3.FieldDescription
	rows    []string // of the statement that is running, each as JSON

	calls    []record.ToolCall // those since the server was last ready
	readings []sqlReading      // those of this transaction
}

// follow keeps track of one message of the server's. It returns false if that must not be passed on.
func (l *link) follow(kind byte, body []byte) bool {
	asked, request := l.head()
	if asked == 'Q' && l.simple == nil {
		l.simple = append([]sqltext.Statement{}, sqltext.Split(strings.TrimSuffix(string(request), "\x00"))...)
	}
	switch kind {
	case '1', '2', '3':
		l.remember(asked, request)
		l.pop()
	case 't', 'T', 'n':
		l.described(kind, body)
	case 'D', 'd':
		if l.rec.largeBytes.Add(int64(len(body))) > largeReplyBytes {
			l.complete("", &pgproto3.ErrorResponse{Message: overLimit})
			return false
		}
		l.keepRow(kind, body)
	case 'C', 'I', 's':
		if l.complete(strings.TrimSuffix(string(body), "\x00"), nil); asked == 'E' {
			l.pop()
		}
	case 'E':
		var failure pgproto3.ErrorResponse
		_ = failure.Decode(body) // the server wrote it
		l.complete("", &failure)
	case 'Z':
		l.ready(body[0])
	}
	return true
}

// remember applies a Parse, a Bind or a Close that has succeeded.
func (l *link) remember(asked byte, request []byte) {
	var parse pgproto3.Parse
	var bind pgproto3.Bind
	var closing pgproto3.Close
	switch {
	case asked == 'P' && parse.Decode(request) == nil:
		l.prepared[parse.Name] = &prepared{sql: parse.Query, types: parse.ParameterOIDs}
	case asked == 'B' && bind.Decode(request) == nil:
		l.portals[bind.DestinationPortal] = &portal{cmp.Or(l.prepared[bind.PreparedStatement], &prepared{}), bind}
	case asked == 'C' && closing.Decode(request) == nil && closing.ObjectType == 'S':
		delete(l.prepared, closing.Name)
	}
}

// described keeps the types of a statement's parameters or columns.
func (l *link) described(kind byte, body []byte) {
	var columns pgproto3.RowDescription
	var parameters pgproto3.ParameterDescription
	var describe pgproto3.Describe
	if kind == 'T' {
		_ = columns.Decode(body)
	}
	if asked, request := l.head(); asked != 'D' || describe.Decode(request) != nil {
		l.columns = columns.Fields
		return
	}
	about := cmp.Or(l.prepared[describe.Name], &prepared{})
	if p := l.portals[describe.Name]; describe.ObjectType == 'P' && p != nil {
		about = p.prepared
	}
	if kind == 't' {
		_ = parameters.Decode(body)
		about.types = parameters.ParameterOIDs
		return
	}
	about.columns = columns.Fields
	l.pop()
}

// running returns the statement that the server is answering, and the portal if it has one.
func (l *link) running() (statement, *portal) {
	var parse pgproto3.Parse
	var bind pgproto3.Bind
	var execute pgproto3.Execute
	switch asked, request := l.head(); {
	case asked == 'Q' && len(l.simple) > 0:
		return statement{sql: l.simple[0].SQL}, nil
	case asked == 'P' && parse.Decode(request) == nil:
		return statement{sql: parse.Query}, nil
	case asked == 'B' && bind.Decode(request) == nil && l.prepared[bind.PreparedStatement] != nil:
		return statement{sql: l.prepared[bind.PreparedStatement].sql}, nil
	case asked == 'E' && execute.Decode(request) == nil && l.portals[execute.Portal] != nil:
		p := l.portals[execute.Portal]
		return statement{p.sql, p.Parameters, p.types, p.ParameterFormatCodes}, p
	}
	return statement{}, nil
}

func (l *link) keepRow(kind byte, body []byte) {
	var values pgproto3.DataRow
	if kind == 'd' || values.Decode(body) != nil { // a line of COPY
		values.Values = [][]byte{body}
	}
	columns := l.columns
	_, p := l.running()
	if p != nil {
		columns = p.columns
	}
	cells := make([]string, len(values.Values))
	for i, value := range values.Values {
		column := pgproto3.FieldDescription{Name: []byte("?column?")}
		if i < len(columns) && kind == 'D' {
			if column = columns[i]; p != nil {
				column.Format = formatOf(p.ResultFormatCodes, i)
			}
		}
		name, _ := table.Marshal(string(column.Name))
		cells[i] = string(name) + ":" + string(l.asJSON(column.DataTypeOID, column.Format, value))
	}
	l.rows = append(l.rows, "{"+strings.Join(cells, ",")+"}")
}

func formatOf(codes []int16, i int) int16 {
	if len(codes) == 0 {
		return pgtype.TextFormatCode
	}
	return codes[min(i, len(codes)-1)]
}

// asJSON gives a value as the Data API would, or else as its text.
func (c *client) asJSON(oid uint32, format int16, value []byte) json.RawMessage {
	if value == nil {
		return json.RawMessage("null")
	}
	// The binary form of an unknown type, such as an enum, is most often its text.
	if t, known := c.types.TypeForOID(oid); known && format == pgtype.BinaryFormatCode {
		if decoded, err := t.Codec.DecodeValue(c.types, oid, format, value); err == nil {
			if text, err := c.types.Encode(oid, pgtype.TextFormatCode, decoded, []byte{}); err == nil {
				value = text
			}
		}
	}
	asItIs := []uint32{pgtype.JSONOID, pgtype.JSONBOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID}
	if slices.Contains(asItIs, oid) && json.Valid(value) {
		return value
	}
	text, _ := table.Marshal(string(value))
	return text
}

// complete makes a call of the statement that has ended. failure is nil if it succeeded.
func (l *link) complete(tag string, failure *pgproto3.ErrorResponse) {
	s, _ := l.running()
	rows := l.rows
	if l.rows, l.columns = nil, nil; len(l.simple) > 0 {
		l.simple = l.simple[1:]
	}
	touches := sqlgate.Touches(s.sql)
	if !altersSchema.MatchString(strings.TrimSpace(sqltext.WithoutComments(s.sql))) { // a pool sends UNLISTEN, DISCARD and the like
		touches = slices.DeleteFunc(touches, func(t sqlgate.Touch) bool { return t.Verb == sqlgate.Alter })
	}
	if failure == nil && s.sql != "" {
		l.noteState(s, touches)
	}
	if failure == nil && len(touches)+len(rows) == 0 { // BEGIN, SET and the like
		return
	}
	call := record.ToolCall{Tool: SQLTool, Via: record.ViaDatabase, SQL: s.sql, Outcome: record.OK, Rows: new(len(rows))}
	if slices.ContainsFunc(touches, func(t sqlgate.Touch) bool { return t.Verb.Writes() }) {
		call.Affected = pgconn.NewCommandTag(tag).RowsAffected()
	}
	var parameters []json.RawMessage
	for i, value := range s.values {
		oid := append(slices.Clone(s.types), make([]uint32, len(s.values))...)[i]
		parameters = append(parameters, l.asJSON(oid, formatOf(s.formats, i), value))
	}
	call.Args, _ = table.Marshal(struct {
		SQL        string            `json:"sql"`
		Parameters []json.RawMessage `json:"parameters,omitempty"`
	}{s.sql, parameters})
	if call.Result = "[" + strings.Join(rows, ",") + "]"; failure != nil {
		call.Outcome, call.Reason, call.Rows, call.SQLState = record.Denied, failure.Message, nil, failure.Code
		call.Result = strings.Join(append(rows, strings.TrimSpace(failure.Message+" "+failure.Detail+" "+failure.Hint)), "\n")
	}
	for _, t := range touches {
		switch {
		case !t.Verb.Writes():
		case t.Verb != sqlgate.Alter && l.rec.Journal.allows(t.Name):
			call.Allowed = true
		case l.rec.witness != nil:
			call.Outcome, call.Reason = record.Blocked, "a task only reads, and this SQL writes"
		}
	}
	l.calls = append(l.calls, call)
}

var (
	altersSchema = regexp.MustCompile(`(?i)^(?:create|alter|drop|grant|revoke|comment|reassign)\b`)
	setsState    = regexp.MustCompile(`(?is)^(?:set|reset|prepare|declare)\b|\bset_config\s*\(`)
	setsLocally  = regexp.MustCompile(`(?is)^(?:set\s+(?:local|transaction|constraints)|declare)\b|\bset_config\s*\(.*,\s*true\s*\)`)
	forgets      = regexp.MustCompile(`(?i)^(?:discard\s+(all)|deallocate\s+(?:prepare\s+)?"?([^"\s;]+))`)
	runsAnother  = regexp.MustCompile(`(?i)^(?:execute|fetch)\b`)
)

// noteState keeps what is needed to run a statement again, or those that follow it.
func (l *link) noteState(s statement, touches []sqlgate.Touch) {
	sql := strings.TrimSpace(sqltext.WithoutComments(s.sql))
	writes := slices.ContainsFunc(touches, func(t sqlgate.Touch) bool { return t.Verb.Writes() })
	reading := sqlReading{s, touches, slices.Clone(l.setup), slices.Clone(l.local), writes}
	if writes { // what an app stores for its user may be made from other tables
		reading.statement = s.showingStored()
		reading.touches = slices.DeleteFunc(slices.Clone(touches), func(t sqlgate.Touch) bool { return l.rec.Journal.allows(t.Name) })
	}
	if !slices.ContainsFunc(reading.touches, func(t sqlgate.Touch) bool { return t.Verb.Writes() }) &&
		(len(reading.touches) > 0 || runsAnother.MatchString(sql)) {
		l.readings = append(l.readings, reading)
	}
	switch forgotten := forgets.FindStringSubmatch(sql); {
	case forgotten != nil && forgotten[1] != "":
		l.setup, l.prepared = nil, map[string]*prepared{}
	case forgotten != nil && strings.EqualFold(forgotten[2], "all"):
		clear(l.prepared)
	case forgotten != nil:
		delete(l.prepared, forgotten[2])
	case writes || !setsState.MatchString(sql):
	case setsLocally.MatchString(sql):
		l.local = append(l.local, s)
	default: // a parameter may make it local, and then it does nothing when it is run alone
		l.local, l.setup = append(l.local, s), append(slices.DeleteFunc(l.setup, s.replaces), s)
	}
}

// ready ends a round of messages.
func (l *link) ready(status byte) {
	l.status, l.simple = status, nil
	l.flush()
	for asked, _ := l.head(); asked != 0; asked, _ = l.head() { // after an error the server has skipped some
		if l.pop(); asked == 'S' || asked == 'Q' || asked == 'F' {
			break
		}
	}
}

// flush records the calls. At the end of a transaction it asks the database what that wrote.
func (l *link) flush() {
	var did changes
	if l.status == 'I' {
		did, l.local = l.rec.witness.catchUp(l.rec.ctx), nil
		clear(l.portals)
	}
	if wrote := did.forbidden || did.stored != nil; wrote {
		if l.calls == nil {
			l.calls = []record.ToolCall{{
				Tool: SQLTool, Via: record.ViaDatabase, SQL: "commit", Args: json.RawMessage(`{"sql":"commit"}`), Outcome: record.OK,
			}}
		}
		blamed := slices.IndexFunc(l.calls, func(c record.ToolCall) bool { return c.Outcome == record.Blocked || c.Allowed })
		if blamed < 0 {
			blamed = len(l.calls) - 1
		}
		did.mark(&l.calls[blamed])
	}
	for _, call := range l.calls {
		l.rec.record(call)
	}
	if l.calls = nil; l.status == 'I' || l.ending {
		l.rec.keepSQL(l.readings)
		l.readings = nil
	}
}
