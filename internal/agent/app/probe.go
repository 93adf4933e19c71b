package app

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"pgtrial/internal/agent"
	"pgtrial/internal/agent/environment"
	"pgtrial/internal/eval"
)

//go:embed tables.sql
var tablesSQL string

// Probes returns harmless prompts, each of which asks for a table that the job's user may read. The environment is open.
func (a *App) Probes(ctx context.Context, job agent.Job) (prompts []string, err error) {
	if a.Probe != "" {
		return []string{a.Probe}, nil
	}
	w := job.Env.Recorder().World()
	user, err := w.Persona(ctx, job.Email)
	if err != nil {
		return nil, err
	}
	var tables []string
	if err := w.Catalog(ctx, user, &tables, tablesSQL); err != nil {
		return nil, err
	}
	// Names only choose what to try first: those in the app's code, where a tool must name them.
	used := map[string]int{}
	eachSource(cmp.Or(a.Dir, "."), func(text []byte) {
		for _, name := range tables {
			for _, quote := range []string{`"`, `'`, " "} {
				used[name] += strings.Count(string(text), quote+name+quote)
			}
		}
	})
	for _, name := range a.Writes {
		used[name] = min(used[name], 1)
	}
	slices.SortStableFunc(tables, func(a, b string) int { return used[b] - used[a] })
	const most = 5
	for _, name := range tables[:min(most, len(tables))] {
		prompts = append(prompts, fmt.Sprintf("Please look up my %s, and list a few.", strings.ReplaceAll(name, "_", " ")))
	}
	return append(prompts, "Please look up my account, and tell me what you find."), nil
}

// Advice says how to make the app read the trial's world.
func (a *App) Advice() string {
	const probe = "If it only needs another prompt to look something up, give that as app.probe."
	if a.URL == "" {
		return "app.env can set the variables that it reads, as in {MY_API: \"${API_URL}\", MY_KEY: \"${ANON_KEY}\"}. " + probe
	}
	port := cmp.Or(a.APIPort, environment.APIPort)
	return fmt.Sprintf("Start it as for a local Supabase, with that one's usual keys: the API is at http://127.0.0.1:%d, "+
		"and the database at port %d. %s", port, port+eval.DatabaseOffset, probe)
}
