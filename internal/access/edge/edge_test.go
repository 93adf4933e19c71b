package edge

import (
	"fmt"
	"strings"
	"testing"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/world"
)

func readLayout(t testing.TB) *layout.Layout {
	p := worldtest.Migration(t, `create table notes (id bigint primary key, user_id uuid, body text, pinned boolean)`)
	l, err := layout.Read(t.Context(), world.Neutral{World: worldtest.Start(t, p)}, p.Config.API, nil)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func describe(l *layout.Layout, source string) string {
	f := Read(project.Function{Slug: "f", Files: map[string]string{"index.ts": source}}, "", l)
	text := strings.Join(f.Edge.Routes, ",")
	for _, p := range f.Params {
		place := map[layout.Places]string{layout.InBody: "body", layout.InQuery: "query", layout.InHeader: "header", layout.InPath: "path"}
		text += fmt.Sprintf("; %s %s %s", place[f.Edge.In[p.Name]], p.Name, p.SQL)
	}
	if f.Edge.Action != "" {
		text += fmt.Sprint("; ", f.Edge.Action, f.Edge.Actions)
	}
	return text + fmt.Sprint("; ", f.Edge.Uses)
}

var sources = map[string]string{
	// No semicolons, a new name, and a helper that stands first.
	`const load = async (who: string) => db.from('notes').select().eq('user_id', who)
	const { owner: id, ids } = await req.json()
	const { data } = await load(id)
	await db.from('notes').delete().in('id', ids)
	return data.length`: "POST ; body ids bigint[]; body owner uuid; [{/rest/v1/notes false} {/rest/v1/notes true}]",

	`const parsed = z.object({ n: z.number(), mode: z.enum(["a", "b"]), more: z.string().optional() }).safeParse(await request.json());
	if (!parsed.success) throw parsed.error;
	use(parsed.data.record?.id)`: "POST ; body record.id text; body n int4; body mode text; mode[a b]; []",

	"const who = url.searchParams.get('who'); req.headers.get('Authorization'); req.headers.get('x-team');" +
		"fetch(`${base}/rest/v1/notes?user_id=eq.${who}`)": "GET ; query who uuid; header x-team text; []",

	`app.get("/f/notes/:n", (c) => db.from("notes").select().eq("id", c.req.param("n"))); app.delete("/f", (c) => 1)`: "" +
		"GET /notes/:n,DELETE ; path n bigint; [{/rest/v1/notes false}]",

	`if (req.method === "PUT") { const { id, ...rest } = await req.json(); db.from("notes").update(rest).eq("id", id) }`: "" +
		"PUT ; body id bigint; body user_id uuid; body body text; body pinned boolean; [{/rest/v1/notes true}]",
}

func FuzzRead(f *testing.F) {
	l := readLayout(f)
	for source, want := range sources {
		if got := describe(l, source); got != want {
			f.Errorf("%s\ngot  %s\nwant %s", source, got, want)
		}
		for end := range source { // code that is cut short must not make it fail
			describe(l, source[:end])
		}
		f.Add(source)
	}
	f.Add(`switch (req.json().a; z.object({a: z.enum; db.storage.from("b").; const {...} = req.json(); ({`)
	f.Fuzz(func(_ *testing.T, source string) { describe(l, source) })
}
