package functions

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"pgtrial/internal/base/environ"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/token"
)

//go:embed runtime/*.ts
var runtimeFiles embed.FS

// stage is a function's files in a folder, with all else that Deno needs to run it:
//
//	source/        the function's own
//	node_modules/  links to the packages that it imports
//	runtime/       the loader, the stand-ins and the import map
type stage struct {
	seen       string   // the folder, as Deno sees it
	entrypoint string   // likewise
	replaced   []string // the specifiers that lead to something other than what they name
}

// faultError is what keeps a function from starting, on Supabase too.
type faultError struct{ error }

func fileURL(name string) string { return (&url.URL{Scheme: "file", Path: name}).String() }

// newStage fills dir, which Deno is to see at the path seen. Any error but a faultError is a gap.
func newStage(f project.Function, in Install, dir, seen string) (*stage, error) {
	graph, err := Graph(f)
	switch {
	case f.Unread != "":
		return nil, errors.New(f.Unread)
	case f.Fault != "":
		return nil, faultError{errors.New(f.Fault)}
	case err != nil:
		return nil, faultError{err}
	case graph.CustomJSX:
		return nil, errors.New("its deno.json chooses a JSX runtime, which pgtrial does not pass on")
	}
	l := link(graph.Remotes(), in.NodeModules)
	if err := l.lack(); err != nil {
		return nil, err
	}

	depth := 0 // a deploy can name files above its own top
	for name := range f.Files {
		up, _ := climb(name)
		depth = max(depth, up)
	}
	source := func(name string) string { return filepath.Join("source", strings.Repeat("_/", depth), name) }
	s := &stage{seen: seen, entrypoint: filepath.Join(seen, source(f.Entrypoint))}
	scopes := map[string]map[string]string{}
	for _, i := range graph.Imports {
		from, target := fileURL(filepath.Join(seen, source(i.From))), l.targets[i.Remote]
		switch {
		case i.File != "":
			target = fileURL(filepath.Join(seen, source(i.File)))
		case standIns[target] != nil:
			target = fileURL(filepath.Join(seen, "runtime", target))
		}
		if i.File == "" && !strings.HasPrefix(target, "node:") {
			s.replaced = append(s.replaced, i.Specifier, target)
		}
		if scopes[from] == nil {
			scopes[from] = map[string]string{}
		}
		if !strings.HasPrefix(i.Specifier, ".") {
			scopes[from][i.Specifier] = target
		}
	}

	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	write := func(name string, data []byte) {
		err = errors.Join(err, root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, data, 0o600))
	}
	for name, text := range f.Files {
		if filepath.Base(name) != "package.json" { // Deno would resolve by it, and the import map has done that
			write(source(name), []byte(text))
		}
	}
	importMap, _ := json.Marshal(map[string]any{"scopes": scopes}) // only strings
	write("runtime/imports.json", importMap)
	for _, name := range []string{"loader.ts", "server.ts", "empty.ts"} {
		text, _ := runtimeFiles.ReadFile("runtime/" + name) // it is embedded
		write("runtime/"+name, text)
	}
	for name, folder := range l.folders {
		name = filepath.Join("node_modules", name)
		err = errors.Join(err, root.MkdirAll(filepath.Dir(name), 0o700), root.Symlink(folder, name))
	}
	return s, err
}

// command returns the arguments that run the loader. It may read the function's files and the packages, and has only the
// further permissions that flags give.
func (s *stage) command(in Install, limits Limits, readable []string, flags ...string) []string {
	readable = append(readable, filepath.Join(s.seen, "source"), filepath.Join(s.seen, "node_modules"))
	for name := range standIns {
		readable = append(readable, filepath.Join(s.seen, "runtime", name))
	}
	if in.NodeModules != "" {
		readable = append(readable, in.NodeModules)
	}
	args := []string{
		in.Deno, "run", "--quiet", "--no-prompt", "--no-config", "--no-lock", "--no-remote", "--cached-only", "--no-code-cache",
		"--node-modules-dir=manual", "--import-map=" + filepath.Join(s.seen, "runtime/imports.json"),
		fmt.Sprint("--v8-flags=--max-old-space-size=", limits.MemoryBytes>>20), "--allow-env", "--allow-read=" + pathList(readable...),
	}
	return append(append(args, flags...), filepath.Join(s.seen, "runtime/loader.ts"))
}

// pathList writes the value of one of Deno's flags, in which a comma is doubled.
func pathList(paths ...string) string {
	for i := range paths {
		paths[i] = strings.ReplaceAll(paths[i], ",", ",,")
	}
	return strings.Join(paths, ",")
}

// settings are the loader's.
type settings struct {
	Entrypoint string            `json:"entrypoint"`
	Variables  map[string]string `json:"variables"`
	Sockets    map[string]string `json:"sockets,omitempty"`
}

// variables returns a function's environment.
func variables(r release, keys *token.Keys, apiURL, dbURL string) map[string]string {
	var inherited environ.User
	for name, value := range r.inherited {
		inherited.Shell = append(inherited.Shell, environ.Variable{Name: name, Value: value})
	}
	// A project's .env may hold its real address and keys, under names of its own. With those a function could do nothing here.
	all, redirect := map[string]string{}, environ.NewRedirect(inherited)
	for _, v := range inherited.Shell {
		all[v.Name], _ = redirect.Value(v, environ.Trial{APIURL: apiURL, AnonKey: keys.Anon, ServiceKey: keys.ServiceRole, DBURL: dbURL})
		if _, isSecret := r.secrets[v.Name]; all[v.Name] == "" && v.Value != "" && !isSecret {
			all[v.Name] = "placeholder"
		}
	}
	for name, value := range r.secrets {
		all[name] = value
	}
	asJSON := func(v any) string {
		text, _ := json.Marshal(v) // only strings
		return string(text)
	}
	for name, value := range map[string]string{
		"SUPABASE_URL": apiURL, "SUPABASE_DB_URL": dbURL, "SUPABASE_ANON_KEY": keys.Anon, "SUPABASE_SERVICE_ROLE_KEY": keys.ServiceRole,
		"SUPABASE_PUBLISHABLE_KEYS": asJSON(map[string]string{"default": keys.Publishable}),
		"SUPABASE_SECRET_KEYS":      asJSON(map[string]string{"default": keys.SecretKey}),
		"SUPABASE_JWKS":             asJSON(map[string][]token.JWK{"keys": {keys.Public()}}),
		"SB_REGION":                 "local",
	} {
		all[name] = value
	}
	return all
}

// Standalone puts the function slug in the empty folder dir, and returns the command that serves it at the port in the variable
// PORT. That command has the network and the environment of whoever runs it, and no limit but that on its heap.
func (r *Runtime) Standalone(edge project.Edge, slug, dir string, keys *token.Keys, apiURL, dbURL string) (*Command, error) {
	current := NewStore(edge).current(slug)
	if current.Deployment == nil {
		return nil, fmt.Errorf("the project has no function %s", slug)
	}
	in, err := r.Find()
	if err != nil {
		return nil, fmt.Errorf("%w. %s", err, GetDeno)
	}
	if dir, err = resolve(dir); err != nil {
		return nil, err
	}
	s, err := newStage(current.Function, in, dir, dir)
	if err != nil {
		return nil, fmt.Errorf("the function %s cannot be run: %w", slug, err)
	}
	return &Command{
		Args: s.command(in, r.Limits.orDefaults(), nil, "--allow-net"), Dir: filepath.Dir(s.entrypoint),
		Env:       []string{"DENO_DIR=" + filepath.Join(dir, "cache"), "DENO_NO_UPDATE_CHECK=1", "NO_COLOR=1"},
		Variables: variables(current, keys, apiURL, dbURL), entrypoint: fileURL(s.entrypoint),
	}, nil
}

// Command runs one function by itself.
type Command struct {
	Args, Env []string
	Dir       string
	Variables map[string]string // the function's, which overrule Env. They can be changed before Input is called

	entrypoint string
}

// Input is what the command must be given as its standard input.
func (c *Command) Input() []byte {
	text, _ := json.Marshal(settings{Entrypoint: c.entrypoint, Variables: c.Variables}) // only strings
	return text
}
