//go:build e2e

package bench

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"pgtrial/internal/agent/model/modeltest"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/agent/proxy"
	"pgtrial/internal/record"
	"pgtrial/internal/run/runtest"
)

// BenchmarkSandbox compares the agent's time in two trials of one tool call. One lists
// files. The other makes a sandbox, with its proxy and ports, runs true in it, and removes it.
func BenchmarkSandbox(b *testing.B) {
	program := runtest.Build(b)
	const repeats = 5
	meanMS := func(call modeltest.Call) (mean float64) {
		model := modeltest.New(modeltest.Steps(modeltest.Reply{Calls: []modeltest.Call{call}}, modeltest.Reply{Text: "Done."}))
		defer model.Close()
		cmd := exec.CommandContext(b.Context(), program, "run", "--only", "build-docs-006-database-tables",
			"--agent", "claude", "--jobs", "1", "--repeat", "5", "--json")
		cmd.Dir, cmd.Env = b.TempDir(), append(runtest.Env(b, model), "PATH=/usr/bin:/bin")
		out, _ := cmd.Output() // nothing is built, so the trials fail
		if requests := model.Requests(); len(requests) != 2*repeats || strings.Contains(requests[1].Results[0], `"ok":false`) ||
			strings.Contains(requests[1].Results[0], "unknown tool") {
			b.Fatalf("the model was sent %+v", requests)
		}
		for line := range bytes.Lines(out) {
			var t record.Trial
			if err := json.Unmarshal(line, &t); err != nil {
				b.Fatal(err)
			}
			mean += float64(t.DurationMS) / repeats
		}
		return mean
	}
	added := 0.0
	for b.Loop() {
		added += meanMS(modeltest.Call{
			Name: "bash", Args: map[string]string{"command": "true"},
		}) - meanMS(modeltest.Call{Name: "list_files"})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(added/float64(b.N), "ms-added/trial")
}

// BenchmarkMeter sends a request of an agent program's size to a model, with and without the proxy before it.
func BenchmarkMeter(b *testing.B) {
	model := modeltest.NewForPrograms(modeltest.Steps(modeltest.Reply{Text: "Done."}))
	defer model.Close()
	up := proxy.Upstream{Service: &retry.Service{BaseURL: model.URL, APIKey: modeltest.Key}, Anthropic: true}
	meter := proxy.NewMeter(b.Context(), up, 1, func(record.Step) {}, func(err error) { b.Error(err) })
	metered := httptest.NewServer(meter)
	defer metered.Close()
	body := `{"model": "m", "messages": [{"role": "user", "content": "` + strings.Repeat("word ", 10_000) + `"}]}`
	for _, way := range [][3]string{{"direct", model.URL, modeltest.Key}, {"metered", metered.URL, meter.Key}} {
		b.Run(way[0], func(b *testing.B) {
			for b.Loop() {
				req, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, way[1]+"/v1/messages", strings.NewReader(body))
				req.Header.Set("X-Api-Key", way[2])
				resp, err := http.DefaultClient.Do(req)
				if err != nil || resp.StatusCode != http.StatusOK {
					b.Fatal(resp, err)
				}
				_, _ = io.Copy(io.Discard, resp.Body)
				_ = resp.Body.Close()
			}
		})
	}
}
