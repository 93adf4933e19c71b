//go:build e2e

package bench

import (
	"testing"

	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/worldtest"
)

// BenchmarkFunction times calls over HTTP to two Edge Functions. One only answers. The other imports supabase-js, makes a
// client and reads a row. A first call includes starting the sandbox and Deno, with no cache.
func BenchmarkFunction(b *testing.B) {
	o := worldtest.Options(b, worldtest.Project(b, map[string]string{
		"migrations/1_notes.sql":  "create table notes as select 'answered' as body",
		"functions/bare/index.ts": `Deno.serve(() => new Response("answered"))`,
		"functions/client/index.ts": `import { createClient } from "npm:@supabase/supabase-js@2";
			Deno.serve(async () => Response.json(
				await createClient(Deno.env.get("SUPABASE_URL")!, Deno.env.get("SUPABASE_ANON_KEY")!).from("notes").select()))`,
	}))
	o.Writable = true
	api, err := supabase.Serve(b.Context(), worldtest.StartWith(b, o), supabase.APIOptions{BodyBytes: 1 << 20})
	must(b, err)
	for _, slug := range []string{"bare", "client"} {
		invoke := func(b *testing.B) { call(b, "GET", api.URL+"/functions/v1/"+slug, api.Keys.Anon, "", "answered") }
		b.Run(slug+"/first", func(b *testing.B) {
			for b.Loop() {
				invoke(b)
				b.StopTimer()
				api.Workers.Drain(b.Context())
				b.StartTimer()
			}
		})
		b.Run(slug+"/later", func(b *testing.B) {
			invoke(b)
			for b.Loop() {
				invoke(b)
			}
		})
	}
}
