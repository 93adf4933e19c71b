package project

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/jsonc"

	"pgtrial/internal/base/textfile"
)

// ConfigFiles are the names that a project's settings can have. The first that exists is the one that counts.
var ConfigFiles = []string{"config.json", "config.jsonc", "config.toml"}

// A config file is a few thousand bytes, and parsing takes many times a file's size in memory.
const maxConfigBytes = 1 << 20

// configFile finds and decodes the project's settings. With no such file, they are all unset.
func (r *reader) configFile() (file configFile, err error) {
	var found []string
	for _, name := range ConfigFiles {
		if has, err := r.has(name); err != nil {
			return file, err
		} else if has {
			found = append(found, name)
		}
	}
	switch {
	case len(found) == 0:
		return file, r.misnamedConfig()
	case len(found) > 1 && found[1] == "config.jsonc":
		return file, fmt.Errorf("%s has both config.json and config.jsonc, which the Supabase CLI refuses; remove one", r.project.Name)
	case len(found) > 1:
		r.note("config.toml was skipped, as the Supabase CLI skips it when there is a %s.", found[0])
	}
	r.project.ConfigFile = found[0]
	text, err := textfile.Read(r.fsys, path.Join(r.dir, found[0]), r.shown(found[0]), maxConfigBytes)
	if err != nil {
		return file, err
	}
	decode := decodeJSON
	if found[0] == "config.toml" {
		decode = decodeTOML
	}
	switch line, err := decode(text, &file); {
	case line > 0:
		return file, fmt.Errorf("%s:%d: %w", r.shown(found[0]), line, err)
	case err != nil:
		return file, fmt.Errorf("%s: %w", r.shown(found[0]), err)
	}
	return file, nil
}

// decodeTOML returns the line of its error, or 0.
func decodeTOML(text string, into any) (line int, err error) {
	err = toml.Unmarshal([]byte(text), into)
	if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = decode.Position()
	}
	return line, err
}

// decodeJSON is decodeTOML for JSON. Like the CLI, it allows comments and trailing commas whatever the file is called.
func decodeJSON(text string, into any) (line int, err error) {
	plain := jsonc.ToJSON([]byte(text)) // of the same length, so offsets still hold
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(plain, new(json.RawMessage))); ok {
		return textfile.Line(text, int(syntax.Offset)-1), syntax
	}
	decoder := json.NewDecoder(bytes.NewReader(plain))
	decoder.UseNumber() // or a million would be read back as 1e+06
	err = decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		subject := cmp.Or(wrong.Field, "the file")
		return textfile.Line(text, int(wrong.Offset)-1), fmt.Errorf("%s cannot be a JSON %s", subject, wrong.Value)
	}
	return 0, err
}
