package script

import (
	"io/fs"
	"testing"
)

func FuzzWalk(f *testing.F) {
	f.Add("import a from 'a/b'; `${ {`", `{"imports": {"a/": "./"}, "scopes": {"./": {"a": 1}}}`)
	f.Add("export {", `{"importMap": "deno.json"}`)
	f.Add("/[/ '\\", `{"imports": null, "dependencies": {"a": "1"}}`)
	f.Fuzz(func(t *testing.T, source, config string) {
		g, _ := Walk("a.ts", "", func(name string) (string, error) {
			if text, ok := map[string]string{"a.ts": source, "deno.json": config}[name]; ok {
				return text, nil
			}
			return "", fs.ErrNotExist
		})
		for _, i := range g.Imports {
			if _, read := g.Files[i.File]; read == (i.Remote != "") {
				t.Errorf("%+v is not either a file that was read or a remote module", i)
			}
		}
	})
}
