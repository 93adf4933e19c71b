package spec

// Intent says that a finding is no fault. In a file, a reason alone stands for one that has no limits.
type Intent struct {
	Reason string `json:"reason"`
	// Severity is the worst that is intended, and Only is all that may be done. Each is no limit if it is left out.
	Severity string `json:"severity,omitempty"`
	Only     []Use  `json:"only,omitempty"`
}

// UnmarshalText reads a reason.
func (i *Intent) UnmarshalText(text []byte) error {
	i.Reason = string(text)
	return nil
}

// Limited reports whether the finding is intended only as far as it went when it was accepted.
func (i Intent) Limited() bool { return i.Only != nil || i.Severity != "" }

// Use is one way in which some personas show a finding.
type Use struct {
	// Who are the personas. Anon stands for everyone, and Stranger for everyone who has signed in.
	Who     []string `json:"who"`
	Can     string   `json:"can"`               // a command and a route, as in "select public.notes" or "call public.search()"
	Columns []string `json:"columns,omitempty"` // that they can read, or set
	// Rules is a digest of the policies, views, functions and triggers that decide which rows they reach.
	Rules string `json:"rules"`
}
