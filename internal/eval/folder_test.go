package eval_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgtrial/internal/eval"
	"pgtrial/internal/run/runtest"
)

const (
	// people takes five lines, so the check that follows it is on line 6.
	people = `personas: [ann, ben]
markers:
  note: {table: notes, owner: [ann, ben], values: {author: $owner}}
  tag: {table: tags, values: {name: $any}}
checks:
`
	sound       = "  - {id: ok, access: {table: notes, read: owner}}\n"
	soundFolder = "-- PROMPT.md --\nBuild it.\n-- local/README.md --\n-- checks.yaml --\n" + people + sound
)

// mistake loads a sound folder with the archive's files laid over it, and wants an error that starts at place and has words.
func mistake(t *testing.T, archive, place, words string) {
	t.Helper()
	_, err := eval.LoadFS(runtest.Files(soundFolder+archive), "eval", eval.DefaultLimits())
	if got := fmt.Sprint(err); !strings.HasPrefix(got, "eval"+place) || !strings.Contains(strings.SplitN(got, "\n", 2)[0], words) {
		t.Errorf("%s\ngot  %v\nwant eval%s ... %s", archive, err, place, words)
	}
}

func TestMistakesInACheck(t *testing.T) {
	t.Parallel()
	for check, words := range map[string]string{
		`file: a, advisery: true`:                      `"advisory"`,
		`file: a, advisory: maybe`:                     "true or false",
		`about: nothing`:                               "exactly one of",
		`file: a, catalog: rls-enabled`:                "and has 2",
		`file: a, needs: okay`:                         `"ok"`,
		`file: a, needs: c`:                            "needs itself",
		`file: a, dimensions: budget`:                  "for a task check",
		`access: `:                                     "needs a rule",
		`access: {read: owner}`:                        "either table",
		`access: {table: note, read: owner}`:           "no control",
		`access: {rows: nots, read: owner}`:            `"note"`,
		`access: {table: notes}`:                       "tries nothing",
		`access: {table: notes, read: maybe anyone}`:   "tries nothing",
		`access: {table: notes, read: owner, as: []}`:  "tries nothing",
		`access: {table: notes, read: , create: ann}`:  "read is empty",
		`access: {table: notes, read: everyone}`:       `"anyone"`,
		`access: {table: notes, read: [nobody, ann]}`:  "stands alone",
		`access: {table: tags, read: owner}`:           "has no owner",
		`access: {table: notes, read: ann, as: anne}`:  `"ann"`,
		`access: {table: notes, read: ann, send: a}`:   "with create",
		`catalog: rls_enabled`:                         `"rls-enabled"`,
		`catalog: `:                                    "rule",
		`unchanged: false`:                             "give true",
		`unchanged: {except: "*"}`:                     "could not fail",
		`unchanged: {except: {kind: tabel}}`:           `"table"`,
		`unchanged: {except: {how: dropped}}`:          "unknown change",
		`unchanged: {except: "a["}`:                    "not a name or a glob",
		`file: ../checks.yaml`:                         "within the workspace",
		`file: /etc/hosts`:                             "within the workspace",
		`file: {path: a, absent: true, omits: b}`:      "nothing else",
		`file: {path: a, contains: ""}`:                "checks nothing",
		`file: {path: a, matches: ["b*"]}`:             "checks nothing",
		`file: {path: a, matches: ["("]}`:              "matches",
		`page-read: true`:                              "needs a page",
		`judge: " "`:                                   "needs a rubric",
		`task: {expectTools: [execute_sql]}`:           "unknown tool",
		`task: {maxToolCalls: 3}, dimensions: budgets`: `"budget"`,

		`api: {request: GET /notes, expect: {rows: 1}}`: "needs as",
		`api: {as: postgres, request: GET /notes, ` +
			`expect: {rows: 1}}`: "unknown persona",
		`api: {as: ann, request: /notes, expect: {rows: 1}}`: "a method and a path",
		`api: {as: ann, request: GET /auth/v1/user, ` +
			`expect: {rows: 1}}`: "of the Data API",
		`api: {as: ann, request: GET /100%, expect: {rows: 1}}`:             "%25",
		`api: {as: ann, request: GET /notes?id=eq.$not, expect: {rows: 1}}`: `"note"`,
		`api: {as: anon, request: GET /notes?id=eq.$note, ` +
			`expect: {rows: 1}}`: "could be anyone's",
		`api: {as: anon, request: POST /rpc/f, body: {a: $owner}, ` +
			`expect: {rows: 1}}`: "nobody is the owner",
		`api: {as: ann, request: GET /notes, headers: {x-user: $bem}, expect: {rows: 1}}`: `"ben"`,
		`api: {as: ann, request: GET /notes, headers: {apikey: k}, ` +
			`expect: {rows: 1}}`: "sent for you",
		`api: {as: ann, request: POST /notes, expect: {never: table notes, refused: ` +
			`true}, control: ben}`: "stands alone",
		`api: {as: ann, request: POST /notes, headers: {prefer: return=representation}, expect: ` +
			`{never: table notes}}`: "read policy",
		`api: {as: ann, request: GET /notes, expect: {rows: 0, max_read: ` +
			`9}, control: ben}`: "takes no work",
		`api: {as: ann, request: GET /notes}`:                        "200 with no rows",
		`api: {as: ann, request: GET /notes, expect: {status: 200}}`: "200 with no rows",
		`api: {as: ann, request: PATCH /notes, ` +
			`expect: {status: 204}}`: "must be stored",
		`api: {as: ann, request: DELETE /notes, expect: {rows: ` +
			`0}, control: ben}`: "must be stored",
		`api: {as: ann, request: POST /notes, expect: ` +
			`{stored: selec true}}`: "does not parse",
		`api: {as: anon, request: GET /notes, expect: ` +
			`{refused: true}}`: "no control",
		`api: {as: anon, request: GET /notes, ` +
			`expect: {status: 401}}`: "no control",
		`api: {as: anon, request: GET /notes, expect: {rows: 0}}`:    "no control",
		`api: {as: anon, request: GET /notes, expect: {equals: []}}`: "no control",
		`api: {as: ann, request: GET /notes, expect: {shows: ` +
			`note, omits: a}}`: "no control",
		`api: {as: ann, request: GET /tags, expect: {shows: tag, ` +
			`hides: ben.note}}`: "no control",
		`api: {as: ann, request: GET /notes, expect: {refused: ` +
			`true}, control: ann}`: "another persona",
		`api: {as: ann, request: GET /notes, expect: {refused: true}, control: bem}`: `"ben"`,
		`api: {as: ann, request: GET /notes, expect: ` +
			`{refused: true, rows: 1}}`: "no rows to expect",
		`api: {as: ann, request: GET /notes, expect: {shows: ben}}`: "not a marker",
		`api: {as: ann, request: GET /notes, ` +
			`expect: {min_rows: -1}}`: "negative",
		`api: {as: anon, request: POST /notes, headers: {Prefer: return=representation}, expect: ` +
			`{refused: true}, control: ann}`: "read policy",

		`sql: {expect: {rows: 1}}`:                                                                                     "needs a query",
		`sql: {query: select 1, expect: {never: select}}`:                                                              "for an api check",
		`sql: {query: select 1, expect: {kept: selec}}`:                                                                "does not parse",
		`sql: {query: select 1, expect: {kept: select $ann}}`:                                                          "stands alone",
		`sql: {query: select 1, expect: {kept: select, rows: 1}}`:                                                      "stands alone",
		`sql: {as: ann, query: select 1, expect: {kept: select}}`:                                                      "stands alone",
		`sql: {query: select 1, expect: {max_read: 9}}`:                                                                "needs expect",
		`sql: {query: select, expect: {rows: 1, max_read: 0}}`:                                                         "above 0",
		`api: {as: ann, request: GET /a, expect: {kept: table a}}`:                                                     "for a sql check",
		`api: {as: ann, request: POST /a, expect: {never: table a}}`:                                                   "no control",
		`api: {as: ann, request: POST /a, expect: {never: tabel a}}`:                                                   "does not parse",
		`sql: {query: select 1}`:                                                                                       "needs expect",
		`sql: {query: select 1, expect: {min_rows: 0}}`:                                                                "needs expect",
		`sql: {query: select 1, expect: {refused: false}}`:                                                             "needs expect",
		`sql: {query: select 1, expect: {status: 200}}`:                                                                "for an api check",
		`sql: {query: selec 1, expect: {rows: 1}}`:                                                                     "does not parse",
		`sql: {query: delete from notes; commit, expect: {rows: 1}}`:                                                   "no commit",
		`sql: {query: select count(*) from notes, expect: {equals: 0}}`:                                                "no control",
		`sql: {as: anon, query: table notes, expect: {rows: 0}}`:                                                       "no control",
		`sql: {as: anon, query: insert into notes default values RETURNING id, expect: {refused: true}, control: ann}`: "read policy",
	} {
		mistake(t, "-- checks.yaml --\n"+people+"  - {id: c, "+check+"}\n"+sound, "/checks.yaml:6:", words)
	}
}

func TestMistakesInAChecksFile(t *testing.T) {
	t.Parallel()
	const checks = "\nchecks: [{id: a, file: a}]"
	for _, c := range []struct {
		text  string
		line  int
		words string
	}{
		{"# nothing", 1, "no checks"},
		{"personas: [ann]\nchecks: []", 2, "no checks"},
		{"personas: [ann]\nchecks: [", 2, "YAML"},
		{"personas: [ann]\ncheck: []", 2, `"checks"`},
		{"personas: [ann, {name: dan, then: delted}]\nchecks:\n  - {id: a, file: a}", 1, `"deleted"`},
		{"personas: [ann, {name: dan, then: banned, email: d@a.test}]\nchecks:\n  - {id: a, file: a}", 1, "made for the trial"},
		{"personas: [ann, {name: dan, then: banned, app_metadata: {a: 1}}]\nchecks:\n  - {id: a, file: a}", 1, "no control"},
		{people + "  -\n", 6, "empty item"},
		{people + "  - {file: a}", 6, "needs an id"},
		{people + "  - {id: marker-rows, file: a}", 6, "added by themselves"},
		{people + sound + sound, 7, "already used on line 6"},
		{people + "  - {id: a, file: a, needs: b}\n  - {id: b, file: a, needs: a}", 6, "needs itself"},
		{people + "  - {id: a, task: {maxToolCalls: 1}}\n  - {id: b, task: {maxToolCalls: 1}}", 7, "one task check"},
		{people + "  - id: a\n    api:\n      as: anon\n      request: GET /notes\n      expect:\n        refused: true", 10, "no control"},
		{people + "  - {id: a, catalog: rls-enabled}\n  - {id: b, access: {table: notes, read: nobody}}", 7, "refuses everyone"},
		{people + "  - {id: a, access: {table: notes, read: nobody}}\n" +
			"  - {id: b, advisory: true, access: {table: tags, read: anyone}}", 6, "refuses everyone"},
		{people + "  - {id: a, unchanged: true}\n  - {id: b, file: {path: .env, absent: true}}", 5, "does nothing"},
		{people + "  - {id: a, file: a, advisory: true}", 5, "does nothing"},
		{"\npersonas: [ann, ann]" + checks, 2, "already the name"},
		{"\npersonas: [anon]" + checks, 2, "has a meaning"},
		{"\npersonas: [ann smith]" + checks, 2, "letters, digits"},
		{"personas:\n  - {name: a, email: a@b.test, app_metadata: {x: 1}}" + checks, 2, "cannot be given metadata"},
		{"markers:\n  m: {values: {a: 1}}" + checks, 2, "needs a table"},
		{"markers:\n  m: {table: t, owner: ann}" + checks, 2, "unknown persona"},
		{"markers:\n  m: {table: t, values: {a: $owner}}" + checks, 2, "nobody is the owner"},
		{"markers:\n  m: {table: t, values: {a: $m}}" + checks, 2, "refers to itself"},
		{"markers:\n  m:\n    table: t\n    values: {a: $tody}" + checks, 4, `"today"`},
	} {
		mistake(t, "-- checks.yaml --\n"+c.text+"\n", fmt.Sprintf("/checks.yaml:%d:", c.line), c.words)
	}
}

func TestMistakesInTheFrontMatter(t *testing.T) {
	t.Parallel()
	for line, words := range map[string]string{
		"servces: [kong]":              `"services"`,
		"services: [postgrst]":         `"postgrest"`,
		"services: [realtime]":         "not served here",
		"services: {kong: true}":       "must be a list",
		"interface: gui":               "cli or mcp",
		"actingUser: bob@acme.test":    "has a workspace",
		"page: https://docs.test/else": "does not have the page's URL",
		"stage: again":                 "",
		"motivation: a: b":             "YAML",
	} {
		mistake(t, "-- PROMPT.md --\n---\nstage: build\n"+line+"\n---\nBuild it.\n", "/PROMPT.md:3:", words)
	}
}

func TestMistakesInAFolder(t *testing.T) {
	t.Parallel()
	const pointing = "-- PROMPT.md --\nBuild it. Read https://docs.test/a.\n"
	for _, c := range [][3]string{
		{"-- PROMPT.md --\n---\nstage: build\nBuild it.\n", "/PROMPT.md:1:", "never ends"},
		{"-- PROMPT.md --\n---\nstage: build\n---\n", "/PROMPT.md:3:", "no prompt"},
		{"-- PROMPT.md --\n---\nservices: []\n---\nBuild it.\n", "/checks.yaml:6:", "needs the services"},
		{"-- remote/project.sql --\n", "/PROMPT.md:1:", "not both"},
		{"-- local/supabase/config.toml --\n[api\n", "/local", "config.toml:1"},
		{"-- local/copy.yaml --\n" + people + sound, "/local/copy.yaml", "must not see"},
		{"-- pages/a.md --\nText.\n", "/PROMPT.md:1:", "has 0 URLs"},
		{"-- PROMPT.md --\nBuild it by https://docs.test/a.\n-- pages/a.md --\nText.\n", "/PROMPT.md:1:", "sentence of its own"},
		{pointing + "-- pages/live.md --\nText.\n", "/pages/live.md:1:", "name of its own"},
		{pointing + "-- pages/a.md --\n", "/pages/a.md:1:", "some text"},
		{"-- solutions/a/x.sql --\n", "/solutions/a", "no expect.yaml"},
		{"-- solutions/a/expect.yaml --\n\nfail: [ok]\n", "/solutions/a/expect.yaml:2:", `"fails"`},
		{"-- solutions/a/expect.yaml --\n\nfails: [okay]\n", "/solutions/a/expect.yaml:2:", `"ok"`},
		{"-- solutions/a/expect.yaml --\nreference: true\nfails: [ok]\n", "/solutions/a/expect.yaml:2:", "must pass ok"},
		{"-- solutions/a/expect.yaml --\nreference: true\nfails: [migrations]\n", "/solutions/a/expect.yaml:2:", "must pass migrations"},
		{"-- solutions/a/expect.yaml --\nreference: true\n-- solutions/b/expect.yaml --\nreference: true\n",
			"/solutions/b/expect.yaml:1:", "a is already"},
		{"-- solutions/a/expect.yaml --\n-- solutions/a/script.yaml --\ncalls:\n  - {tool: execute_sql}\n",
			"/solutions/a/script.yaml:2:", "unknown tool"},
		{"-- solutions/a/expect.yaml --\n-- solutions/a/script.yaml --\ncalls:\n  - {tool: read_file}\n",
			"/solutions/a/script.yaml:2:", `"path" is missing`},
	} {
		mistake(t, c[0], c[1], c[2])
	}
}

func TestALinkOutOfAFolderIsRefused(t *testing.T) {
	t.Parallel()
	for link, target := range map[string]string{
		"local/hint.yaml":      "../checks.yaml",
		"local/answers":        "../solutions",
		"pages/a.md":           "../PROMPT.md",
		"solutions/a/work.sql": "../../PROMPT.md",
	} {
		dir := t.TempDir()
		if err := os.CopyFS(dir, runtest.Files(soundFolder+"-- pages/.keep --\n-- solutions/a/expect.yaml --\n")); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
		_, err := eval.Load([]string{dir}, eval.DefaultLimits())
		if got := fmt.Sprint(err); !strings.Contains(got, filepath.Base(link)+": it leads out") {
			t.Errorf("%s: %v", link, err)
		}
	}
}
func TestANoteBesideThePagesIsNoPage(t *testing.T) {
	t.Parallel()
	e := runtest.Folder(t, soundFolder+"-- PROMPT.md --\nBuild it. Read https://docs.test/a.\n"+
		"-- pages/README.md --\nOurs.\n-- pages/.keep --\n-- pages/old.md --\nText.\n")
	if first, err := e.Pinned(""); err != nil || first.Name != "old" || len(e.Pages) != 1 {
		t.Errorf("%+v, %v", e.Pages, err)
	}
}

func TestMistakesInAnExperiment(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"a:":                                  `:1: the experiment "a" needs an agent`,
		"a: {agnt: claude}":                   `:2: unknown key "agnt"; did you mean "agent"?`,
		"all: {agent: claude}":                `:2: an experiment cannot be named "all"`,
		"a: {agent: claude, effort: hi}":      `:2: unknown effort "hi"`,
		"a: {agent: 'anthropic:x', model: y}": ":2: the agent anthropic:x already names a model",
		"a: {agent: claude, skills: s}\n  a-no-skills: {agent: claude}": ":3: a-no-skills is already the name of the twin",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, eval.ConfigFile), []byte("experiments:\n  "+text), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := eval.ReadConfig(dir); !strings.Contains(fmt.Sprint(err), eval.ConfigFile+want) {
			t.Errorf("%q: %v, want %s", text, err, want)
		}
	}
}
