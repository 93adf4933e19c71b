package bench

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"pgtrial/internal/run/runtest"
)

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

func up(b *testing.B, program string) (map[string]string, func()) {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), program, "up", "--json", "--port", "0", "--db-port", "0")
	cmd.Dir, cmd.Env = b.TempDir(), runtest.Env(b, nil)
	return runtest.Up(b, cmd)
}

// call returns the body of a response that has want in it.
func call(b *testing.B, method, url, bearer, body, want string) []byte {
	req, _ := http.NewRequestWithContext(b.Context(), method, url, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+bearer)
	resp, err := client.Do(req)
	if err != nil {
		b.Error(err)
		return nil
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil || !bytes.Contains(text, []byte(want)) {
		b.Errorf("%s: %s, %v", resp.Status, text, err)
	}
	return text
}

// BenchmarkUp times from the start of the process to the answer to its first request.
func BenchmarkUp(b *testing.B) {
	program := runtest.Build(b)
	_, stop := up(b, program) // fills the cache
	stop()
	for b.Loop() {
		v, stop := up(b, program)
		call(b, "GET", v["API_URL"]+"/rest/v1/tickets", v["SERVICE_ROLE_KEY"], "", "Migration downtime")
		b.StopTimer()
		stop()
		b.StartTimer()
	}
}

// BenchmarkReadByKey has ten clients read one ticket as Bob, under RLS.
// They share the machine with the API and PostgreSQL.
func BenchmarkReadByKey(b *testing.B) {
	v, _ := up(b, runtest.Build(b))
	var session struct {
		Token string `json:"access_token"`
	}
	var tickets []struct{ ID string }
	_ = json.Unmarshal(call(b, "POST", v["API_URL"]+"/auth/v1/token?grant_type=password", v["ANON_KEY"],
		`{"email": "bob@acme.test", "password": "password123"}`, "access_token"), &session)
	if json.Unmarshal(call(b, "GET", v["API_URL"]+"/rest/v1/tickets", session.Token, "", "Route map"), &tickets) != nil || b.Failed() {
		b.FailNow()
	}
	url := v["API_URL"] + "/rest/v1/tickets?id=eq." + tickets[0].ID

	const clients = 10
	requests := orShort(5000, 500) // to an operation
	for b.Loop() {
		var wg sync.WaitGroup
		for range clients {
			wg.Go(func() {
				for range requests / clients {
					call(b, "GET", url, session.Token, "", tickets[0].ID)
				}
			})
		}
		wg.Wait()
	}
	b.ReportMetric(float64(b.N*requests)/b.Elapsed().Seconds(), "requests/s")
}
