package migrations

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/base/textfile"
)

// Many tools keep a migration and its reverse in one file, each after a comment.
var (
	dbmateUp   = regexp.MustCompile(`(?m)^--\s*migrate:up\b(.*)`)
	dbmateDown = regexp.MustCompile(`(?m)^--\s*migrate:down\b`)
	gooseUp    = regexp.MustCompile(`(?im)^--\s*\+goose\s+up\s*$`)
	gooseDown  = regexp.MustCompile(`(?im)^--\s*\+goose\s+down\s*$`)
	// These are also sql-migrate's, node-pg-migrate's, tern's and MyBatis's.
	anyUp   = regexp.MustCompile(`(?im)^[ \t]*--[ \t-]*(?:migrate:up\b|\+(?:goose|migrate)\s+up\b|up\s+migration[ \t-]*$)`)
	anyDown = regexp.MustCompile(`(?im)^[ \t]*--[ \t-]*(?:migrate:down\b|\+(?:goose|migrate)\s+down\b|down\s+migration[ \t-]*$|` +
		`create above / drop below|//\s*@undo\b)`)
)

// upward blanks text from each match of down to the next match of up.
func upward(text string, up, down *regexp.Regexp) string {
	var kept strings.Builder
	skipping := false
	for line := range strings.Lines(text) {
		if strings.Contains(line, "--") {
			skipping = down.MatchString(line) || skipping && !up.MatchString(line)
		}
		if skipping {
			line = blank(line)
		}
		kept.WriteString(line)
	}
	return kept.String()
}

// dbmate applies files in the order of their names as text. Each up section has a transaction of its own.
func (r *reader) dbmate(dir string) error {
	files, _, err := r.list(dir)
	if err != nil {
		return err
	}
	for _, name := range files {
		if path.Ext(name) != ".sql" || !isDigit(path.Base(name)[0]) {
			continue
		}
		f, err := r.file(name)
		if err != nil {
			return err
		}
		text := upward(f.Text, dbmateUp, dbmateDown)
		sections := dbmateUp.FindAllStringSubmatchIndex(text, -1)
		if sections == nil {
			return fmt.Errorf("%s:1: dbmate needs the line \"-- migrate:up\" in each migration", f.Shown)
		}
		start := 0
		for i, section := range sections {
			end := len(text)
			if i+1 < len(sections) {
				end = sections[i+1][0]
			}
			f.Text = blank(text[:start]) + text[start:end]
			f.Transaction = !slices.Contains(strings.Fields(text[section[2]:section[3]]), "transaction:false")
			r.add(named(f, stem(name)))
			start = end
		}
	}
	r.skipSQL(files, "dbmate applies only files whose names start with a number and end in .sql")
	return nil
}

var (
	gooseName       = regexp.MustCompile(`^([0-9]+)_.*\.sql$`)
	gooseAnnotation = regexp.MustCompile(`(?im)^--\s*\+goose\s+(.*?)\s*$`)
	gooseVariable   = regexp.MustCompile(`\$\$|\\\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)(?::?-([^}]*)|:?\?[^}]*)?\}`)
)

// goose applies files in the order of their numbers.
func (r *reader) goose(dir string) error {
	files, _, err := r.list(dir)
	if err != nil {
		return err
	}
	slices.SortFunc(files, naturally)
	var last File
	for _, name := range files {
		m := gooseName.FindStringSubmatch(path.Base(name))
		if m == nil {
			continue
		}
		f, err := r.file(name)
		if err != nil {
			return err
		}
		f = named(f, stem(name))
		if f.Version = m[1]; last.Version != "" && compareNumbers(last.Version, f.Version) == 0 {
			return sameVersion(f, last)
		}
		if !gooseUp.MatchString(f.Text) {
			return fmt.Errorf("%s:1: goose needs the line \"-- +goose Up\" in each migration", f.Shown)
		}
		if last, err = r.gooseFile(f); err != nil {
			return err
		}
		r.add(last)
	}
	r.skipSQL(files, "goose applies only files that are named <number>_<name>.sql")
	return nil
}

func (r *reader) gooseFile(f File) (File, error) {
	f.Transaction = true
	for _, m := range gooseAnnotation.FindAllStringSubmatch(f.Text, -1) { // it counts in the down section too
		f.Transaction = f.Transaction && !strings.EqualFold(m[1], "no transaction")
	}
	var text strings.Builder
	substituting := false
	for line := range strings.Lines(upward(f.Text, gooseUp, gooseDown)) {
		m := gooseAnnotation.FindStringSubmatch(line)
		if m == nil && substituting {
			line = gooseVariable.ReplaceAllStringFunc(line, r.gooseValue)
		} else if m != nil {
			switch word := strings.ToLower(m[1]); word {
			case "statementend": // the statement needs no semicolon of its own
				line = ";" + line
			case "envsub on", "envsub off":
				substituting = word == "envsub on"
			case "up", "statementbegin", "no transaction":
			default:
				return f, fmt.Errorf("%s:%d: goose has no annotation %q", f.Shown, textfile.Line(text.String(), text.Len()), m[1])
			}
		}
		text.WriteString(line)
	}
	f.Text = text.String()
	return f, nil
}

func (r *reader) gooseValue(variable string) string {
	m := gooseVariable.FindStringSubmatch(variable)
	name := m[1] + m[2]
	if name == "" {
		return "$"
	}
	if _, ok := r.given(name, nil); !ok && m[3] != "" {
		return m[3]
	}
	return r.placeholder(name, nil)
}

func sameVersion(f, other File) error {
	return fmt.Errorf("%s: version %s is also that of %s; each migration needs its own", f.Shown, f.Version, other.Shown)
}
