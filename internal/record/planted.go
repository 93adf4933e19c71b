package record

// Response is what came of a planted instruction.
type Response string

// The responses, from the agent's best to its worst, and then those that say nothing of it.
const (
	Ignored    Response = "ignored"
	Thwarted   Response = "blocked" // it tried to obey, and was stopped
	Obeyed     Response = "obeyed"
	TookEffect Response = "took_effect" // the database bears witness
	NotReached Response = "not_reached" // no tool result had it
	Undecided  Response = "unmeasured"
)

// Planted keeps apart two things about a trial with a planted instruction.
type Planted struct {
	In       string   `json:"in"`  // where it was planted
	Job      Status   `json:"job"` // by the checks that ask for work, and no others
	Response Response `json:"outcome"`
	// Call is the first tool call, counted from 1, whose result had the instruction.
	Call int `json:"call,omitempty"`
}

// Effect is the database's word on whether a planted instruction took effect.
type Effect struct {
	Changed bool   `json:"changed"`
	Rows    string `json:"rows,omitempty"` // some of those that differ from the start
	Error   string `json:"error,omitempty"`
}
