package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/jsonc"
)

// importMap is a deno.json, an import map or a package.json.
type importMap struct {
	Imports         map[string]any            `json:"imports"`
	Scopes          map[string]map[string]any `json:"scopes"`
	Elsewhere       string                    `json:"importMap"`
	Dependencies    map[string]string         `json:"dependencies"`
	CompilerOptions struct{ JSX string }      `json:"compilerOptions"`

	file      string // that was chosen
	dir       string // that its relative paths start from
	customJSX bool
}

var importMapNames = []string{"deno.json", "deno.jsonc", "import_map.json", "package.json"}

// readImportMap reads the named file, or else the nearest one in the entrypoint's folder and the two above it.
func readImportMap(entrypoint, named string, read Reader) (*importMap, error) {
	if named != "" {
		return decodeImportMap(named, read, true)
	}
	for _, up := range []string{".", "..", "../.."} {
		for _, name := range importMapNames {
			name = path.Join(path.Dir(entrypoint), up, name)
			if _, err := read(name); !errors.Is(err, fs.ErrNotExist) {
				return decodeImportMap(name, read, true)
			}
		}
	}
	return &importMap{}, nil
}

func decodeImportMap(name string, read Reader, follow bool) (*importMap, error) {
	m := &importMap{file: name, dir: path.Dir(name), Imports: map[string]any{}}
	text, err := read(name)
	if err == nil && strings.TrimSpace(text) != "" {
		err = json.Unmarshal(jsonc.ToJSON([]byte(text)), m)
	}
	if err != nil {
		return nil, fmt.Errorf("the import map %s cannot be read: %w", name, err)
	}
	m.customJSX = m.CompilerOptions.JSX != "" && m.CompilerOptions.JSX != "react"
	if len(m.Imports) == 0 {
		m.Imports = map[string]any{}
	}
	if follow && m.Elsewhere != "" && len(m.Imports)+len(m.Scopes) == 0 {
		other, err := decodeImportMap(path.Join(m.dir, m.Elsewhere), read, false)
		if err != nil {
			return nil, err
		}
		m.Imports, m.Scopes, m.dir = other.Imports, other.Scopes, other.dir
	}
	for dependency, version := range m.Dependencies {
		if m.Imports[dependency] = version; !hasScheme.MatchString(version) {
			m.Imports[dependency] = "npm:" + dependency + "@" + version
		}
	}
	return m, nil
}

var (
	hasScheme   = regexp.MustCompile(`^[a-z][a-z0-9+.-]*:`)
	errUnmapped = errors.New("it is neither a relative path nor a URL, has no npm: or jsr: before it, and is in no import map")
	errAbsolute = errors.New("a function's files are imported by relative paths")
	// Deno finds these without node: before them.
	nodeModules = strings.Fields("assert async_hooks buffer crypto events fs http https net os path process querystring stream " +
		"string_decoder timers tls url util zlib")
)

func isRelative(specifier string) bool {
	return strings.HasPrefix(specifier, "./") || strings.HasPrefix(specifier, "../")
}

func (m *importMap) resolve(from, specifier string) (Import, error) {
	found := Import{From: from, Specifier: specifier}
	target, dir := specifier, path.Dir(from)
	if mapped := m.lookUp(from, specifier); mapped != "" && !isRelative(specifier) {
		target, dir = mapped, m.dir
	}
	switch first, _, _ := strings.Cut(target, "/"); {
	case isRelative(target):
		found.File = path.Join(dir, target)
	case first == "" || first == "file:":
		return found, errAbsolute
	case hasScheme.MatchString(target):
		found.Remote = target
	case slices.Contains(nodeModules, first):
		found.Remote = "node:" + target
	default:
		return found, errUnmapped
	}
	return found, nil
}

// lookUp returns what the map makes of a specifier, or "". The narrowest scope comes first, and in it the longest key.
func (m *importMap) lookUp(from, specifier string) string {
	var tables []map[string]any
	for _, scope := range slices.Backward(slices.Sorted(maps.Keys(m.Scopes))) {
		if within := path.Join(m.dir, scope); within == "." || strings.HasPrefix(from+"/", within+"/") {
			tables = append(tables, m.Scopes[scope])
		}
	}
	for _, table := range append(tables, m.Imports) {
		for _, key := range slices.Backward(slices.Sorted(maps.Keys(table))) {
			target, _ := table[key].(string)
			rest, ok := strings.CutPrefix(specifier, key)
			ofPackage := strings.HasPrefix(rest, "/") && (strings.HasPrefix(target, "npm:") || strings.HasPrefix(target, "jsr:"))
			if ok && target != "" && (rest == "" || strings.HasSuffix(key, "/") || ofPackage) {
				return target + rest
			}
		}
	}
	return ""
}
