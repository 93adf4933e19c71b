package migrations

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/pelletier/go-toml/v2"
)

var (
	// flywayName is a versioned, baseline, undo or repeatable migration.
	flywayName         = regexp.MustCompile(`^(?:([VBU])([0-9]+(?:[._][0-9]+)*)|R)(?:__(.*))?\.sql$`)
	flywayCallback     = regexp.MustCompile(`^((?:before|after)[A-Za-z]+)(?:__.*)?\.sql$`)
	flywayPlaceholder  = regexp.MustCompile(`\$\{[\w.:-]+\}`)
	outsideTransaction = regexp.MustCompile(`(?im)^\s*executeInTransaction\s*=\s*false`)

	// otherVendors are folders in which a project keeps the same migrations for other databases.
	otherVendors = strings.Fields("mysql mariadb h2 hsqldb derby sqlite oracle sqlserver mssql db2")
)

// flywayRoot returns the location that a folder of Flyway's files is part of, since Flyway reads a location's folders too.
func (r *reader) flywayRoot(dir string) string {
	root := dir
	for up := dir; up != r.root && !calledMigrations(up); {
		if up = path.Dir(up); calledMigrations(up) {
			root = up
		}
	}
	settings, _ := r.flywaySettings(root) // reading the migrations reports the error
	return r.locations(root, settings)[0]
}

// locations returns the folders that the settings list, if dir is one of them.
func (r *reader) locations(dir string, settings map[string]string) []string {
	var folders []string
	for location := range strings.SplitSeq(settings["locations"], ",") {
		location = location[strings.Index(location, ":")+1:]
		location = strings.ReplaceAll(strings.TrimSpace(location), "{vendor}", "postgresql")
		if found := r.above(dir, 5, location); location != "" && found != "" {
			folders = append(folders, found)
		}
	}
	if !slices.Contains(folders, dir) {
		return []string{dir}
	}
	return folders
}

// flyway reads what `flyway migrate` applies to an empty database: the newest baseline, the versions after it, and then
// the repeatable migrations by their descriptions, with the callbacks around them.
func (r *reader) flyway(dir string) error {
	settings, err := r.flywaySettings(dir)
	if err != nil {
		return err
	}
	var names []string
	for _, location := range r.locations(dir, settings) {
		found, err := r.walk(location, func(folder string) bool { return !slices.Contains(otherVendors, strings.ToLower(path.Base(folder))) })
		if err != nil {
			return err
		}
		names = append(names, found...)
	}
	slices.SortStableFunc(names, func(a, b string) int { return strings.Compare(stem(a), stem(b)) })

	kinds := map[string][]File{} // by a migration's prefix, or a callback's event
	for _, name := range names {
		m, callback := flywayName.FindStringSubmatch(path.Base(name)), flywayCallback.FindStringSubmatch(path.Base(name))
		if m == nil && callback == nil || r.handled[name] {
			continue
		}
		f, err := r.file(name)
		if err != nil {
			return err
		}
		f.Transaction = !outsideTransaction.Match(r.head(name + ".conf"))
		if f.Hook = m == nil || m[1] == ""; m == nil {
			kinds[callback[1]] = append(kinds[callback[1]], f)
			continue
		}
		f.Version, f.Title = strings.ReplaceAll(m[2], "_", "."), strings.ReplaceAll(m[3], "_", " ")
		kinds[cmp.Or(m[1], "R")] = append(kinds[cmp.Or(m[1], "R")], f)
	}
	r.skipSQL(names, "Flyway applies only files that are named V<version>__<name>.sql or R__<name>.sql")

	versions := kinds["V"]
	slices.SortStableFunc(versions, compareVersions)
	for i := 1; i < len(versions); i++ {
		if compareVersions(versions[i-1], versions[i]) == 0 {
			return sameVersion(versions[i], versions[i-1])
		}
	}
	if len(kinds["B"]) > 0 {
		baseline := slices.MaxFunc(kinds["B"], compareVersions)
		versions = slices.Insert(slices.DeleteFunc(versions, func(f File) bool { return compareVersions(f, baseline) <= 0 }), 0, baseline)
	}
	slices.SortStableFunc(kinds["R"], func(a, b File) int { return strings.Compare(a.Title, b.Title) })

	each := func(migrations []File) {
		for _, f := range migrations {
			r.add(slices.Concat(kinds["beforeEachMigrate"], []File{f}, kinds["afterEachMigrate"])...)
		}
	}
	r.add(slices.Concat(kinds["afterConnect"], kinds["beforeMigrate"])...)
	each(versions)
	r.add(slices.Concat(kinds["afterVersioned"], kinds["beforeRepeatables"])...)
	each(kinds["R"])
	r.add(slices.Concat(kinds["afterMigrateApplied"], kinds["afterMigrate"])...)
	r.prepareFlyway(settings)
	return nil
}

// compareVersions compares part by part, so that 1.2 comes before 1.10, and 1 is the same as 1.0.
func compareVersions(a, b File) int {
	x, y := strings.Split(a.Version, "."), strings.Split(b.Version, ".")
	n := max(len(x), len(y))
	return slices.CompareFunc(append(x, make([]string, n-len(x))...), append(y, make([]string, n-len(y))...), compareNumbers)
}

// prepareFlyway fills in the placeholders, and makes the schemas that Flyway would.
func (r *reader) prepareFlyway(settings map[string]string) {
	schemas := strings.FieldsFunc(settings["defaultschema"]+","+settings["schemas"], func(c rune) bool { return c == ',' || c == ' ' })
	values := map[string]string{
		"flyway:defaultSchema": "public", "flyway:database": "postgres", "flyway:user": "current_user",
		"flyway:table": "flyway_schema_history", "flyway:timestamp": "2000-01-01 00:00:00",
	}
	for key, value := range settings {
		if name, ok := strings.CutPrefix(key, "placeholders."); ok {
			values[name] = value
		}
	}
	var create, searchPath string
	if slices.ContainsFunc(schemas, func(schema string) bool { return schema != "public" }) {
		for _, schema := range schemas {
			create += "create schema if not exists " + identifier(schema) + "; "
		}
		values["flyway:defaultSchema"], searchPath = schemas[0], setting("search_path", identifier(schemas[0])+`, "$user", public`)
	}
	for i, f := range r.source.Files {
		if values["flyway:filename"] = path.Base(f.Path); settings["placeholderreplacement"] != "false" {
			f.Text = flywayPlaceholder.ReplaceAllStringFunc(f.Text, func(token string) string {
				return r.placeholder(token[2:len(token)-1], values)
			})
		}
		r.source.Files[i].Text, create = create+searchPath+f.Text, ""
	}
}

var (
	property = regexp.MustCompile(`(?m)^[ \t]*([\w.-]+)[ \t]*[=:][ \t]*(.*?)[ \t]*$`)
	// fromEnvironment is a value such as ${APP_ROLE} or, with a default, ${APP_ROLE:app}.
	fromEnvironment = regexp.MustCompile(`^\$\{[^:}]*(?::(.*))?\}$`)
)

// flywaySettings reads Flyway's own settings or Spring's. The keys are in lower case and without "flyway.", as in defaultschema.
func (r *reader) flywaySettings(dir string) (map[string]string, error) {
	settings := map[string]string{}
	var put func(key string, value any)
	put = func(key string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for name, inner := range value {
				put(key+"."+name, inner)
			}
		case []any:
			put(key, strings.ReplaceAll(strings.Trim(fmt.Sprint(value), "[]"), " ", ","))
		default:
			text := fmt.Sprint(value)
			m := fromEnvironment.FindStringSubmatch(text)
			if m != nil {
				text = m[1]
			}
			_, name, ok := strings.Cut(strings.Replace(key, "environments.default.", "flyway.", 1), "flyway.")
			if !strings.HasPrefix(name, "placeholders.") {
				name = strings.ToLower(strings.ReplaceAll(name, "-", ""))
			}
			if ok && value != nil && (m == nil || text != "") {
				settings[name] = text
			}
		}
	}
	for _, file := range []string{"application.yaml", "application.yml", "application.properties", "conf/flyway.conf", "flyway.conf", "flyway.toml"} {
		name := r.above(dir, 5, file)
		if name == "" {
			continue
		}
		text, err := r.text(name)
		if err != nil && !strings.HasPrefix(file, "application") { // Java's properties may be in Latin-1, and about other things
			return nil, err
		}
		var tree map[string]any
		switch path.Ext(file) {
		case ".toml":
			if err := toml.Unmarshal([]byte(text), &tree); err != nil {
				return nil, fmt.Errorf("%s: %w", r.shown(name), err)
			}
		case ".yaml", ".yml":
			if err := yaml.Unmarshal([]byte(text), &tree); err != nil && strings.Contains(text, "flyway") {
				r.note("Flyway's settings in %s were not read, as the file is not valid YAML.", r.shown(name))
			}
		default:
			for _, m := range property.FindAllStringSubmatch(cmp.Or(text, string(r.head(name))), -1) {
				put(m[1], m[2])
			}
		}
		put("", tree)
	}
	return settings, nil
}
