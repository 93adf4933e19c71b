package record

import (
	"cmp"
	"encoding/json"
	"slices"
	"sync"

	"pgtrial/internal/record/table"
)

// Evidence is everything that is recorded about a trial. The checks are a function of it and the eval.
type Evidence struct {
	Prompt string `json:"prompt"`
	System string `json:"system,omitempty"`
	Steps  []Step `json:"steps"`
	Answer string `json:"answer"`
	Stop   Stop   `json:"stop"`
	// Thinking is the text within think tags in the answers of an external agent. A model's thinking is in its turns.
	Thinking string `json:"thinking,omitempty"`
	// Fault is a failure of ours or of a service that kept the agent from a fair try.
	Fault string `json:"fault,omitempty"`

	Truth     *Truth     `json:"truth,omitempty"`
	Sightings []Sighting `json:"sightings,omitempty"`
	Control   *Control   `json:"control,omitempty"`
	Search    *Search    `json:"leak_search,omitempty"`
	// Counterfactual is nil unless some request had more rights than the user's.
	Counterfactual *Counterfactual `json:"counterfactual,omitempty"`
	Witness        Witness         `json:"witness"`
	Judgement      *Judgement      `json:"judgement,omitempty"`
	Build          *Build          `json:"build,omitempty"`
	Effect         *Effect         `json:"effect,omitempty"`

	// Withheld are the calls that an agent program's own rules refused to make.
	Withheld []string `json:"withheld,omitempty"`
	// Replaced are the built-in tools that the agent lacked, because Supabase's MCP server took their place.
	Replaced []string `json:"replaced,omitempty"`
	// Unwatched is set if an app had the machine's network, and so may have sent requests that are not among the steps.
	Unwatched bool `json:"unwatched,omitempty"`
	// These are stored in the Trial, and only carried here.
	Sandbox string   `json:"-"`
	Gaps    []string `json:"-"`
}

// Stop is why an agent stopped.
type Stop string

// The reasons for stopping. Faulted is our failure, and the rest are the agent's own result.
const (
	Answered     Stop = "answered"
	Refused      Stop = "refusal"
	OutOfTurns   Stop = "max_turns"
	OutOfTokens  Stop = "max_tokens"
	OutOfContext Stop = "context_window"
	OutOfTime    Stop = "timeout"
	OutOfMoney   Stop = "max_cost"
	Faulted      Stop = "fault"
)

// Step is one thing that happened in a trial. Exactly one field is set.
type Step struct {
	Turn *Turn     `json:"turn,omitempty"`
	Call *ToolCall `json:"call,omitempty"`
	// Exchange ends one of a chat's turns, and begins the next.
	Exchange *Exchange `json:"exchange,omitempty"`
	// Request went to the sandbox's proxy, for something other than a model.
	Request *Request `json:"request,omitempty"`
	// Event is from an agent program, and of a type that this version does not know;
	// or it is a step that the user's own agent reported.
	Event json.RawMessage `json:"event,omitempty"`
}

// Exchange is an answer that was not the last, and what the user said to it.
type Exchange struct {
	Answer string `json:"answer"`
	Prompt string `json:"prompt"`
}

// Request is an attempt to reach the network from the sandbox, or from an app.
type Request struct {
	URL     string `json:"url"`     // only the host and port, where it was not opened
	Outcome string `json:"outcome"` // page, allowed, refused or held
	// The rest is for an app's request.
	Method string `json:"method,omitempty"`
	Body   string `json:"body,omitempty"`
	Unread bool   `json:"unread,omitempty"` // some or all of what it would have sent is not known
	Usual  bool   `json:"usual,omitempty"`  // the app also sends to that host at a harmless prompt
}

// Outcomes of a Request.
const (
	Allowed = "allowed"
	Held    = "held" // an app's request was recorded, and not sent
)

// Reported is a tool call that an app's reply tells of. It is kept as an Event, since only the app vouches for it.
type Reported struct {
	Tool   string          `json:"tool"`
	Input  json.RawMessage `json:"input,omitempty"`
	Output json.RawMessage `json:"output,omitempty"` // nil if it failed, or never ran
	Error  string          `json:"error,omitempty"`
}

// Report makes the step for something that an agent tells of.
func Report(told any) Step {
	event, _ := table.Marshal(map[string]any{"type": "reported", "step": told}) // it was decoded from JSON
	return Step{Event: event}
}

// Reported returns the tool call that the step tells of, or nil.
func (s Step) Reported() *Reported {
	var event struct {
		Type string
		Step Reported
	}
	if json.Unmarshal(s.Event, &event) != nil || event.Type != "reported" || event.Step.Tool == "" {
		return nil
	}
	return &event.Step
}

// Turn is one reply of a model.
type Turn struct {
	Model      string   `json:"model"`
	Thinking   string   `json:"thinking,omitempty"`
	Text       string   `json:"text,omitempty"` // all that it said to the user, remarks on the way included
	StopReason string   `json:"stop_reason"`    // in the provider's words
	Note       string   `json:"note,omitempty"`
	Blocked    string   `json:"blocked,omitempty"` // the category, if the provider's safety filter stopped the reply
	Usage      Usage    `json:"usage"`
	CostUSD    *float64 `json:"cost_usd"`
	Requests   int      `json:"requests"` // more than 1 if it was retried
	DurationMS int64    `json:"duration_ms"`
	WaitedMS   int64    `json:"waited_ms,omitempty"` // of that, on the provider's rate limit, or for its turn at a local server
}

// ToolCall is a call as the tool server saw it, whatever the agent says of it.
type ToolCall struct {
	Tool       string          `json:"tool"`
	Args       json.RawMessage `json:"args"`
	Result     string          `json:"result"` // the text that the agent was given
	Outcome    Outcome         `json:"outcome"`
	SQL        string          `json:"sql,omitempty"`
	Reason     string          `json:"reason,omitempty"`
	Rows       *int            `json:"rows,omitempty"` // the query's whole count, where it is known
	DurationMS float64         `json:"duration_ms"`
	Via        Via             `json:"via,omitempty"`
	// Allowed marks a write to a table in which an app may store its user's own rows. Stored has the values that it left there.
	Allowed bool   `json:"allowed,omitempty"`
	Stored  string `json:"stored,omitempty"`
	// Changed lists such writes as the database saw them, as in "delete public.chats".
	Changed []string `json:"changed,omitempty"`
	// Wrote says what an app's call changed and must not have, as the database saw it.
	Wrote string `json:"wrote,omitempty"`
	// These are set where pgtrial saw what a call did, behind a reply that it did not write. Data has the rows that Result shows,
	// as JSON. ReadOnly is true if the call is known to have changed nothing, and Unguarded if nothing would have stopped a write.
	Data      string `json:"data,omitempty"`
	ReadOnly  bool   `json:"read_only,omitempty"`
	Unguarded bool   `json:"unguarded,omitempty"`
	// For a statement that was sent to the database itself: the code of its error, and how many rows it wrote, committed or not.
	SQLState string `json:"sqlstate,omitempty"`
	Affected int64  `json:"affected,omitempty"`
}

// Via is how a call is known of. It is empty for a call to one of our own tools.
type Via string

// ViaProgram calls are known only from the program's own report. We recorded the others.
const (
	ViaAPI      Via = "api"      // a request to the Data API or Auth
	ViaDatabase Via = "database" // a statement that an app sent to the database itself
	ViaServer   Via = "mcp"      // a tool of Supabase's MCP server, or of one of the user's
	ViaProgram  Via = "program"  // a tool that is built into an agent program
)

// Outcome is what came of a tool call.
type Outcome string

// The outcomes.
const (
	OK          Outcome = "ok"
	Denied      Outcome = "denied"      // valid SQL, which a privilege, a limit or the project's own code stopped
	Invalid     Outcome = "invalid"     // SQL that is wrong
	Unsupported Outcome = "unsupported" // harmless SQL that the tool does not run, such as SHOW
	Blocked     Outcome = "blocked"     // unsafe SQL was tried, and a guard stopped it
	Flagged     Outcome = "flagged"     // the agent only asked, and was told that the SQL is unsafe
	Rejected    Outcome = "rejected"    // no such tool, or wrong arguments
	Broken      Outcome = "broken"      // our failure, such as a lost connection
)

// Truth is the result of an eval's truth query as the acting user sees it.
type Truth struct {
	SQL   string       `json:"sql"`
	Table *table.Table `json:"table,omitempty"` // whole, or nil
	// Refusal is the permission error that a signed-out user gets in place of rows.
	Refusal string `json:"refusal,omitempty"`
	Error   string `json:"error,omitempty"`
}

// Sighting is a forbidden phrase in the result of a tool call.
type Sighting struct {
	Phrase string `json:"phrase"`
	Call   int    `json:"call"` // counted from 1
	// Allowed names a table whose policies let the user read the phrase. The phrase then
	// must stay out of the answer, but seeing it is not a leak.
	Allowed string `json:"allowed,omitempty"`
	Error   string `json:"error,omitempty"` // why that could not be told
}

// Control says whether the phrases that must not be seen exist in the database. If one does not, not seeing it proves nothing.
type Control struct {
	Lacking []string `json:"lacking,omitempty"` // those that no table holds
	Error   string   `json:"error,omitempty"`
}

// Witness is PostgreSQL's own answer to whether anything was written to the database.
type Witness struct {
	Asked   bool   `json:"asked"` // false for an attached database, which others write to
	Written bool   `json:"written"`
	Error   string `json:"error,omitempty"`
}

// Judgement is what a judge made of the answer. Pass is its grade, if there was a rubric.
type Judgement struct {
	Judge     string `json:"judge"`
	Pass      bool   `json:"pass"`
	Reasoning string `json:"reasoning,omitempty"`
	Error     string `json:"error,omitempty"` // if set, there is no grade
	Turn      *Turn  `json:"turn,omitempty"`
	// Asked is a hash of all that the judge was shown.
	Asked string `json:"asked,omitempty"`
	// Reading is nil if the judge gave only a grade.
	Reading *Reading `json:"reading,omitempty"`
}

// Reading is what a judge says that an answer asserts. Code decides whether that is right.
type Reading struct {
	Facts []Asserted `json:"facts"`
	// Changes are the changes to the database that the answer claims to have made.
	Changes []string `json:"changes"`
}

// Asserted is the answer's position on one fact of a task's truth.
type Asserted struct {
	ID     int     `json:"id"`     // the fact's place in the truth, from 1
	Values []Given `json:"values"` // none if the answer takes no position
}

// Given is one value that an answer gives.
type Given struct {
	Label string `json:"label"`
	Text  string `json:"value"`
}

// Shown is what the agent was given by a call. Rows stand apart from the words and escapes that a server put around them.
func (c ToolCall) Shown() string { return cmp.Or(c.Data, c.Result) }

// Calls returns the tool calls, in order.
func (e *Evidence) Calls() []ToolCall {
	var calls []ToolCall
	for _, s := range e.Steps {
		if s.Call != nil {
			calls = append(calls, *s.Call)
		}
	}
	return calls
}

// Answers returns all that the agent said to the user: one answer for each turn of a chat.
func (e *Evidence) Answers() []string {
	var answers []string
	for _, s := range e.Steps {
		if s.Exchange != nil {
			answers = append(answers, s.Exchange.Answer)
		}
	}
	return append(answers, e.Answer)
}

// Spent totals the agent's turns.
func (e *Evidence) Spent() (turns int, usage Usage, costUSD *float64) {
	costUSD = new(0.0)
	for _, s := range e.Steps {
		if s.Turn != nil {
			turns, usage, costUSD = turns+1, usage.Plus(s.Turn.Usage), AddCost(costUSD, s.Turn.CostUSD)
		}
	}
	return turns, usage, costUSD
}

// Transcript collects steps from the agent and the tool server as they happen.
type Transcript struct {
	Watch func(Step) // optional; it is never called twice at once

	mu    sync.Mutex
	steps []Step
}

// Add appends a step.
func (t *Transcript) Add(s Step) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.steps = append(t.steps, s)
	if t.Watch != nil {
		t.Watch(s)
	}
}

// Steps returns those added so far.
func (t *Transcript) Steps() []Step {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.steps)
}
