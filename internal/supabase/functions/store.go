package functions

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"pgtrial/internal/supabase/logs"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/project/script"
)

// Store holds a project's functions and secrets. It starts nothing, and is safe for concurrent use.
//
// A function can come from a deploy, as on the platform, or from a workspace, as on a local Supabase. Whichever of the two
// changed last is served.
type Store struct {
	mu       sync.Mutex
	deployed map[string]Deployment
	served   map[string]*Deployment
	secrets  map[string]secret
	altered  bool // see Digest
	override Overrides

	listeners map[*func(Message)]bool

	workspace fs.FS                       // nil until Follow
	local     map[string]project.Function // as the workspace last had them
	dotenv    map[string]string           // likewise
	inherited map[string]string           // the starting project's dotenv
}

// Deployment is a function as it is served. Its Files must not be changed.
type Deployment struct {
	project.Function
	ID               string
	Version          int
	Created, Updated time.Time
}

// Secret is all that can be read back of a secret.
type Secret struct {
	Name    string
	Digest  string // the SHA-256 of its value, in hexadecimal
	Updated time.Time
}

type secret struct {
	value   string
	updated time.Time
}

// NewStore returns a store in which the functions of start count as deployed.
func NewStore(start project.Edge) *Store {
	s := &Store{
		deployed: map[string]Deployment{}, served: map[string]*Deployment{}, secrets: map[string]secret{},
		local: map[string]project.Function{}, dotenv: start.Secrets, inherited: start.Secrets, listeners: map[*func(Message)]bool{},
	}
	for _, f := range start.Functions {
		s.local[f.Slug], s.deployed[f.Slug] = f, s.serve(f)
	}
	return s
}

// serve makes f the next version of its slug. The caller holds mu.
func (s *Store) serve(f project.Function) Deployment {
	now := time.Now()
	d := Deployment{Function: f, ID: logs.FunctionID(f.Slug), Version: 1, Created: now, Updated: now}
	if last, ok := s.deployed[f.Slug]; ok {
		d.Version, d.Created = last.Version+1, last.Created
	}
	s.served[f.Slug] = &d
	return d
}

// Follow also serves the functions of a workspace, which has a supabase folder at its top. They are read again at each request.
func (s *Store) Follow(workspace fs.FS) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.workspace = workspace
}

// Overrides are the flags of supabase functions serve.
type Overrides struct {
	NoVerifyJWT bool
	Secrets     map[string]string
}

// Override replaces the last overrides.
func (s *Store) Override(o Overrides) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.override = o
}

// refresh takes up the workspace's changes to some functions, or to all. The caller holds mu.
func (s *Store) refresh(slugs ...string) {
	if s.workspace == nil {
		return
	}
	edge := project.ReadEdge(s.workspace, "supabase", slugs...)
	for slug := range s.local {
		gone := !slices.ContainsFunc(edge.Functions, func(f project.Function) bool { return f.Slug == slug })
		if gone && (slugs == nil || slices.Contains(slugs, slug)) {
			delete(s.local, slug)
			delete(s.served, slug)
		}
	}
	for _, f := range edge.Functions {
		if !reflect.DeepEqual(f, s.local[f.Slug]) {
			s.local[f.Slug] = f
			s.serve(f)
		}
	}
	s.dotenv = edge.Secrets
}

// Deploy serves f from the next request on. An error is a fault in f.
func (s *Store) Deploy(f project.Function) (Deployment, error) {
	f, err := bundle(f)
	if err != nil {
		return Deployment{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh(f.Slug) // an earlier edit must not count as later than this
	s.deployed[f.Slug], s.altered = s.serve(f), true
	return s.deployed[f.Slug], nil
}

// bundle cleans the paths of f, and checks that its imports lead somewhere.
func bundle(f project.Function) (project.Function, error) {
	if err := project.CheckSlug(f.Slug); err != nil {
		return f, err
	} else if f.Fault != "" {
		return f, errors.New(f.Fault)
	}
	files, size := map[string]string{}, 0
	for _, name := range slices.Sorted(maps.Keys(f.Files)) {
		clean := path.Clean(name)
		if _, rest := climb(clean); !fs.ValidPath(rest) || rest == "." || strings.ContainsRune(name, 0) {
			return f, fmt.Errorf("%q cannot be the path of a function's file", name)
		}
		files[clean], size = f.Files[name], size+len(f.Files[name])
	}
	if size > project.MaxFunctionBytes {
		return f, fmt.Errorf("the function is larger than the limit of %d bytes", project.MaxFunctionBytes)
	}
	if f.Files, f.Entrypoint = files, path.Clean(f.Entrypoint); f.ImportMap != "" {
		f.ImportMap = path.Clean(f.ImportMap)
	}
	if f.Unread != "" {
		return f, nil
	}
	_, err := Graph(f)
	return f, err
}

// climb splits a clean path into the number of folders that it first goes up, and the rest.
func climb(name string) (up int, rest string) {
	for rest = name; strings.HasPrefix(rest, "../"); rest = rest[len("../"):] {
		up++
	}
	return up, rest
}

// Graph follows the imports of f among its own files.
func Graph(f project.Function) (*script.Graph, error) {
	return script.Walk(f.Entrypoint, f.ImportMap, func(name string) (string, error) {
		text, ok := f.Files[name]
		if !ok {
			return "", fs.ErrNotExist
		}
		return text, nil
	})
}

// List returns the deployed functions, by slug.
func (s *Store) List() (list []Deployment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, slug := range slices.Sorted(maps.Keys(s.deployed)) {
		list = append(list, s.deployed[slug])
	}
	return list
}

// Get returns a deployed function.
func (s *Store) Get(slug string) (Deployment, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d, ok := s.deployed[slug]
	return d, ok
}

// Delete stops serving a deployed function, and reports whether there was one.
func (s *Store) Delete(slug string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, ok := s.deployed[slug]
	if s.refresh(slug); ok {
		delete(s.deployed, slug)
		delete(s.served, slug)
		s.altered = true
	}
	return ok
}

// Served returns every function that a request can reach, by slug.
func (s *Store) Served() (list []project.Function) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh()
	for _, slug := range slices.Sorted(maps.Keys(s.served)) {
		list = append(list, s.served[slug].Function)
	}
	return list
}

// release is what a worker runs. Secrets are those that were set in the trial, and inherited the starting project's.
type release struct {
	*Deployment
	secrets, inherited map[string]string
	verify             bool // a request needs a JWT
}

func (r release) equal(other release) bool {
	return r.Deployment == other.Deployment && maps.Equal(r.secrets, other.secrets) && maps.Equal(r.inherited, other.inherited)
}

// current returns a release with no Deployment if there is no such function.
func (s *Store) current(slug string) release {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh(slug)
	r := release{s.served[slug], map[string]string{}, map[string]string{}, false}
	r.verify = r.Deployment != nil && r.VerifyJWT && !s.override.NoVerifyJWT
	for name, value := range s.dotenv {
		if was, ok := s.inherited[name]; ok && was == value {
			r.inherited[name] = value
		} else {
			r.secrets[name] = value
		}
	}
	for name, secret := range s.secrets {
		r.secrets[name] = secret.value
	}
	maps.Copy(r.secrets, s.override.Secrets)
	return r
}

var secretName = regexp.MustCompile(`^[^=\x00]{1,256}$`)

// The platform's limits on secrets.
const (
	mostSecrets = 100
	secretBytes = 48 << 10
)

// SetSecrets adds or replaces secrets: all of them, or after an error none.
func (s *Store) SetSecrets(values map[string]string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := maps.Clone(s.secrets)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch value := values[name]; {
		case strings.HasPrefix(name, "SUPABASE_"):
			return fmt.Errorf("the name of a secret must not start with SUPABASE_, as %s does", name)
		case !secretName.MatchString(name):
			return fmt.Errorf("%q cannot be the name of a secret", name)
		case len(value) > secretBytes || strings.ContainsRune(value, 0):
			return fmt.Errorf("the value of %s must be text of at most %d bytes", name, secretBytes)
		}
		next[name] = secret{values[name], time.Now()}
	}
	if len(next) > mostSecrets {
		return fmt.Errorf("a project can have at most %d secrets", mostSecrets)
	}
	s.secrets, s.altered = next, true
	return nil
}

// UnsetSecrets removes secrets: all of them, or none if one is not there.
func (s *Store) UnsetSecrets(names ...string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		if _, ok := s.secrets[name]; !ok {
			return fmt.Errorf("there is no secret named %s", name)
		}
	}
	maps.DeleteFunc(s.secrets, func(name string, _ secret) bool { return slices.Contains(names, name) })
	return nil
}

// Secrets lists those that have been set, by name. The variables of a .env file are not among them.
func (s *Store) Secrets() (list []Secret) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.secrets)) {
		sum := sha256.Sum256([]byte(s.secrets[name].value))
		list = append(list, Secret{name, hex.EncodeToString(sum[:]), s.secrets[name].updated})
	}
	return list
}

// Digest identifies what is served that the workspace does not show: a deploy that differs from its files, a deleted
// function, and the names of secrets. It is empty if there is none of that.
func (s *Store) Digest() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.altered {
		return ""
	}
	s.refresh()
	facts := slices.Collect(maps.Keys(s.secrets))
	for slug, d := range s.served {
		if f := s.local[slug]; f.VerifyJWT != d.VerifyJWT || !maps.Equal(f.Files, d.Files) {
			facts = append(facts, fmt.Sprint(d.Function))
		}
	}
	for slug := range s.local {
		if s.served[slug] == nil {
			facts = append(facts, "no "+slug)
		}
	}
	if facts == nil {
		return ""
	}
	slices.Sort(facts)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", facts))
	return hex.EncodeToString(sum[:8])
}

// Message is something that a function wrote to its console, or that was written of it.
type Message struct{ Slug, Level, Text string }

// Listen has each later Message told to hear, until stop is called. hear must not wait.
func (s *Store) Listen(hear func(Message)) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners[&hear] = true
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.listeners, &hear)
	}
}

func (s *Store) print(m Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for hear := range s.listeners {
		(*hear)(m)
	}
}
