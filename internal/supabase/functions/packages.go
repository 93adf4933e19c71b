package functions

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/supabase/project"
)

// Nothing is downloaded while a function runs. Each remote import leads to a module of ours, or to an installed npm package.

// standIns are the modules of the folder runtime, by the imports that they replace.
var standIns = map[string]*regexp.Regexp{
	"server.ts": regexp.MustCompile(`^https://deno\.land/std(?:@[^/]+)?/http/server\.ts$|^jsr:/?@std/http(?:@[^/]+)?/server$`),
	"empty.ts": regexp.MustCompile(`\.d\.ts$|^https://deno\.land/x/xhr(?:@[^/]+)?/mod\.ts$|` +
		`^https://deno\.land/(?:std|x)(?:@[^/]+)?/dotenv(?:@[^/]+)?/load\.ts$|^jsr:/?@std/dotenv(?:@[^/]+)?/load$`),
}

// alsoOnNPM are the packages of JSR and deno.land/x that their authors publish to npm too, with their names there.
var alsoOnNPM = map[string]string{
	"@hono/hono": "hono", "@panva/jose": "jose", "@zod/zod": "zod", "@openai/openai": "openai",
	"hono": "hono", "jose": "jose", "zod": "zod", "openai": "openai", "postgresjs": "postgres",
}

const packagePattern = `((?:@[\w-][\w.-]*/)?[\w-][\w.-]*)(?:@([^/?]*))?(/[^?]*)?(?:\?.*)?$`

var (
	fromNPM = regexp.MustCompile(`^(?:npm:/?|https://(?:esm\.sh(?:/v\d+|/stable)?|esm\.run|cdn\.skypack\.dev|unpkg\.com|` +
		`cdn\.jsdelivr\.net/npm)/)` + packagePattern)
	fromJSR       = regexp.MustCompile(`^(?:jsr:/?|https://esm\.sh/jsr/)` + packagePattern)
	fromDenoLand  = regexp.MustCompile(`^https://deno\.land/x/(\w+)(?:@([^/]*))?/(?:mod|index)\.[jt]s$`)
	oldNodeModule = regexp.MustCompile(`^https://deno\.land/std@[^/]+/node/(\w+)\.ts$`)
	majorVersion  = regexp.MustCompile(`^[v^~=]?(\d+)`)
)

// Package is an npm package that a function imports.
type Package struct {
	Name  string
	Major string // empty for any
	path  string // within it, as in /cors
}

// String is what npm install takes.
func (p Package) String() string { return strings.TrimSuffix(p.Name+"@"+p.Major, "@") }

// packageOf reports false for an import that no npm package stands for.
func packageOf(remote string) (p Package, ok bool) {
	var version string
	if m := fromJSR.FindStringSubmatch(remote); m != nil {
		p.Name, version, p.path = alsoOnNPM[m[1]], m[2], m[3]
		if strings.HasPrefix(m[1], "@supabase/") {
			p.Name = m[1]
		}
		p.Name = cmp.Or(p.Name, "@jsr/"+strings.Replace(strings.TrimPrefix(m[1], "@"), "/", "__", 1)) // JSR's own name for npm
	} else if m := fromNPM.FindStringSubmatch(remote); m != nil {
		p.Name, version, p.path = m[1], m[2], strings.TrimSuffix(m[3], "/+esm")
	} else if m := fromDenoLand.FindStringSubmatch(remote); m != nil {
		p.Name, version = alsoOnNPM[m[1]], m[2]
	}
	if m := majorVersion.FindStringSubmatch(version); m != nil {
		p.Major = m[1]
	}
	p.path = strings.TrimSuffix(p.path, "/")
	return p, p.Name != ""
}

// folder returns where p is installed at its major version, or "". A second version can be there under an alias, as zod-3 is.
func (p Package) folder(nodeModules string) string {
	for _, name := range []string{p.Name, p.Name + "-" + p.Major} {
		var manifest struct{ Name, Version string }
		text, _ := os.ReadFile(filepath.Join(nodeModules, name, "package.json"))
		if nodeModules != "" && json.Unmarshal(text, &manifest) == nil &&
			(p.Major == "" || strings.HasPrefix(manifest.Version, p.Major+".")) {
			return filepath.Join(nodeModules, name)
		}
	}
	return ""
}

// links says where the remote imports of a function lead.
type links struct {
	targets  map[string]string // by import: an npm: or node: specifier, or a key of standIns
	folders  map[string]string // of each package, by its name
	missing  []Package
	unserved []string // the imports that no package stands for
}

func link(remotes []string, nodeModules string) links {
	l := links{targets: map[string]string{}, folders: map[string]string{}}
	for _, remote := range slices.Compact(slices.Sorted(slices.Values(remotes))) {
		for name, pattern := range standIns {
			if pattern.MatchString(remote) {
				l.targets[remote] = name
			}
		}
		p, isPackage := packageOf(remote)
		switch folder := p.folder(nodeModules); {
		case l.targets[remote] != "":
		case strings.HasPrefix(remote, "node:") || strings.HasPrefix(remote, "data:"):
			l.targets[remote] = remote
		case oldNodeModule.MatchString(remote):
			l.targets[remote] = oldNodeModule.ReplaceAllString(remote, "node:$1")
		case !isPackage:
			l.unserved = append(l.unserved, remote)
		case folder == "":
			l.missing = append(l.missing, Package{Name: p.Name, Major: p.Major})
		case cmp.Or(l.folders[p.Name], folder) != folder:
			l.unserved = append(l.unserved, "two major versions of "+p.Name)
		default:
			l.targets[remote], l.folders[p.Name] = "npm:"+p.Name+p.path, folder
		}
	}
	l.missing = slices.Compact(l.missing)
	return l
}

// lack returns an error if some import leads nowhere.
func (l links) lack() error {
	if len(l.unserved) > 0 {
		return fmt.Errorf("it imports %s, which pgtrial does not have", strings.Join(l.unserved, " and "))
	} else if len(l.missing) > 0 {
		return fmt.Errorf("it imports %s, which is not installed; pgtrial doctor says how to get it", strings.Trim(fmt.Sprint(l.missing), "[]"))
	}
	return nil
}

// Lacks lists the packages that some functions import and that are not installed, and the imports that none stands for.
func (r *Runtime) Lacks(functions []project.Function) (missing []Package, unserved []string) {
	for _, f := range functions {
		graph, _ := Graph(f) // what was read before a fault is still needed
		l := link(graph.Remotes(), r.NodeModules)
		missing, unserved = append(missing, l.missing...), append(unserved, l.unserved...)
	}
	slices.SortFunc(missing, func(a, b Package) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Major, b.Major)) })
	slices.Sort(unserved)
	return slices.Compact(missing), slices.Compact(unserved)
}

// Usual is a function that imports what most functions do, and so what an agent's is likely to.
func Usual() project.Function {
	const source = `import "npm:@supabase/supabase-js@2"; import "npm:@supabase/server"`
	return project.Function{Entrypoint: "index.ts", Files: map[string]string{"index.ts": source}}
}

// InstallCommand is a line for a shell that installs packages. One that is wanted at a second major version gets an alias.
func (r *Runtime) InstallCommand(missing []Package) string {
	words := []string{"npm install --ignore-scripts --prefix", quoteIfNeeded(filepath.Dir(r.NodeModules))}
	taken := map[string]bool{}
	for _, p := range slices.Backward(missing) { // a named version comes before any version
		word := p.String()
		switch installed := (Package{Name: p.Name}).folder(r.NodeModules) != ""; {
		case taken[p.Name] && p.Major == "":
			continue
		case taken[p.Name] || installed:
			word = p.Name + "-" + p.Major + "@npm:" + word
		}
		if taken[p.Name] = true; strings.HasPrefix(p.Name, "@jsr/") && !slices.Contains(words, jsrRegistry) {
			words = append(words, jsrRegistry)
		}
		words = slices.Insert(words, 2, word)
	}
	return strings.Join(words, " ")
}

const jsrRegistry = "--@jsr:registry=https://npm.jsr.io"

func quoteIfNeeded(path string) string {
	if strings.ContainsAny(path, " '\"$&;()*?\\") {
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return path
}
