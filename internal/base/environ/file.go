// Package environ reads the user's variables, from the environment and from .env files. It tells
// which of them lead to a real Supabase project or PostgreSQL database, and which hold a secret.
package environ

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"pgtrial/internal/base/textfile"
)

// Variable is a name with its value.
type Variable struct{ Name, Value string }

// Shell returns the variables of this process.
func Shell() (variables []Variable) {
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		variables = append(variables, Variable{name, value})
	}
	return variables
}

// File is a .env file. Each dotenv library has its own dialect, and the file belongs to another program, so no
// line is refused. We use none of those libraries because they refuse lines, and do not say where a
// value stands, which we need in order to rewrite it.
type File struct {
	Path  string
	parts []part
}

// part is one assignment, or one line of anything else.
type part struct {
	Variable
	text      string // as it is written, with its line end
	lead      string // the text before the value, as in "export NAME="
	commented bool   // as in "# NAME=value"
}

// IsFileName reports whether a file of this name holds variables: .env, .env.local, prod.env and the like.
func IsFileName(name string) bool {
	return strings.HasPrefix(name, ".env") || strings.HasSuffix(name, ".env") || name == ".dev.vars"
}

// FilesIn lists the .env files of one folder.
func FilesIn(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // the user's program cannot list such a folder either
	for _, entry := range entries {
		if IsFileName(entry.Name()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// Read reads the files at paths. It skips whatever is not a readable file, such as a Python virtual environment named .env.
func Read(paths []string) (files []File) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 16<<20 {
			continue
		}
		raw, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		text, err := textfile.Decode(path, raw)
		if err != nil { // Node reads a file in spite of a stray byte
			text = string(raw)
		}
		files = append(files, File{path, parse(text)})
	}
	return files
}

var (
	assignment = regexp.MustCompile(`^[ \t]*(#[ \t#]*)?(?:export[ \t]+)?'?([A-Za-z_][\w.-]*)'?(?:[ \t]*=|: )[ \t]*`)
	quoted     = regexp.MustCompile("^(?s:(\"(?:\\\\.|[^\"\\\\])*\"|'(?:\\\\'|[^'])*'|`[^`]*`))[ \\t]*(?:#[^\\n]*)?\\r?(?:\\n|$)")
	comment    = regexp.MustCompile(`(^|\s)#.*`)
)

func parse(text string) (parts []part) {
	for text != "" {
		line, _, _ := strings.Cut(text, "\n")
		p := part{text: text[:min(len(text), len(line)+1)]}
		if m := assignment.FindStringSubmatch(line); m != nil {
			p.lead, p.commented, p.Name = m[0], m[1] != "", m[2]
			p.Value = strings.TrimSpace(comment.ReplaceAllString(line[len(p.lead):], ""))
			rest := text[len(p.lead):] // a quoted value can go on for several lines
			if p.commented {
				rest = p.text[len(p.lead):]
			}
			if q := quoted.FindStringSubmatch(rest); q != nil {
				p.text, p.Value = p.lead+q[0], q[1][1:len(q[1])-1]
			}
		}
		parts, text = append(parts, p), text[len(p.text):]
	}
	return parts
}

// User is all of the user's variables.
type User struct {
	Shell []Variable
	Files []File
}

// all returns every variable, even those that are commented out, because a production key is often kept that way.
func (u User) all() []Variable {
	variables := append([]Variable{}, u.Shell...)
	for _, file := range u.Files {
		for _, p := range file.parts {
			if p.Name != "" {
				variables = append(variables, p.Variable)
			}
		}
	}
	return variables
}

var wordBreak = regexp.MustCompile(`([a-z])([A-Z])|[.-]`)

// upperSnake writes supabaseUrl and supabase.url as SUPABASE_URL.
func upperSnake(name string) string {
	return strings.ToUpper(wordBreak.ReplaceAllString(name, "${1}_$2"))
}
