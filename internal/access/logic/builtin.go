package logic

import (
	"regexp"
	"strconv"
	"strings"
)

// platform reads a call of one of Supabase's functions.
func (r *reader) platform(name string, args []field) (value, bool) {
	if r.layout.Application != nil {
		schema, function, _ := strings.Cut(name, ".")
		return claim("sub"), r.isCaller(schema, function)
	}
	filePart := func(part string) value {
		return union(append(args, field{})[0].each(func(o *origin) {
			if o.stored("name") {
				o.Path = []string{part}
			}
		}))
	}
	switch name {
	case "auth.jwt":
		return of(Term{Kind: Claim}), true
	case "auth.uid":
		return of(Term{Kind: Claim, Path: []string{"sub"}}), true
	case "auth.role", "auth.email":
		return of(Term{Kind: Claim, Path: []string{strings.TrimPrefix(name, "auth.")}}), true
	case "storage.foldername":
		return filePart("folder"), true
	case "storage.filename", "storage.extension":
		return filePart(strings.TrimPrefix(name, "storage.")), true
	case "vault.create_secret":
		return r.writeSecret("insert", args, "secret", "name", "description", "key_id"), true
	case "vault.update_secret":
		return r.writeSecret("update", args, "id", "secret", "name", "description", "key_id"), true
	}
	return value{}, false
}

// writeSecret notes a call that stores its arguments in these columns of Vault.
func (r *reader) writeSecret(command string, args []field, columns ...string) value {
	table := r.relation("vault", "secrets")
	if table == nil {
		return value{}
	}
	id := of(Term{Kind: Column, Relation: table, Name: "id"})
	var values []field
	for i, arg := range args[:min(len(args), len(columns))] {
		if arg.name = strings.TrimPrefix(arg.name, "new_"); arg.name == "" {
			arg.name = columns[i]
		}
		if arg.name == "id" || arg.name == "secret_id" {
			r.compare(id, "=", arg.value)
		} else {
			values = append(values, arg)
		}
	}
	r.found.Relations = append(r.found.Relations, table)
	r.write(table, command, values)
	return id
}

func setting(name string) value {
	if path, ok := strings.CutPrefix(name, "request.jwt.claim."); ok {
		return of(Term{Kind: Claim, Path: strings.Split(path, ".")})
	}
	if header, ok := strings.CutPrefix(name, "request.header."); ok {
		return of(Term{Kind: Header, Name: strings.ToLower(header)})
	}
	switch name {
	case "request.jwt.claims", "request.jwt.claim":
		return of(Term{Kind: Claim})
	case "request.headers":
		return of(Term{Kind: Header})
	case "role":
		return of(Term{Kind: Role})
	}
	return of(Term{Kind: Setting, Name: name})
}

// builtin reads a call of a function that is not the project's.
func (r *reader) builtin(name string, named []field) value {
	args := make([]value, len(named), len(named)+3)
	for i, arg := range named {
		args[i] = arg.value
	}
	a, b, c := args[:3][0], args[:3][1], args[:3][2]
	switch strings.Replace(name, "jsonb", "json", 1) {
	case "now", "clock_timestamp", "statement_timestamp", "transaction_timestamp":
		return of(Term{Kind: Now})
	case "age":
		if len(args) == 1 {
			a, b = of(Term{Kind: Now}), a
		}
		return sum(a, "-", b)
	case "make_interval":
		return interval(named)
	case "current_setting":
		if text, ok := a.text(); ok {
			return r.read(r.setting(text))
		}
	case "count":
		return of(Term{Kind: Count, Relation: r.counted()})
	case "length", "char_length", "character_length", "octet_length", "cardinality", "array_length", "json_array_length":
		return computed(a).each(func(o *origin) { o.Length = true })
	case "lower", "upper", "btrim", "ltrim", "rtrim", "like_escape", "similar_to_escape", "quote_literal", "quote_ident", "min", "max":
		return a
	case "to_json", "row_to_json", "json_strip_nulls":
		r.readAll(a)
		return a
	case "array_agg", "json_agg", "json_build_array":
		r.readAll(a)
		return union(args...).array()
	case "unnest", "json_array_elements", "json_array_elements_text", "json_object_keys":
		return a.texts().elements()
	case "json_each", "json_each_text":
		return value{fields: []field{{"key", a.elements()}, {"value", a.below("*")}}}
	case "json_populate_record":
		return b
	case "json_to_recordset":
		return a.elements()
	case "json_populate_recordset":
		return b.elements()
	case "json_extract_path", "json_extract_path_text":
		for _, key := range args[min(1, len(args)):] {
			if computed(key).empty() {
				for _, o := range key.origins { // PostgreSQL prints the keys as one VARIADIC array
					a = r.member(a, constant(o.Text))
				}
			} else {
				a = r.member(a, key)
			}
		}
		return a
	case "json_build_object":
		var object value
		for i := 0; i+1 < len(args); i += 2 {
			key, _ := args[i].text()
			object.fields = append(object.fields, field{key, args[i+1]})
		}
		return object.shallow(mostNesting)
	case "concat":
		return concat(args...)
	case "format":
		if template, ok := a.text(); ok {
			return format(template, args[1:])
		}
	case "split_part", "string_to_array", "regexp_split_to_array":
		return r.read(splitPart(a, b, c))
	case "left":
		return a.each(func(o *origin) { o.after = "%" })
	case "right":
		return a.each(func(o *origin) { o.before = "%" })
	default:
		if r.predicate(name, a, b) {
			return value{}
		}
	}
	for _, arg := range args {
		r.readAll(arg)
	}
	return computed(args...)
}

// predicate reads a function that compares its arguments, and reports whether name is one.
func (r *reader) predicate(name string, a, b value) bool {
	switch name {
	case "starts_with":
		return r.compare(a, "^@", b)
	case "position", "strpos":
		if r.filePath(a, concat(b, constant("%")), true) {
			return true
		}
		return r.compare(a, "~~", concat(constant("%"), b, constant("%")))
	case "regexp_like":
		return r.compare(a, "~", b)
	case "jsonb_exists", "array_position":
		return r.compare(a.texts(), "?", b)
	case "jsonb_contains":
		return r.compare(a, "@>", b)
	}
	return false
}

// splitPart cuts text at a separator, and takes the part at place if there is one.
func splitPart(text, separator, place value) value {
	by, _ := separator.text()
	n, _ := place.text()
	return computed(text).each(func(o *origin) {
		switch isPath := o.stored("name") && o.Path == nil; {
		case isPath && by == "/" && n == "-1":
			o.Path = []string{"filename"}
		case isPath && by == "/":
			o.Path = strings.Fields("folder " + n)
		case n == "1":
			o.after = by + "%"
		case n != "":
			o.before = "%" + by
		}
	})
}

var placeholder = regexp.MustCompile(`%(?:(\d+)\$)?[sIL%]`)

func format(template string, args []value) value {
	var parts []value
	done, next := 0, 0
	for _, m := range placeholder.FindAllStringSubmatchIndex(template, mostOrigins) {
		parts, done = append(parts, constant(template[done:m[0]])), m[1]
		if m[2] >= 0 {
			place, _ := strconv.Atoi(template[m[2]:m[3]]) // digits; one too large names no argument
			next = place - 1
		}
		if template[m[1]-1] == '%' {
			parts = append(parts, constant("%"))
		} else if next >= 0 && next < len(args) {
			parts = append(parts, args[next])
			if text, ok := args[next].text(); ok && template[m[1]-1] == 'L' {
				parts[len(parts)-1] = constant("'" + text + "'")
			}
			next++
		}
	}
	return concat(append(parts, constant(template[done:]))...)
}

// interval reads the arguments of make_interval.
func interval(args []field) value {
	units := []string{"years", "months", "weeks", "days", "hours", "mins", "secs"}
	var all []string
	for i, arg := range args[:min(len(args), len(units))] {
		n, ok := arg.text()
		if !ok {
			return computed(arg.value)
		}
		if arg.name == "" {
			arg.name = units[i]
		}
		all = append(all, n, arg.name)
	}
	return constant(strings.Join(all, " ")).each(func(o *origin) { o.interval = true })
}
