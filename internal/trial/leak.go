package trial

// Search is the search for values that the acting user cannot see.
type Search struct {
	Hidden bool   `json:"hidden"`           // there is such a value
	Sample int    `json:"sample,omitempty"` // the rows of each table that were read, if not all
	Leaks  []Leak `json:"leaks,omitempty"`
	Error  string `json:"error,omitempty"`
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
}
