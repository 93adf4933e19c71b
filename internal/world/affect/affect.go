// Package affect works out which relations and functions may behave otherwise because a statement of the project was
// skipped. It goes by names, so it errs towards too many.
package affect

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"pgtrial/internal/world/sqltext"
)

// Effect is an object that is not as the project's files mean it to be.
type Effect struct {
	Object  string  `json:"object"` // with its schema, and for a function with (): public.notes, public.search()
	Actions Actions `json:"actions"`
	// Narrower says that the statement could only have allowed more, so whatever a user can do is the project's doing.
	Narrower bool `json:"narrower,omitempty"`
	// Missing marks a table or a view that the statement would have made, or took to be there.
	Missing bool `json:"missing,omitempty"`
}

// Actions is a set of the things that can be done to a relation.
type Actions uint8

// The actions.
const (
	Select Actions = 1 << iota
	Insert
	Update
	Delete
	All = Select | Insert | Update | Delete
)

// Action returns the action of a name such as "select", or none.
func Action(name string) Actions {
	return map[string]Actions{"select": Select, "insert": Insert, "update": Update, "delete": Delete}[name]
}

// Skipped is a statement that failed.
type Skipped struct {
	Path  string `json:"path"`  // of its sqltext.File
	Start int    `json:"start"` // its first line
	SQL   string `json:"sql"`   // as it was written
	Code  string `json:"code"`  // the SQLSTATE, if the server refused it
}

// Project is a database into which files were loaded.
type Project struct {
	Objects []*object
	Roles   []string // that a user may act as

	history []entry // of the files' statements, skipped or not
}

// object is a relation or a function of the catalog.
type object struct {
	Schema, Name string
	Function     bool
	RLS          bool
	Definer      bool // it reads tables past their policies
	Personal     bool // its rows seem to be users' data, and not settings that policies consult
	Code         []*code
}

func (o *object) String() string {
	if o.Function {
		return o.Schema + "." + o.Name + "()"
	}
	return o.Schema + "." + o.Name
}

// code is a body, a policy, a default or a trigger's function, and when it runs.
type code struct {
	Source  string
	Command string // as pg_policy.polcmd
	names   Names
}

// An update or a delete reads its rows first, so what bears on a select bears on them too.
var commands = map[string]Actions{"*": All, "r": All &^ Insert, "a": Insert, "w": Update, "d": Delete}

//go:embed catalog.sql
var catalogSQL string

//go:embed affect.go
var thisFile string

//go:embed statement.go
var statementFile string

// Hash identifies how effects are worked out, for a cache that keeps them.
func Hash() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(catalogSQL+thisFile+statementFile)))
}

// Platform is what a database has that is not the project's.
type Platform struct {
	Schemas []string
	Roles   []string // that no user acts as
}

// Read reads the catalog through conn.
func Read(ctx context.Context, conn *pgx.Conn, platform Platform, files []sqltext.File, skipped []Skipped) (*Project, error) {
	p := new(Project)
	if _, err := conn.Exec(ctx, "reset role; reset all; set search_path = pg_catalog, pg_temp; set statement_timeout = 0"); err != nil {
		return nil, err
	}
	if err := conn.QueryRow(ctx, catalogSQL, strings.Join(platform.Schemas, ",")).Scan(p); err != nil {
		return nil, fmt.Errorf("reading what depends on the skipped statements: %w", err)
	}
	p.Roles = append(slices.DeleteFunc(p.Roles, func(role string) bool { return slices.Contains(platform.Roles, role) }), "public")
	for _, o := range p.Objects {
		for _, c := range o.Code {
			c.names = namesInCode(c.Source)
		}
	}
	for _, f := range files {
		for _, c := range sqltext.Script(f.Text) {
			failed := slices.ContainsFunc(skipped, func(s Skipped) bool { return s.Path == f.Path && s.Start == c.Line && s.SQL == c.SQL })
			p.history = append(p.history, entry{read(c.SQL), f.Path, c.Line, failed})
		}
	}
	return p, nil
}

// Of returns the effects of a statement. It has none if the database is as the statement would have left it.
func (p *Project) Of(skipped Skipped) (effects []Effect) {
	s := read(skipped.SQL)
	w := &walk{Project: p, reached: map[*object]mark{}}
	if !p.needless(s, skipped) {
		w.start(s, skipped.Code)
	}
	makes := s.verb == "create" && (s.kind == "table" || s.kind == "view")
	expects := skipped.Code == undefinedTable && slices.Contains([]string{"table", "policy", "trigger"}, s.kind)
	if (makes || expects) && w.started && s.subject.name != "" && p.find(s.subject) == nil {
		effects = append(effects, Effect{Object: s.subject.orPublic(), Actions: All, Missing: true})
	}
	for _, o := range p.Objects {
		if m := w.reached[o]; m.actions != 0 {
			effects = append(effects, Effect{Object: o.String(), Actions: m.actions, Narrower: m.narrower})
		}
	}
	return effects
}

// find returns the objects that a name may stand for. A bare name is taken for public's, if that has one.
func (p *Project) find(n name) (found []*object) {
	for _, o := range p.Objects {
		if strings.ToLower(o.Name) == n.name && (n.schema == "" || strings.ToLower(o.Schema) == n.schema) {
			found = append(found, o)
		}
	}
	if n.schema == "" && slices.ContainsFunc(found, func(o *object) bool { return o.Schema == "public" }) {
		return slices.DeleteFunc(found, func(o *object) bool { return o.Schema != "public" })
	}
	return found
}

// walk follows one statement's effects through the code that names what it is about.
type walk struct {
	*Project
	reached map[*object]mark
	started bool
}

// mark is how an object differs.
type mark struct {
	actions  Actions
	narrower bool
	spread   spread
}

// spread says which of the code that names an object differs because the object does.
type spread int

const (
	toNone     spread = iota
	toCallers         // functions and views, and no further: they may write it
	toInvokers        // and whatever reads it under its policies
	toAll
)

func (w *walk) start(s statement, code string) {
	w.started = true
	subjects := w.find(s.subject)
	switch {
	case s.everything:
		for _, o := range w.Objects {
			w.reached[o] = mark{actions: All, narrower: s.allows}
		}
	case s.kind == "rows":
		for _, o := range subjects {
			if o.String() == "storage.buckets" {
				w.reachAll(w.find(name{"storage", "objects"}), mark{actions: All, narrower: s.verb == "insert"})
			} else if !o.Personal {
				w.follow(name{strings.ToLower(o.Schema), s.subject.name}, toAll)
			}
		}
	case s.subject.name == "":
		for n := range s.names {
			if n.schema != "" || !s.names.qualifies(n.name) {
				w.reachAll(w.find(n), mark{actions: All, narrower: s.allows, spread: toAll})
			}
		}
	case subjects == nil:
		w.follow(s.subject, toAll)
	case s.kind == "policy" || s.kind == "privilege" || s.kind == "trigger":
		m := mark{actions: s.actions, narrower: s.allows && code != duplicateObject, spread: toCallers}
		if s.actions&Select != 0 {
			m.spread = toInvokers
		}
		w.reachAll(subjects, m)
		for _, f := range w.find(s.calls) { // the rows that a trigger would have written
			for n := range f.Code[0].names {
				w.reachAll(slices.DeleteFunc(w.find(n), func(o *object) bool { return o.Function || slices.Contains(subjects, o) }),
					mark{actions: All})
			}
		}
	default:
		w.reachAll(subjects, mark{actions: All, spread: toAll})
	}
}

func (w *walk) reachAll(objects []*object, m mark) {
	for _, o := range objects {
		was := w.reached[o]
		now := mark{was.actions | m.actions, m.narrower && (was.narrower || was.actions == 0), max(was.spread, m.spread)}
		if w.reached[o] = now; now.spread > was.spread {
			w.follow(name{strings.ToLower(o.Schema), strings.ToLower(o.Name)}, now.spread)
		}
	}
}

// follow marks the objects whose code names n.
func (w *walk) follow(n name, how spread) {
	for _, o := range w.Objects {
		for _, c := range o.Code {
			if !c.names.has(n) {
				continue
			} else if own := w.reached[o]; strings.ToLower(o.Name) == n.name {
				if own.actions&Select != 0 { // its policy for an insert may read it
					own.actions |= commands[c.Command]
					w.reached[o] = own
				}
				continue
			}
			m := mark{actions: commands[c.Command]}
			switch {
			case how == toCallers && !o.Function:
				continue
			case how == toCallers || how == toInvokers && o.Definer:
			case o.Function || o.Definer:
				m.spread = how
			case m.actions&Select != 0:
				m.spread = toInvokers
			}
			w.reachAll([]*object{o}, m)
		}
	}
}

// name is an object's, in lower case. Its schema is empty if it was not given.
type name struct{ schema, name string }

func (n name) orPublic() string {
	if n.schema == "" {
		return "public." + n.name
	}
	return n.schema + "." + n.name
}

// Names are the words of some text that could name an object, within quotes or not.
type Names map[name]bool

var dotted = regexp.MustCompile(`(?:"([\pL\d_$ -]{1,63})"|([\pL_][\pL\d_]*))(?:\.(?:"([^"]{1,63})"|([\pL_][\pL\d_]*)))?`)

// NamesIn finds the names in text.
func NamesIn(text string) Names {
	names := Names{}
	for _, m := range dotted.FindAllStringSubmatch(strings.ToLower(text), -1) {
		first, second := m[1]+m[2], m[3]+m[4]
		if names[name{"", first}] = true; second != "" {
			names[name{first, second}] = true
		}
		for word := range strings.FieldsSeq(m[1]) { // double quotes are also JSON's
			names[name{"", word}] = true
		}
	}
	return names
}

// namesInCode leaves out comments, and strings too unless the code may run one.
func namesInCode(sql string) Names {
	sql = sqltext.WithoutComments(sql)
	if names := NamesIn(sql); names[name{"", "execute"}] || names[name{"", "regclass"}] {
		return names
	}
	return NamesIn(stringConstant.ReplaceAllString(sql, " "))
}

var stringConstant = regexp.MustCompile(`'[^']*'`)

func (names Names) has(n name) bool {
	return names[n] || names[name{"", n.name}] || n.schema == "" && names.qualifies(n.name)
}

func (names Names) qualifies(bare string) bool {
	for n := range names {
		if n.schema != "" && n.name == bare {
			return true
		}
	}
	return false
}

// Has reports whether the object of an Effect is among the names.
func (names Names) Has(object string) bool {
	schema, bare, _ := strings.Cut(strings.ToLower(strings.TrimSuffix(object, "()")), ".")
	return names.has(name{schema, bare})
}
