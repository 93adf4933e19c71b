package edge

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/base/quote"
	"pgtrial/internal/supabase/project/script"
)

// This file turns the calls of supabase-js, and addresses of the Data API, into SQL.

func (r *reader) say(format string, args ...any) {
	if sql := fmt.Sprintf(format, args...); !slices.Contains(r.statements, sql) {
		r.statements = append(r.statements, sql)
	}
}

func literal(text string) string { return quote.SQL(strings.ReplaceAll(text, "\x00", "")) }

func (r *reader) use(path string, writes bool) {
	if u := (layout.Use{Path: path, Writes: writes}); !slices.Contains(r.Edge.Uses, u) {
		r.Edge.Uses = append(r.Edge.Uses, u)
	}
}

// chain is a call of from(), with the calls that follow it.
type chain struct {
	table   *layout.Relation // nil before the first, and for one that the schema lacks
	path    string
	written bool
}

var operators = map[string]string{
	"eq": "=", "neq": "<>", "is": "=", "in": "=", "gt": ">", "gte": ">=", "lt": "<", "lte": "<=", "like": "like", "ilike": "like",
	"textSearch": "like",
}

var (
	restAddress = regexp.MustCompile(`/rest/v1/(\w+)`)
	openFilter  = regexp.MustCompile(`(\w+)[=.](eq|neq|gte?|lte?|i?like|in)\.[(%*]?$`) // at the end of a template's part
	embedded    = regexp.MustCompile(`(\w+)(?:!\w+)*\s*\(`)
)

func (r *reader) readRequests() {
	var c chain
	finish := func() {
		if c.path != "" && !c.written {
			r.use(c.path, false)
		}
		c = chain{}
	}
	schema := "public"
	for i, t := range r.ts {
		if t.Kind == script.String {
			if m := restAddress.FindStringSubmatch(t.Text); m != nil {
				finish()
				c = chain{table: r.open(r.schema.Find(m[1])), written: true} // its method is not known
			}
			if m := openFilter.FindStringSubmatch(t.Text); m != nil && r.ts.At(i+1).Is("{") {
				r.filter(c.table, m[1], m[2], inside(r.ts, i+1))
			}
		}
		if t.Kind != script.Name || !r.ts.At(i-1).Is(".") || !r.ts.At(i+1).Is("(") {
			continue
		}
		args := append(items(inside(r.ts, i+1)), nil, nil)
		name, receiver := args[0].At(0), r.ts.At(i-2)
		constant := len(args[0]) > 0 && name.Kind == script.String && !args[0].At(1).Is("{", "+")
		switch {
		case t.Is("schema") && constant:
			schema = name.Text
		case t.Is("from") && receiver.Is("storage"):
			finish()
			r.storage(r.ts.Closing(i+1) + 2)
		case t.Is("from") && constant && !receiver.Is("Buffer", "Array"):
			finish()
			if c.table, schema = r.open(cmp.Or(r.schema.Find(schema+"."+name.Text), r.named(name.Text))), "public"; c.table != nil {
				c.path = "/rest/v1/" + c.table.Name
			}
		case t.Is("from") && !strings.HasSuffix(receiver.Text, "Array") && !receiver.Is("Buffer", "ReadableStream", "Readable"):
			finish()
			r.say("execute 'from'") // any table
			r.use("/rest/v1/", false)
		case t.Is("rpc") && constant:
			finish()
			r.rpc(name.Text, args[1])
		case receiver.Is("admin") && r.ts.At(i-4).Is("auth"):
			r.admin(t.Text, args[0])
		case c.table != nil:
			r.follow(&c, t.Text, args, constant)
		}
	}
	finish()
	r.readDecisions()
	r.typeByName()
}

// named returns a relation of any schema that the API serves, for a client that was made with another default.
func (r *reader) named(name string) *layout.Relation {
	for _, table := range r.schema.Relations {
		if table.Exposed && table.Name == name {
			return table
		}
	}
	return nil
}

// open notes that the code reads a table, which may be nil.
func (r *reader) open(table *layout.Relation) *layout.Relation {
	if table != nil && !slices.Contains(r.tables, table) {
		r.tables = append(r.tables, table)
		r.say("select * from %s", table.SQL())
	}
	return table
}

// follow takes one call of a chain. constant says that its first argument is a string.
func (r *reader) follow(c *chain, method string, args []tokens, constant bool) {
	switch {
	case operators[method] != "" && constant:
		r.filter(c.table, args[0][0].Text, method, args[1])
	case method == "match":
		r.fields(args[0], func(key string, value tokens) { r.filter(c.table, key, "eq", value) })
	case method == "select" && constant:
		for _, m := range embedded.FindAllStringSubmatch(args[0][0].Text, -1) {
			r.open(r.named(m[1]))
		}
	case c.written:
	case method == "delete" && (len(args[0]) == 0 || args[0][0].Is("{")):
		c.written = true
		r.say("delete from %s", c.table.SQL())
		r.use(c.path, true)
	case method == "insert" || method == "upsert" || method == "update":
		c.written = true
		r.write(c.table, method, args[0])
		r.use(c.path, true)
	}
}

var callerID = regexp.MustCompile(`(?i)(?:user|caller|claims)\w*\W*\.(?:id|sub)\W*$`)

// value returns SQL for what the code sends to a column, and gives a parameter among that the column's type.
func (r *reader) value(code tokens, to *layout.Column, list bool) string {
	if in, _, ok := r.first(code); ok && r.Edge.In[in.name] != 0 {
		n := r.param(in)
		r.retype(n, to, list && !code[0].Is("["))
		return fmt.Sprint("$", n)
	}
	var text strings.Builder
	for _, t := range code {
		text.WriteString(t.Text)
	}
	switch {
	case len(code) == 1 && code[0].Kind == script.String:
		return literal(code[0].Text)
	case len(code) == 1 && code[0].Is("true", "false", "null"):
		return code[0].Text
	case callerID.MatchString(text.String()):
		return "auth.uid()"
	}
	return "pg_catalog.random()" // some other value
}

func (r *reader) filter(table *layout.Relation, column, operator string, code tokens) {
	if table == nil || table.Column(column) == nil {
		return
	}
	test := operators[operator] + " " + r.value(code, table.Column(column), operator == "in")
	r.say("select from %s t where t.%s %s", table.SQL(), layout.Quote(column), strings.Replace(test, "= null", "is null", 1))
}

// fields calls each for the keys of the first object in some code. It reports whether that passes on a whole object of the request's.
func (r *reader) fields(code tokens, each func(key string, value tokens)) (whole input, spreads bool) {
	if name := code.At(0); len(code) == 1 && r.variables[name.Text] == (input{}) { // an object that was made earlier
		for i, t := range r.ts {
			if t == name && r.ts.At(i+1).Is("=") && r.ts.At(i+2).Is("{", "[") {
				code = expression(r.ts, i+2)
			}
		}
	}
	open := slices.IndexFunc(code, func(t script.Token) bool { return t.Is("{") })
	if open < 0 {
		whole, _, spreads = r.first(code)
		return whole, spreads
	}
	for _, item := range items(inside(code, open)) {
		switch {
		case item.At(0).Is("."):
			whole, _, spreads = r.first(item)
		case item.At(1).Is(":"):
			each(item[0].Text, item[2:])
		case len(item) == 1:
			each(item[0].Text, item)
		}
	}
	return whole, spreads
}

func (r *reader) write(table *layout.Relation, method string, code tokens) {
	var columns, values []string
	add := func(c *layout.Column, sql string) {
		if !slices.Contains(columns, layout.Quote(c.Name)) {
			columns, values = append(columns, layout.Quote(c.Name)), append(values, sql)
		}
	}
	whole, spreads := r.fields(code, func(key string, value tokens) {
		if c := table.Column(key); c != nil {
			add(c, r.value(value, c, false))
		}
	})
	// The caller then chooses the columns.
	for _, c := range table.Columns {
		if in, ok := whole.key(c.Name); spreads && ok && !c.Fixed && (!c.Default || c.Type.Category != "D" && !slices.Contains(table.Key, c.Name)) {
			if n := r.param(in); n > 0 {
				r.retype(n, c, false)
				add(c, fmt.Sprint("$", n))
			}
		}
	}
	if columns == nil && len(table.Columns) > 0 {
		add(table.Columns[len(table.Columns)-1], "pg_catalog.random()")
	}
	names, list := strings.Join(columns, ", "), strings.Join(values, ", ")
	if method != "update" {
		r.say("insert into %s (%s) values (%s)", table.SQL(), names, list)
	}
	if method != "insert" {
		for i := range columns {
			r.say("update %s set %s = %s", table.SQL(), columns[i], values[i])
		}
	}
}

func (r *reader) rpc(name string, code tokens) {
	for _, f := range r.schema.Functions {
		if f.Name != name || f.Edge != nil {
			continue
		}
		given := map[string]tokens{}
		r.fields(code, func(key string, value tokens) { given[key] = value })
		var args []string
		for _, p := range f.Params {
			args = append(args, r.value(given[p.Name], p, false))
		}
		r.say("select %s(%s)", layout.Quote(f.Schema, f.Name), strings.Join(args, ", "))
		r.use("/rest/v1/rpc/"+name, false)
	}
}

// admin takes a call of Auth's admin API.
func (r *reader) admin(method string, first tokens) {
	users := r.open(r.schema.Users())
	if users == nil {
		return
	}
	if strings.HasSuffix(method, "ById") || method == "deleteUser" {
		r.filter(users, "id", "eq", first)
	}
	if sql, ok := map[string]string{
		"listUsers": "", "getUserById": "", "deleteUser": "delete from auth.users",
		"updateUserById": "update auth.users set updated_at = now()", "createUser": "insert into auth.users (email) values (null)",
	}[method]; ok {
		r.statements = append(r.statements, sql)
		r.use("/auth/v1/admin/users", sql != "")
	}
}

// storage takes the call at i, which follows storage.from().
func (r *reader) storage(i int) {
	objects := r.open(r.schema.Find("storage.objects"))
	if objects == nil || !r.ts.At(i+1).Is("(") || r.ts[i].Is("getPublicUrl") {
		return
	}
	if args := items(inside(r.ts, i+1)); len(args) > 0 && !slices.ContainsFunc(args[0], func(t script.Token) bool { return t.Kind == script.String }) {
		r.filter(objects, "name", map[bool]string{true: "in", false: "eq"}[r.ts[i].Is("remove", "createSignedUrls")], args[0])
	}
	path := map[string]string{
		"createSignedUrl": "/sign", "createSignedUrls": "/sign", "createSignedUploadUrl": "/upload/sign", "list": "/list",
		"move": "/move", "copy": "/copy",
	}[r.ts[i].Text]
	if r.ts[i].Is("upload", "update", "createSignedUploadUrl", "move") {
		r.say("update storage.objects set updated_at = now()")
	}
	if r.use("/storage/v1/object"+path, r.ts[i].Is("remove", "upload", "update")); r.ts[i].Is("remove") {
		r.say("delete from storage.objects")
	}
}

// readDecisions finds the columns and the metadata that the code tests once it has read them, as in profile.role !== "admin". The search makes
// users and rows that take each test both ways.
func (r *reader) readDecisions() {
	for i, t := range r.ts {
		if _, _, isInput := r.read(r.ts, max(0, i-2)); t.Kind != script.Name || !r.ts.At(i-1).Is(".") || isInput {
			continue
		}
		end := i + 1
		for r.ts.At(end).Is("=", "!") {
			end++
		}
		if claim := cmp.Or(strings.TrimPrefix(r.ts.At(i-2).Text, "?"), r.ts.At(i-3).Text); strings.HasSuffix(claim, "_metadata") {
			wanted := "true"
			if end > i+2 && (r.ts.At(end).Kind == script.String || r.ts.At(end).Kind == script.Name) {
				wanted = r.ts[end].Text
			}
			r.say("select auth.jwt() -> %s ->> %s = %s", literal(claim), literal(t.Text), literal(wanted))
		}
		for _, table := range r.tables {
			switch c := table.Column(t.Text); {
			case c == nil || !table.Own:
			case end > i+2 && r.ts.At(end).Kind == script.String:
				r.say("select from %s t where t.%s = %s", table.SQL(), layout.Quote(c.Name), literal(r.ts[end].Text))
			case c.Type.Category == "B":
				r.say("select from %s t where t.%s", table.SQL(), layout.Quote(c.Name))
			}
		}
	}
}

// typeByName gives each parameter that the code was not seen to send anywhere the type of a column of its name.
func (r *reader) typeByName() {
	plain := strings.NewReplacer("_", "", "-", "")
	for i, p := range r.Params {
		name := strings.ToLower(plain.Replace(p.Name[strings.LastIndex(p.Name, ".")+1:]))
		for _, table := range r.tables {
			for _, c := range table.Columns {
				if strings.ToLower(plain.Replace(c.Name)) == name && table.Own {
					r.retype(i+1, c, false)
				}
			}
		}
	}
}
