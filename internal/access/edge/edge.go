// Package edge describes an Edge Function as the search knows a function in the database: by its parameters, and by SQL that
// reads and writes what it does. Both are guessed from the tokens of its TypeScript. Like package logic it decides no verdict:
// a wrong guess wastes a try, and code that no try reaches is reported as not measured.
package edge

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/project/script"
)

const (
	mostParams  = 24
	mostRoutes  = 10
	mostActions = 12
)

// reader builds one function's description.
type reader struct {
	*flow
	*layout.Function
	schema *layout.Layout

	typed      map[string]bool     // the parameters whose types the code has shown
	constants  map[string][]string // that each parameter is compared with
	tables     []*layout.Relation  // that the code names
	statements []string
}

// Read describes f. file is its entrypoint, as messages give it.
func Read(f project.Function, file string, schema *layout.Layout) *layout.Function {
	var ts tokens
	for _, name := range slices.Sorted(maps.Keys(f.Files)) {
		if script.IsCode(name) {
			ts = append(append(ts, script.Split(f.Files[name])...), script.Token{Text: ";"})
		}
	}
	r := &reader{flow: newFlow(ts), schema: schema, typed: map[string]bool{}, constants: map[string][]string{}}
	r.Function = &layout.Function{
		Name: strings.ReplaceAll(f.Slug, "-", "_"), Signature: layout.EdgePrefix + f.Slug, Exposed: true, Volatility: "v",
		Callers: []string{"anon", "authenticated"}, Language: "sql", Result: "json",
		Edge: &layout.Edge{Slug: f.Slug, File: file, VerifyJWT: f.VerifyJWT, In: map[string]layout.Places{}},
	}
	r.readInputs()
	r.readSchemas()
	r.readRoutes()
	r.readRequests()
	r.readVariables()
	r.chooseAction()
	// With the digest, what is accepted of a function lapses when its code changes.
	r.Source = fmt.Sprintf("%s;\nselect '%x';", strings.Join(r.statements, ";\n"), sha256.Sum256(fmt.Append(nil, f.VerifyJWT, ts)))
	return r.Function
}

// param returns the number of an input among the parameters, from 1, and adds it if it is new. It is 0 for a whole object.
func (r *reader) param(in input) int {
	i := slices.IndexFunc(r.Params, func(p *layout.Column) bool { return p.Name == in.name })
	if in.name == "" || i < 0 && len(r.Params) == mostParams {
		return 0
	} else if i < 0 {
		i, r.Params = len(r.Params), append(r.Params, r.column(in.name, "text"))
	}
	r.Edge.In[in.name] |= in.in
	return i + 1
}

// AddParam gives f a parameter that it was seen to look for, unless every client sends that.
func AddParam(f *layout.Function, name string, place layout.Places) {
	known := func(p *layout.Column) bool {
		return strings.EqualFold(p.Name, name) || strings.HasPrefix(p.Name, name+".")
	}
	if !slices.ContainsFunc(f.Params, known) && (place != layout.InHeader || !usualHeader.MatchString(name)) {
		(&reader{Function: f}).param(input{in: place, name: name})
	}
}

// column returns an optional parameter of the type with that name.
func (r *reader) column(name, typeName string) *layout.Column {
	c := &layout.Column{Name: name, SQL: typeName, Modifier: -1, Default: true, DefaultSQL: "null"}
	c.Type = &layout.Type{Name: typeName, Category: map[string]string{"text": "S", "uuid": "U", "int4": "N", "bool": "B"}[typeName]}
	return c
}

// retype gives a parameter the type of a column, or of a list of those, unless the code has shown it to have another.
func (r *reader) retype(n int, like *layout.Column, list bool) {
	if n == 0 || like == nil || r.typed[r.Params[n-1].Name] {
		return
	}
	p := r.Params[n-1]
	r.typed[p.Name], p.Type, p.SQL, p.Modifier = true, like.Type, like.SQL, like.Modifier
	if labels := slices.DeleteFunc(slices.Clone(like.Checks), func(check string) bool { return !strings.Contains(check, "ANY") }); !list {
		p.Checks = labels
	} else {
		p.Type, p.SQL = &layout.Type{Name: "_" + like.Type.Name, Category: "A", Element: like}, like.SQL+"[]"
	}
}

// readInputs finds the values that the code reads, and the constants that it compares them with.
func (r *reader) readInputs() {
	ts := r.ts
	found := slices.SortedFunc(maps.Values(r.variables), func(a, b input) int { return cmp.Compare(a.name, b.name) })
	for i := range ts {
		in, end, ok := r.read(ts, i)
		if !ok {
			continue
		}
		found = append(found, in)
		for ts.At(end).Is("=", "!") && ts.At(end+1).Is("=") {
			if end++; ts.At(end+1).Kind == script.String {
				r.constants[in.name] = append(r.constants[in.name], ts[end+1].Text)
			}
		}
		if start := slices.IndexFunc(ts[max(0, i-4):i], func(t script.Token) bool { return t.Is("switch") }); start >= 0 {
			body := inside(ts, min(ts.Closing(max(0, i-4)+start+1)+1, len(ts)-1))
			for j, t := range body {
				if t.Is("case") && body.At(j+1).Kind == script.String {
					r.constants[in.name] = append(r.constants[in.name], body[j+1].Text)
				}
			}
		}
		if ts.At(i-2).Is("includes") && ts.At(i-4).Is("]") {
			for j := i - 5; ts.At(j).Kind == script.String || ts.At(j).Is(","); j-- {
				if ts[j].Kind == script.String {
					r.constants[in.name] = append(r.constants[in.name], ts[j].Text)
				}
			}
		}
	}
	for _, in := range found {
		if !slices.ContainsFunc(found, func(other input) bool { return strings.HasPrefix(other.name, in.name+".") }) {
			r.param(in)
		}
	}
}

var schemaTypes = map[string]string{"uuid": "uuid", "number": "int4", "boolean": "bool"}

// readSchemas takes the keys of validators such as z.object({id: z.string().uuid()}), which refuse a body that lacks one.
func (r *reader) readSchemas() {
	for i, t := range r.ts {
		if !t.Is("object", "strictObject") || !r.ts.At(i+1).Is("(") || !r.ts.At(i+2).Is("{") {
			continue
		}
		for _, item := range items(inside(r.ts, i+2)) {
			has := func(word string) bool {
				return slices.ContainsFunc(item[1:], func(t script.Token) bool { return t.Is(word) })
			}
			name := item.At(0).Text
			if !item.At(1).Is(":") || has("object") || r.Edge.In[name] == 0 && (has("optional") || has("default")) {
				continue
			}
			n := r.param(input{in: cmp.Or(r.Edge.In[name], layout.InBody), name: name})
			for j, t := range item {
				if typeName := schemaTypes[t.Text]; j > 0 && t.Kind == script.Name && typeName != "" {
					r.retype(n, r.column("", typeName), has("array"))
				} else if t.Is("enum", "literal") {
					for _, label := range inside(item, min(j+1, len(item)-1)) {
						if label.Kind == script.String {
							r.constants[name] = append(r.constants[name], label.Text)
						}
					}
				}
			}
		}
	}
}

var (
	methods    = []string{"GET", "POST", "PUT", "PATCH", "DELETE"}
	routePath  = regexp.MustCompile(`^(?:/:?[\w-]+\??)+/?$`)
	ofPlatform = regexp.MustCompile(`^/(?:rest|auth|storage|functions)/v1`)
	// PathParam matches a parameter in one of layout.Edge's Routes.
	PathParam = regexp.MustCompile(`:(\w+)`)
)

func (r *reader) readRoutes() {
	var named, paths, routes []string
	var places layout.Places
	for _, in := range r.Edge.In {
		places |= in
	}
	for i, t := range r.ts {
		before := r.ts.At(i - 1)
		switch {
		case t.Kind != script.String:
		case slices.Contains(methods, t.Text) && !before.Is(":"):
			named = append(named, t.Text)
		case (t.Text == "/" || routePath.MatchString(t.Text)) && !ofPlatform.MatchString(t.Text) && !before.Is("}", "+"):
			path := strings.TrimSuffix(strings.ReplaceAll(t.Text, "?", ""), "/")
			if rest, ok := strings.CutPrefix(path+"/", "/"+r.Edge.Slug+"/"); ok {
				path = strings.TrimSuffix("/"+rest, "/")
			}
			if method := strings.ToUpper(r.ts.At(i - 2).Text); slices.Contains(methods, method) && r.ts.At(i+1).Is(",") {
				routes = append(routes, method+" "+path)
			} else if t.Text != "/" {
				paths = append(paths, path)
			}
		}
	}
	if routes == nil {
		if named == nil && places&layout.InBody == 0 && places&(layout.InQuery|layout.InPath) != 0 {
			named = []string{"GET"}
		} else if named == nil || places&layout.InBody != 0 && !slices.ContainsFunc(named, func(m string) bool { return m != "GET" }) {
			named = append(named, "POST")
		}
		if r.Edge.In[pathInput]&layout.InPath != 0 {
			paths = append(paths, "/:"+pathInput)
		}
		for _, path := range append([]string{""}, paths...) {
			for _, method := range named {
				routes = append(routes, method+" "+path)
			}
		}
	}
	r.Edge.Routes = distinct(routes, mostRoutes)
	for _, m := range PathParam.FindAllStringSubmatch(strings.Join(r.Edge.Routes, " "), -1) {
		r.param(input{in: layout.InPath, name: m[1]})
	}
}

// distinct returns the first of each of the items, and at most so many.
func distinct[T comparable](list []T, most int) (kept []T) {
	for _, item := range list {
		if !slices.Contains(kept, item) && len(kept) < most {
			kept = append(kept, item)
		}
	}
	return kept
}

// chooseAction takes the parameter that is compared with the most constants for the one that says what to do.
func (r *reader) chooseAction() {
	for i, p := range r.Params {
		constants := distinct(r.constants[p.Name], mostActions)
		if len(constants) > len(r.Edge.Actions) && p.Type.Category != "U" {
			r.Edge.Action, r.Edge.Actions = p.Name, constants
		}
		for _, c := range constants {
			r.say("select $%d = %s", i+1, literal(c))
		}
	}
}

var (
	variableName = regexp.MustCompile(`^[A-Z][A-Z0-9_]*$`)
	secretName   = regexp.MustCompile(`(?:^|_)(?:KEY|SECRET|TOKEN|PASSWORD)(?:_|$)`)
	// PrivilegedName matches a variable that is likely to hold the service key or the database's address.
	PrivilegedName = regexp.MustCompile(`SERVICE_?(?:ROLE|KEY)|(?:SUPABASE|SB)_(?:\w+_)?(?:SECRET|ADMIN|DB_URL)`)
)

// readVariables finds the secrets that the code reads, and whether it has more rights than its caller.
func (r *reader) readVariables() {
	for i, t := range r.ts {
		isVariable := variableName.MatchString(t.Text) &&
			(t.Kind == script.String && r.ts.At(i-1).Is("(", "[") || r.ts.At(i-2).Is("env"))
		if isVariable && (secretName.MatchString(t.Text) || PrivilegedName.MatchString(t.Text)) && !strings.HasPrefix(t.Text, "SUPABASE_") {
			r.Edge.Secrets = append(r.Edge.Secrets, t.Text)
		}
		r.Definer = r.Definer || PrivilegedName.MatchString(t.Text) || t.Is("supabaseAdmin", "createAdminClient")
	}
	r.Edge.Secrets = distinct(r.Edge.Secrets, mostParams)
}
