package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"pgtrial/internal/base/environ"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/supabase/project/script"
)

// Edge is a project's Edge Functions.
type Edge struct {
	Functions []Function        // by slug
	Secrets   map[string]string // of functions/.env and [edge_runtime.secrets]
}

// Function is an Edge Function with all its files. In a project their paths are those that the Supabase CLI uploads,
// such as supabase/functions/hello/index.ts.
type Function struct {
	Slug       string
	Entrypoint string // a key of Files
	ImportMap  string // a key of Files; if it is empty, one is looked for beside and above Entrypoint
	VerifyJWT  bool
	Files      map[string]string

	Fault  string // why Supabase could not start it, such as an import that leads nowhere
	Unread string // why pgtrial does not read one of its files, although Supabase might
}

// FunctionsFolder is where a project keeps its functions, and SecretsFile their secrets.
const (
	FunctionsFolder = "supabase/functions"
	SecretsFile     = FunctionsFolder + "/.env"
)

// MaxFunctionBytes bounds the files of one function, as the platform does.
const MaxFunctionBytes = 20 << 20

var slugPattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)

// CheckSlug returns an error unless slug can be the name of a function.
func CheckSlug(slug string) error {
	if !slugPattern.MatchString(slug) {
		return fmt.Errorf("%q cannot be a function's name, which is a letter and then letters, digits, - and _", slug)
	}
	return nil
}

type edgeConfig struct {
	Functions map[string]functionConfig `toml:"functions" json:"functions"`
	Runtime   struct {
		Secrets map[string]any `toml:"secrets" json:"secrets"`
	} `toml:"edge_runtime" json:"edge_runtime"`
}

type functionConfig struct {
	Enabled     any      `toml:"enabled" json:"enabled"`
	VerifyJWT   any      `toml:"verify_jwt" json:"verify_jwt"`
	Entrypoint  string   `toml:"entrypoint" json:"entrypoint"`
	ImportMap   string   `toml:"import_map" json:"import_map"`
	StaticFiles []string `toml:"static_files" json:"static_files"`
}

// ReadEdge reads the functions of the supabase folder dir, or only those with the given slugs. What is wrong with one
// function is in that function, so that it does not keep a project from loading.
func ReadEdge(fsys fs.FS, dir string, slugs ...string) Edge {
	r := edgeReader{fsys, dir}
	config, err := r.config()
	if slugs == nil {
		entries, _ := fs.ReadDir(fsys, path.Join(dir, "functions"))
		slugs = slices.Collect(maps.Keys(config.Functions))
		for _, entry := range entries {
			slugs = append(slugs, entry.Name())
		}
	}
	edge := Edge{Secrets: r.secrets(config)}
	for _, slug := range slices.Compact(slices.Sorted(slices.Values(slugs))) {
		if f, ok := r.function(slug, config); ok {
			if err != nil {
				f.Fault = err.Error()
			}
			edge.Functions = append(edge.Functions, f)
		}
	}
	return edge
}

type edgeReader struct {
	fsys fs.FS
	dir  string
}

func (r edgeReader) config() (config edgeConfig, err error) {
	for _, name := range ConfigFiles {
		if info, err := fs.Stat(r.fsys, path.Join(r.dir, name)); err != nil || !info.Mode().IsRegular() {
			continue
		}
		decode := decodeJSON
		if name == "config.toml" {
			decode = decodeTOML
		}
		text, err := textfile.Read(r.fsys, path.Join(r.dir, name), name, maxConfigBytes)
		if err != nil || !strings.Contains(text, "functions") && !strings.Contains(text, "secrets") {
			return config, err
		}
		if line, err := decode(text, &config); err != nil {
			return config, fmt.Errorf("%s:%d: %w", name, max(line, 1), err)
		}
		break
	}
	return config, nil
}

func (r edgeReader) secrets(config edgeConfig) map[string]string {
	secrets := map[string]string{}
	for name, given := range config.Runtime.Secrets {
		if text := fmt.Sprint(given); !strings.HasPrefix(text, "env(") { // see parsed
			secrets[strings.ToUpper(name)] = text
		}
	}
	text, _ := r.text(SecretsFile) // the file is optional
	for _, v := range environ.Parse(text) {
		secrets[v.Name] = v.Value
	}
	maps.DeleteFunc(secrets, func(name, _ string) bool { return strings.HasPrefix(name, "SUPABASE_") }) // as the CLI does
	return secrets
}

// function reports false if there is no such function, or if the settings turn it off.
func (r edgeReader) function(slug string, config edgeConfig) (f Function, ok bool) {
	c, listed := config.Functions[slug]
	entrypoint := path.Join("supabase", cmp.Or(c.Entrypoint, path.Join("functions", slug, "index.ts")))
	if CheckSlug(slug) != nil || isFalse(c.Enabled) {
		return f, false
	} else if _, err := fs.Stat(r.fsys, r.place(entrypoint)); err != nil && (!listed || c.Entrypoint == "") {
		return f, false
	}
	if c.ImportMap != "" {
		c.ImportMap = path.Join("supabase", c.ImportMap)
	}
	size := 0
	counted := func(read script.Reader) script.Reader {
		return func(name string) (string, error) {
			text, err := read(name)
			if size += len(text); size > MaxFunctionBytes {
				return "", errTooLarge
			}
			return text, err
		}
	}
	graph, err := script.Walk(entrypoint, c.ImportMap, counted(r.module))
	f = Function{Slug: slug, Entrypoint: entrypoint, ImportMap: graph.ImportMap, VerifyJWT: !isFalse(c.VerifyJWT), Files: graph.Files}
	if err == nil {
		err = r.addStatic(f.Files, c.StaticFiles, counted(r.raw))
	}
	if _, ours := errors.AsType[unreadError](err); ours {
		f.Unread = err.Error()
	} else if err != nil {
		f.Fault = err.Error()
	}
	return f, true
}

func isFalse(given any) bool { return strings.EqualFold(fmt.Sprint(given), "false") }

func (r edgeReader) addStatic(files map[string]string, patterns []string, read script.Reader) error {
	for _, pattern := range patterns {
		within, ok := strings.CutPrefix(path.Join("supabase", pattern), FunctionsFolder+"/")
		if !ok {
			return unreadError(fmt.Sprintf("static_files has %q, and pgtrial reads such files only from %s", pattern, FunctionsFolder))
		}
		folder := r.place(FunctionsFolder)
		matches, err := doublestar.Glob(r.fsys, globSpecials.Replace(folder)+"/"+within, doublestar.WithFilesOnly(),
			doublestar.WithNoFollow())
		if err != nil {
			return fmt.Errorf("static_files has %q: %w", pattern, err)
		}
		for _, match := range matches {
			name := FunctionsFolder + strings.TrimPrefix(match, folder)
			if _, isModule := files[name]; isModule {
				continue
			}
			if files[name], err = read(name); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

// unreadError is a file that we decline to read. Someone else's project must not be able to copy any file of this
// machine's into a function, which could send it back in a reply.
type unreadError string

func (e unreadError) Error() string { return string(e) }

var errTooLarge = fmt.Errorf("the function is larger than the limit of %d bytes", MaxFunctionBytes)

// place is the path in r.fsys of a file that is named from the project's top.
func (r edgeReader) place(name string) string {
	if rest, ok := strings.CutPrefix(name, "supabase/"); ok {
		return path.Join(r.dir, rest)
	}
	return path.Join(r.dir, "..", name)
}

func (r edgeReader) module(name string) (string, error) {
	switch ext := path.Ext(name); {
	case script.IsCode(name) || ext == ".json" || ext == ".jsonc":
		return r.text(name)
	case strings.HasPrefix(name, FunctionsFolder+"/"):
		return r.raw(name)
	}
	if _, err := r.raw(name); err != nil {
		return "", err
	}
	return "", unreadError("pgtrial reads only code and JSON from outside " + FunctionsFolder)
}

func (r edgeReader) text(name string) (string, error) {
	raw, err := r.raw(name)
	if err != nil {
		return "", err
	}
	return textfile.Decode(name, []byte(raw))
}

func (r edgeReader) raw(name string) (string, error) {
	if !fs.ValidPath(name) || !fs.ValidPath(r.place(name)) {
		return "", unreadError("pgtrial reads no file from outside the folder that holds supabase")
	}
	info, err := fs.Stat(r.fsys, r.place(name))
	for part := name; part != "." && part != "supabase"; part = path.Dir(part) {
		if link, err := fs.Lstat(r.fsys, r.place(part)); err == nil && link.Mode()&fs.ModeSymlink != 0 {
			return "", unreadError(part + " is a link, which pgtrial does not follow")
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), err == nil && !info.Mode().IsRegular():
		return "", fs.ErrNotExist
	case err == nil && info.Size() > MaxFunctionBytes:
		return "", errTooLarge
	}
	data, err := fs.ReadFile(r.fsys, r.place(name))
	if err != nil {
		return "", unreadError(err.Error())
	}
	return string(data), nil
}
