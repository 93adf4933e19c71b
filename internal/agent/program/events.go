package program

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"pgtrial/internal/record/table"
)

// Call is a tool call as a program reported it. Calls to tools that do not exist are left out, because
// not every program reports those.
type Call struct {
	Tool     string // our name for it, if we have a similar tool
	Args     map[string]any
	Result   string
	Failed   bool
	MCP      bool // it was meant for our server
	Duration time.Duration

	id      string
	started time.Time
}

// Our names for the programs' tools, which are looked up in lower case, and for their arguments.
var (
	toolNames = map[string]string{
		"read": "read_file", "write": "write_file", "edit": "edit_file", "multiedit": "edit_file", "apply_patch": "edit_file",
		"glob": "list_files", "list": "list_files", "grep": "search_files", "webfetch": "fetch_page", "skill": "load_skill",
	}
	argumentNames = map[string]string{
		"file_path": "path", "filePath": "path", "old_string": "old_text", "oldString": "old_text",
		"new_string": "new_text", "newString": "new_text", "skill": "name",
	}
)

func (r *eventReader) named(id, name string, args map[string]any) Call {
	if tool, ok := r.Kind.Ours(name); ok {
		return Call{id: id, Tool: tool, Args: args, MCP: true}
	}
	call := Call{id: id, Tool: cmp.Or(toolNames[strings.ToLower(name)], strings.ToLower(name)), Args: map[string]any{}}
	for key, value := range args {
		call.Args[cmp.Or(argumentNames[key], key)] = value
	}
	return call
}

// mostOutput bounds all that a program writes for one message.
const mostOutput = 256 << 20

// eventReader is an io.Writer that parses a program's events, one on each line.
type eventReader struct {
	*Session
	abandon func()

	line    []byte
	written int
	pending []Call

	answer            string
	finished          bool
	failure           string
	fallback          error
	withheld          []string
	unreadable, stray string
}

func (r *eventReader) Write(p []byte) (int, error) {
	if r.written += len(p); r.written > mostOutput {
		r.unreadable = fmt.Sprintf("there is more than %d MB of it", mostOutput>>20)
		r.abandon()
		return len(p), nil
	}
	for piece := range bytes.Lines(p) {
		if r.line = append(r.line, piece...); bytes.HasSuffix(piece, []byte("\n")) {
			r.take()
		}
	}
	return len(p), nil
}

func (r *eventReader) take() {
	line := bytes.TrimSpace(r.line)
	switch r.line = nil; {
	case len(line) == 0:
	case line[0] != '{': // a warning, which hides no event
		r.stray = "; it wrote: " + table.Cut(string(line), 300)
	case !json.Valid(line):
		r.unreadable = table.Cut(string(line), 300)
	case !r.Kind.read(r, line):
		r.Unknown(line)
	}
}

// decode parses an event of a known type. If its form has changed we may be missing a call, so the output counts as unreadable.
func (r *eventReader) decode(event []byte, into any) {
	if err := json.Unmarshal(event, into); err != nil {
		r.unreadable = fmt.Sprintf("%v, in %s", err, table.Cut(string(event), 300))
	}
}

func typeOf(event []byte) string {
	var e struct{ Type string }
	_ = json.Unmarshal(event, &e)
	return e.Type
}

func (r *eventReader) withhold(call string) { r.withheld = append(r.withheld, table.Cut(call, 300)) }

func (r *eventReader) begin(call Call) {
	call.started = time.Now()
	r.pending = append(r.pending, call)
}

// end removes and returns the pending call with that id.
func (r *eventReader) end(id string) (Call, bool) {
	i := slices.IndexFunc(r.pending, func(c Call) bool { return c.id == id })
	if i < 0 {
		return Call{}, false
	}
	call := r.pending[i]
	call.Duration, r.pending = time.Since(call.started), slices.Delete(r.pending, i, i+1)
	return call, true
}

// finish parses the last line, and reports the calls that were still pending: they were made all the same.
func (r *eventReader) finish() {
	r.take()
	for _, call := range r.pending {
		call.Failed, call.Result = true, "The program ended before this call did."
		r.Called(call)
	}
}

// content is a result in either of its forms: a string, or a list of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	var parts []struct{ Text string }
	if json.Unmarshal(data, &parts) != nil {
		return json.Unmarshal(data, (*string)(c))
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.Text
	}
	*c = content(strings.Join(texts, "\n"))
	return nil
}

type object = map[string]any
