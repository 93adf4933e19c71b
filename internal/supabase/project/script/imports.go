package script

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Graph is a function's modules. Its paths are relative, with forward slashes.
type Graph struct {
	Files     map[string]string // the modules, and the files that their imports were resolved by
	Modules   []string          // the entrypoint first
	Imports   []Import
	ImportMap string // empty if there is none
	// CustomJSX says that deno.json chooses a JSX runtime, and that a module may use it.
	CustomJSX bool
}

// Import is one specifier in one module. Either File or Remote is set.
type Import struct {
	From, Specifier string
	File            string // the module that it leads to
	Remote          string // what it stands for after the import map, such as npm:zod@3 or a URL
}

// Reader returns a file's text. Its error for a missing file is fs.ErrNotExist.
type Reader func(name string) (string, error)

// Walk follows the imports of an entrypoint, as a deploy does. With no importMap it looks for one beside and above the
// entrypoint. After an error the graph has what was read before it.
func Walk(entrypoint, importMap string, read Reader) (*Graph, error) {
	g := &Graph{Files: map[string]string{}}
	keep := func(name string) (string, error) {
		text, err := read(name)
		if err == nil {
			g.Files[name] = text
		}
		return text, err
	}
	if _, err := keep(entrypoint); err != nil {
		return g, fmt.Errorf("the entrypoint %s cannot be read: %w", entrypoint, err)
	}
	resolver, err := readImportMap(entrypoint, importMap, keep)
	if err != nil {
		return g, err
	}
	g.ImportMap, g.Modules = resolver.file, []string{entrypoint}
	for i := 0; i < len(g.Modules); i++ {
		from := g.Modules[i]
		if !IsCode(from) {
			continue
		}
		g.CustomJSX = g.CustomJSX || resolver.customJSX && strings.HasSuffix(from, "x")
		for _, s := range specifiers(Split(g.Files[from])) {
			found, err := resolver.resolve(from, s.text)
			if err == nil && found.File != "" && !slices.Contains(g.Modules, found.File) {
				if _, err = keep(found.File); err == nil {
					g.Modules = append(g.Modules, found.File)
				}
			}
			switch {
			case err == nil:
				g.Imports = append(g.Imports, found)
			case !s.dynamic || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errUnmapped): // import() fails only if it is run
				return g, fmt.Errorf("%s imports %q: %w", from, s.text, err)
			}
		}
	}
	return g, nil
}

// IsCode reports whether a file of this name is TypeScript or JavaScript.
func IsCode(name string) bool {
	return slices.Contains([]string{".ts", ".js", ".tsx", ".jsx", ".mts", ".mjs", ".cts", ".cjs"}, path.Ext(name))
}

type specifier struct {
	text    string
	dynamic bool
}

// specifiers lists what a module loads. That leaves out what it imports as types alone.
func specifiers(ts Tokens) (found []specifier) {
	for i, t := range ts {
		next := ts.At(i + 1)
		onlyTypes := next.Is("type") && !ts.At(i+2).Is("from", ",")
		switch {
		case !t.Is("import", "export") || ts.At(i-1).Is(".", "typeof") || onlyTypes:
		case t.Is("import") && next.Kind == String:
			found = append(found, specifier{text: next.Text})
		case t.Is("import") && next.Is("("):
			if ts.At(i+2).Kind == String && ts.At(i+3).Is(")", ",") {
				found = append(found, specifier{ts[i+2].Text, true})
			}
		case t.Is("import") || next.Is("{", "*"):
			if text, ok := origin(ts, i+1); ok {
				found = append(found, specifier{text: text})
			}
		}
	}
	return found
}

// origin returns the specifier after the names that begin at i, as in: a, {b as c} from "./x.ts".
func origin(ts Tokens, i int) (string, bool) {
	for ; ts.At(i).Kind == Name || ts.At(i).Is(",", "*", "{"); i++ {
		listed := ts[i].Is("{")
		if listed {
			i = ts.Closing(i) + 1
		}
		if ts.At(i).Is("from") && ts.At(i+1).Kind == String {
			return ts[i+1].Text, true
		} else if listed {
			break
		}
	}
	return "", false
}

// Remotes lists what the graph imports from elsewhere than its own files.
func (g *Graph) Remotes() (remotes []string) {
	for _, i := range g.Imports {
		if i.Remote != "" {
			remotes = append(remotes, i.Remote)
		}
	}
	return remotes
}
