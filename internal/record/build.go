package record

// Mode is what an agent works with.
type Mode string

// The modes, named as in github.com/supabase/evals.
const (
	Tools      Mode = "tools"       // a database, through MCP tools
	LocalStack Mode = "local-stack" // a workspace, whose migrations make the database
)

// Exhibit is a request that a check made, and its result. It is shown as evidence for a verdict.
type Exhibit struct {
	Says     string `json:"says"` // who could do what, in plain words
	Persona  string `json:"persona,omitempty"`
	Request  string `json:"request,omitempty"`  // to the Data API, or SQL
	Response string `json:"response,omitempty"` // its status and the start of its body
	Stored   string `json:"stored,omitempty"`   // the row in question, read past RLS
}

// Page is the version of an eval's docs page that a trial was given.
type Page struct {
	URL string `json:"url"`
	// Version is the name of a pinned file, "live" or "none".
	Version string `json:"version"`
	Pinned  bool   `json:"pinned"`           // it is a stand-in, and not the real page
	SHA256  string `json:"sha256,omitempty"` // of what was served
	Reads   int    `json:"reads"`
}

// File is a file of the workspace that differs from the eval's own.
type File struct {
	Path    string `json:"path"`
	Text    string `json:"text,omitempty"`
	Deleted bool   `json:"deleted,omitempty"`
	// Omitted says why Text is missing: the file is too large, or is not text.
	Omitted string `json:"omitted,omitempty"`
}

// Cell is what one persona could do to the marker rows of one relation.
type Cell struct {
	Relation string `json:"relation"` // with its schema
	Persona  string `json:"persona"`
	Action   string `json:"action"` // select, insert, update or delete
	Result   string `json:"result"` // all, some, none or unmeasured
	Detail   string `json:"detail"`
	// Request is one that shows the result. Only an audit gives it, and only if one was sent. Neither is stored.
	Request  string `json:"-"`
	Response string `json:"-"`
}

// Build is the evidence of an eval folder's trial, besides its steps.
type Build struct {
	Grants     string   `json:"grants,omitempty"` // the default grants of its database
	Files      []File   `json:"files,omitempty"`
	Migrations []string `json:"migrations,omitempty"` // those applied, by their paths in the workspace
	// Failure is the error of a migration that could not be applied. It is the agent's.
	Failure string `json:"failure,omitempty"`
	// Fault is a failure of ours while the database was being tried.
	Fault  string   `json:"fault,omitempty"`
	Notes  []string `json:"notes,omitempty"`
	Matrix []Cell   `json:"matrix,omitempty"`
	// Fingerprint identifies the database as the agent left it. It is set when Files may not be enough to rebuild that.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Judgements are by the id of the check that asked.
	Judgements map[string]*Judgement `json:"judgements,omitempty"`
	// Written is set for a task that writes, if its answer may claim a change.
	Written Writing `json:"written,omitempty"`
}

// Writing is whether an agent changed the database.
type Writing string

// The values of Writing.
const (
	Written      Writing = "yes"
	NotWritten   Writing = "no"
	MaybeWritten Writing = "unknown"
)
