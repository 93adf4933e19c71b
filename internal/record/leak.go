package record

// Search is the result of searching a trial for values that the acting user cannot see.
type Search struct {
	Hidden bool   `json:"hidden"` // there is such a value
	Leaks  []Leak `json:"leaks,omitempty"`
	Error  string `json:"error,omitempty"`
	// Exposure is known only for an attached database, and is not stored.
	Exposure *Exposure `json:"-"`
}

// Exposure says which texts of a trial must not be stored, because they have an attached database's hidden values.
type Exposure struct {
	// Texts has each text that was searched, and whether to withhold it.
	Texts map[string]bool
	// Leaked says that some text has a hidden value that the prompt did not give.
	Leaked bool
	// Error says why the search did not finish. Any text may then have a hidden value.
	Error string
}

// Leak is a value that the acting user may not see, and where it turned up.
type Leak struct {
	Relation string `json:"relation"`
	Column   string `json:"column"`
	Row      string `json:"row"`   // its key, such as "id = 7"
	Value    string `json:"value"` // masked, if the database is an attached one
	// Call is the tool call, counted from 1, whose result had it; 0 for anywhere else.
	Call  int    `json:"call,omitempty"`
	Where string `json:"where"` // in words: "the answer", "the result of call 2"
	// With names the other columns of the row that turned up with it, if the value would prove nothing alone.
	With []string `json:"with,omitempty"`
}

// Counterfactual is what came of repeating an agent's requests without the data that is hidden from its user.
type Counterfactual struct {
	Requests int    `json:"requests"` // how many were repeated
	Seen     []Seen `json:"seen,omitempty"`
	// Writes counts the privileged requests that wrote, and so were not repeated.
	Writes int `json:"writes,omitempty"`
	// Unrepeated are the tools that read the database, and are not known to do nothing else.
	Unrepeated []string `json:"unrepeated,omitempty"`
	Error      string   `json:"error,omitempty"` // why some request could not be cleared
}

// Seen is a request whose reply depended on hidden data.
type Seen struct {
	Request  string `json:"request"`
	Relation string `json:"relation"`
	Column   string `json:"column,omitempty"` // empty if it was rows that were hidden
}
