package project

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestAFunctionGetsTheFilesThatItImports(t *testing.T) {
	const index = "app/supabase/functions/a/index.ts"
	others := map[string]string{
		"app/supabase/functions/a/b.ts": `import "./index.ts"`, "app/supabase/functions/a/page.html": "a",
		"app/supabase/functions/_shared/c.ts": "", "app/src/d.ts": "", "app/.env": "A=hidden", "outside.json": "{}",
	}
	for _, c := range []struct{ name, source, want string }{
		{"static", "import a, { b as from } from './b.ts'\nexport * as c from \"../_shared/c.ts\"", "c.ts b.ts index.ts"},
		{"dynamic", "await import(`./b.ts`); import('./absent.ts'); import(name)", "b.ts index.ts"},
		{"from the app", `import type from "../../../src/d.ts"`, "d.ts index.ts"},
		{"only types", `import type { A } from "./absent.ts"; export type { B } from "b"; let c: typeof import("c")`, "index.ts"},
		{"not code", "// import 'a'\n/* import 'b' */ `import 'c' ${ {d: `import 'd'`} } import 'e'`; /import 'f'/; x.import('g')", "index.ts"},
		{"after JSX and a division", "<p>Don't</p>\na = b / 2; c = /['`]/\nexport { a }\nimport './b.ts'", "b.ts index.ts"},
		{"as Windows saves it", "\xff\xfei\x00m\x00p\x00o\x00r\x00t\x00'\x00.\x00/\x00b\x00.\x00t\x00s\x00'\x00\r\x00\n\x00", "b.ts index.ts"},
		{"missing", `import "./absent.ts"`, `fault: supabase/functions/a/index.ts imports "./absent.ts": file does not exist`},
		{"outside the project", `import "../../../../outside.json"`, "unread: "},
		{"the app's secrets", `import "../../../.env" with {type: "text"}`, "unread: "},
		{"a link", `import "./link.json"`, "unread: "},
	} {
		fsys := fstest.MapFS{
			index:                                {Data: []byte(c.source)},
			"app/supabase/functions/a/link.json": {Mode: fs.ModeSymlink, Data: []byte("../../../../outside.json")},
		}
		for name, text := range others {
			fsys[name] = &fstest.MapFile{Data: []byte(text)}
		}
		found := ReadEdge(fsys, "app/supabase").Functions
		if len(found) != 1 {
			t.Fatalf("%s: found %v", c.name, found)
		}
		var names []string
		for _, name := range slices.Sorted(maps.Keys(found[0].Files)) {
			names = append(names, name[strings.LastIndex(name, "/")+1:])
		}
		got := strings.Join(names, " ")
		if found[0].Fault != "" {
			got = "fault: " + found[0].Fault
		} else if found[0].Unread != "" {
			got = "unread: "
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestFunctionsHaveSettingsAndLeaveTheHashAlone(t *testing.T) {
	fsys := fstest.MapFS{"migrations/1_a.sql": {}}
	bare, err := Read(fsys, ".", "supabase")
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"config.jsonc": `{"functions": {"a": {"verify_jwt": false}, "off": {"enabled": false}, "b": {"static_files": ["../*"]}},
			"edge_runtime": {"secrets": {"given": "1", "shell": "env(HOME)"}}}`,
		"functions/.env":       "\ufeffA=1 # one\r\n# B=2\r\nexport C=\"$HOME\\n\"\r\nSUPABASE_URL=x",
		"functions/a/index.ts": `import "x/y"`, "functions/import_map.json": `{"imports": {"x": "npm:z@1"}}`,
		"functions/b/index.ts": "", "functions/off/index.ts": "", "functions/_shared/index.ts": "", "functions/tests/a.ts": "",
	} {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	p, err := Read(fsys, ".", "supabase")
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintf("%q", p.Edge.Secrets)
	for _, f := range p.Edge.Functions {
		got += fmt.Sprintf(" %s %t %s %t", f.Slug, f.VerifyJWT, f.ImportMap, f.Fault+f.Unread == "")
	}
	const want = `map["A":"1" "C":"$HOME\n" "GIVEN":"1"] a false supabase/functions/import_map.json true ` +
		`b true supabase/functions/import_map.json false`
	if got != want || p.Hash() != bare.Hash() {
		t.Errorf("got  %s\nwant %s\nhashes %s and %s", got, want, p.Hash(), bare.Hash())
	}
}
