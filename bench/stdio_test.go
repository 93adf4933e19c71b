package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"os/exec"
	"testing"

	"pgtrial/internal/run/runtest"
	"pgtrial/internal/supabase/worldtest"
)

const calls = 500 // to an operation

// BenchmarkStdio times run_readonly_sql from a line written to "mcp" until the line of its
// result, one call at a time.
func BenchmarkStdio(b *testing.B) {
	cmd := exec.CommandContext(b.Context(), runtest.Build(b), "mcp", "--user", "bob@acme.test")
	cmd.Dir, cmd.Env = b.TempDir(), runtest.Env(b, nil)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	must(b, inErr, outErr, cmd.Start())
	defer func() { _, _ = in.Close(), cmd.Wait() }()
	lines, id := bufio.NewReader(out), 0
	ask := func(method, params, want string) {
		id++
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params)
		if line, err := lines.ReadSlice('\n'); err != nil || !bytes.Contains(line, []byte(want)) {
			b.Fatalf("%v: %s", err, line)
		}
	}
	query := func() {
		ask("tools/call", `{"name":"run_readonly_sql","arguments":{"sql":"select count(*) from tickets"}}`, `\"count\":5`)
	}
	ask("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"0"}}`, "serverInfo")
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	query()

	for b.Loop() {
		for range calls {
			query()
		}
	}
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*calls), "ms/call")
}

// BenchmarkBareTransaction gives a lower bound for BenchmarkStdio: the same query as the same user, in one
// round trip to PostgreSQL, with no guard.
func BenchmarkBareTransaction(b *testing.B) {
	w := worldtest.Start(b, worldtest.Acme(b))
	claims := worldtest.Persona(b, w, "bob@acme.test").Claims
	pool, err := w.Pool(b.Context(), "authenticator")
	must(b, err)
	conn, err := pool.Acquire(b.Context())
	must(b, err)
	defer conn.Release()
	sql := fmt.Sprintf("begin; set local role authenticated; set local request.jwt.claims = $$%s$$; "+
		"select count(*) from tickets; rollback", claims)
	for b.Loop() {
		for range calls {
			if results, err := conn.Conn().PgConn().Exec(b.Context(), sql).ReadAll(); err != nil || string(results[3].Rows[0][0]) != "5" {
				b.Fatal(results, err)
			}
		}
	}
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*calls), "ms/call")
}
