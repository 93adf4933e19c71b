package remote

import (
	"slices"
	"strings"

	"pgtrial/internal/base/environ"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/eval"
)

// withholdSecrets replaces the secrets in each project's functions/.env, so that they are not stored in the queue. A function
// has no network in which to use them. An eval folder's file is part of that eval and of its hash, and stays as it is.
func (o *order) withholdSecrets() {
	for name, file := range o.Files {
		inEval := func(p eval.Place) bool { return p.Folder && strings.HasPrefix(name, p.Path+"/") }
		if !strings.HasSuffix(name, "/functions/.env") || slices.ContainsFunc(o.Places, inEval) {
			continue
		}
		text, _ := textfile.Decode(name, file.Data) // a project does not use a file that cannot be decoded
		var kept strings.Builder
		for _, v := range environ.Parse(text) {
			if len(environ.User{Shell: []environ.Variable{v}}.Secrets()) > 0 {
				v.Value = "placeholder"
			}
			kept.WriteString(v.Name + `="` + dotenvEscapes.Replace(v.Value) + "\"\n")
		}
		file.Data = []byte(kept.String())
		o.Files[name] = file
	}
}

var dotenvEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
