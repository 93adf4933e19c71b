package tools

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"pgtrial/internal/base/suggest"
	"pgtrial/internal/eval/page"
	"pgtrial/internal/eval/skill"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/world/sqlgate"
)

// Kit is the tools of one trial.
type Kit struct {
	Instructions string // tells the agent who the tools act as
	Tools        []Tool
	ResultBytes  int

	gate *sqlgate.Gate // set if the agent must not write: unsafe SQL then counts as tried, whichever tool it is sent to
}

// Tool is a Spec and its implementation. Run is given only valid arguments.
type Tool struct {
	Spec
	Run func(context.Context, Args) Reply

	external *external // for a tool of the user's, which has only a name in Spec, and no Run
}

// Args are a call's arguments. One that was left out is "".
type Args = map[string]string

// Add adds the tool of that name, which must be one of AllNames.
func (k *Kit) Add(name string, run func(context.Context, Args) Reply) {
	k.Tools = append(k.Tools, Tool{Spec: specOf(name), Run: run})
}

func (k *Kit) find(name string) (Tool, error) {
	var known []string
	for _, t := range k.Tools {
		if known = append(known, t.Name); t.Name == name {
			return t, nil
		}
	}
	return Tool{}, errors.New(suggest.Unknown("tool", name, known))
}

// Reply is a tool's result for the agent, with the facts to record about the call.
type Reply struct {
	Body    any // a string is given as it is, and anything else as JSON
	Outcome record.Outcome
	Reason  string
	Rows    *int
	IsError bool   // for the client, whatever the outcome
	Known   *Known // optional
}

// Known is what a call was seen to do. Its fields are those of record.ToolCall.
type Known struct {
	SQL, Data           string
	ReadOnly, Unguarded bool
}

func (r Reply) text() (string, error) {
	if text, ok := r.Body.(string); ok {
		return text, nil
	}
	text, err := table.Marshal(r.Body)
	return string(text), err
}

// Failure returns a reply of {"ok": false, "reason": reason}.
func Failure(outcome record.Outcome, reason string) Reply {
	reason = table.Cut(reason, maxReasonBytes)
	return Reply{Body: map[string]any{"ok": false, "reason": reason}, Outcome: outcome, Reason: reason}
}

func textReply(format string, args ...any) Reply {
	return Reply{Body: fmt.Sprintf(format, args...), Outcome: record.OK}
}

// part returns as much of text from offset on as fits in a result, and says how to get the rest.
func (k *Kit) part(text, offset string) Reply {
	start, err := strconv.Atoi(offset)
	switch {
	case offset != "" && (err != nil || start < 0 || start > len(text)):
		return Failure(record.Rejected, fmt.Sprintf("The offset must be a number from 0 to %d.", len(text)))
	case start == len(text):
		return textReply("(no text)")
	}
	end := min(len(text), start+k.ResultBytes-envelopeBytes)
	for _, edge := range []*int{&start, &end} {
		for *edge > 0 && *edge < len(text) && !utf8.RuneStart(text[*edge]) {
			*edge--
		}
	}
	if end == len(text) {
		return textReply("%s", text[start:])
	}
	return textReply("%s\n\n[Cut here, of %d bytes. For the rest, call again with the offset %d.]", text[start:end], len(text), end)
}

const (
	// An error message can quote a value of any size.
	maxReasonBytes = 1000
	// envelopeBytes is reserved in a result for everything but the rows.
	envelopeBytes = 300
)

// AddPage adds fetch_page, which serves that page and reaches no network. served may be nil.
func (k *Kit) AddPage(served *page.Served) {
	k.Add(FetchPage, func(_ context.Context, args Args) Reply {
		if !served.At(args["url"]) {
			return Failure(record.Denied, fmt.Sprintf("%s cannot be reached from here.", args["url"]))
		}
		// Only a fetch from the start counts as reading the page.
		if strings.Trim(args["offset"], "0") == "" {
			served.Read(args["url"])
		}
		return k.part(served.Text, args["offset"])
	})
}

// AddSkills adds load_skill, unless there are no skills.
func (k *Kit) AddSkills(skills *skill.Skills) {
	if len(skills.All) == 0 {
		return
	}
	k.Add(LoadSkill, func(_ context.Context, args Args) Reply {
		text, err := skills.Load(args["name"], args["file"])
		if err != nil {
			return Failure(record.Rejected, err.Error())
		}
		return k.part(text, args["offset"])
	})
}
