package own

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"pgtrial/internal/base/process"
)

func TestBothEndpointsReadAReplyAlike(t *testing.T) {
	for reply, want := range map[string]string{
		`{"answer": "", "later": 1}`: `"" <nil> 0`,
		"{\n" + `"answer": "a", "usage": {"input": 5}, "steps": [{"tool": "t"}, "b"]}`: `"a" &{5 0 0 0} 2`,
		`{"answer": "a", "usage": { }}`:  `"a" <nil> 0`,
		`{"answer": "a", "usage": null}`: `"a" <nil> 0`,
		``:                               `not a JSON object with an "answer": ""`,
		`Hello!`:                         `not a JSON object with an "answer": "Hello!"`,
		`["a"]`:                          `not a JSON object`,
		`{"text": "a"}`:                  `not a JSON object with an "answer"`,
		`{"answer": 5}`:                  `"answer" cannot be a JSON number`,
		`{"answer": "a", "usage": {"input_tokens": 5}}`: `"usage" takes only`,
		`{"answer": "a", "usage": {"input": -5}}`:       `"usage" takes only`,
		`{"answer": "a", "cost_usd": -1}`:               `negative`,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply) }))
		for _, e := range []Endpoint{Command("printf %s '" + reply + "'"), URL{Address: server.URL}} {
			r, err := e.Send(t.Context(), bare{}, Request{})
			got := fmt.Sprint(err)
			if err == nil {
				got = fmt.Sprintf("%q %v %d", r.Answer, r.Usage, len(r.Steps))
			}
			if !strings.Contains(got, want) {
				t.Errorf("%T, %s: got %s, want %s", e, reply, got, want)
			}
		}
		server.Close()
	}
}

// bare runs a command as it is.
type bare struct{}

func (bare) NoteUnconfined() {}

func (bare) RunCommand(ctx context.Context, cmd *exec.Cmd, _, _ string) (int, error) {
	return process.Run(ctx, cmd)
}

func TestACommandMayLog(t *testing.T) {
	reply, err := Command(`echo starting; echo '{"answer": "a"}'`).Send(t.Context(), bare{}, Request{})
	if err != nil || reply.Answer != "a" {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestAMissingProgramIsNamed(t *testing.T) {
	for command, ok := range map[Command]bool{
		"no-such-agent --x": false, "./no/such": false, " ": false, "cd x && y": true, "A=b c": true, "sh": true,
	} {
		if err := command.Check(t.Context()); (err == nil) != ok {
			t.Errorf("%q: error = %v", command, err)
		}
	}
}
