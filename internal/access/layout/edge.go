package layout

// EdgePrefix starts the name of an Edge Function, as in functions/v1/hello.
const EdgePrefix = "functions/v1/"

// Edge is what sets an Edge Function apart from a Function in the database. Its Params and its Source are then guesses
// from its TypeScript: the values that it reads of a request, and SQL that does what its requests to the API do.
type Edge struct {
	Slug      string
	File      string // of its entrypoint, as messages give it
	VerifyJWT bool
	// Routes are the methods and paths that it seems to serve, as in "GET /notes/:id". The path may be empty. There is at least one.
	Routes []string
	In     map[string]Places // where each of Params is sent
	// Action is the parameter by which it seems to choose what to do, and Actions are the values of that. Both may be empty.
	Action  string
	Actions []string
	Uses    []Use
	Secrets []string // the variables that it reads, which seem to be keys or passwords
}

// Places is a set of the parts of a request.
type Places int

// The parts.
const (
	InBody Places = 1 << iota
	InQuery
	InHeader
	InPath
)

// Use is a kind of request that an Edge Function's code makes.
type Use struct {
	Path   string // its start, as in /rest/v1/notes
	Writes bool
}
