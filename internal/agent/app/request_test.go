package app

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pgtrial/internal/agent/environment"
	"pgtrial/internal/eval"
	"pgtrial/internal/supabase/token"
)

// exchange sends each prompt to an app that answers with body, and returns the last request and what that held.
func exchange(t *testing.T, settings eval.App, claims, body string, prompts ...string) (last *http.Request, sent string) {
	t.Helper()
	running := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		raw, _ := io.ReadAll(r.Body)
		last, sent = r, string(raw)
		http.SetCookie(w, &http.Cookie{Name: "thread", Value: "7"})
		_, _ = io.WriteString(w, body)
	}))
	defer running.Close()
	keys, err := token.LocalKeys()
	if err != nil {
		t.Fatal(err)
	}
	c := &chat{App: &App{Config: Config{App: settings, Variables: map[string]string{"KEY": "k"}}},
		access: &environment.Access{}, id: "c"}
	if c.server = (&server{base: running.URL, client: running.Client(), values: keys.Named()}); claims != "" {
		c.access.UserID = "u"
		c.access.Token, _ = keys.Sign([]byte(claims))
	}
	for _, prompt := range prompts {
		if _, err := c.send(t.Context(), prompt); err != nil {
			t.Fatal(err)
		}
	}
	return last, sent
}

func TestRequestsFollowTheProtocol(t *testing.T) {
	tool := sse(`{"type":"tool-input-available","toolCallId":"a","toolName":"find","input":{}}`,
		`{"type":"tool-output-available","toolCallId":"a","output":2}`, delta("Two."), done)
	for _, tc := range []struct {
		settings    eval.App
		reply, path string
		has         []string
		lacks       string
	}{
		{eval.App{Protocol: eval.AISDK}, tool, "/api/chat", []string{
			`"trigger":"submit-message"`, `{"input":{},"output":2,"state":"output-available","toolCallId":"a","type":"tool-find"}`,
			`"parts":[{"text":"Say \"${USER_ID}\"","type":"text"}]`,
		}, "model"},
		{
			eval.App{Protocol: eval.AISDK, Body: map[string]any{"messages": nil, "message": "${UI_MESSAGE}"}}, tool, "/api/chat",
			[]string{`"message":{"id":`}, "Count",
		},
		{openAI, `{"choices":[{"message":{"content":"Two."}}]}`, "/v1/chat/completions",
			[]string{`{"content":"Two.","role":"assistant"}`}, "parts"},
		{
			eval.App{Protocol: eval.Custom, Path: "/t/${CHAT_ID}", Body: map[string]any{"in": []any{"Q: ${PROMPT}"}, "key": "${env:KEY}"}},
			"Two.", "/t/c", []string{`{"in":["Q: Say \"${USER_ID}\""],"key":"k"}`}, "messages",
		},
	} {
		r, sent := exchange(t, tc.settings, "", tc.reply, "Count", `Say "${USER_ID}"`)
		for _, part := range tc.has {
			if !strings.Contains(sent, part) || strings.Contains(sent, tc.lacks) || r.URL.Path != tc.path {
				t.Errorf("%s: want %s, and %s got %s", tc.settings.Protocol, part, r.URL.Path, sent)
			}
		}
		if r.Header.Get("Cookie") != "thread=7" || r.Header.Get("Authorization") != "" {
			t.Errorf("a visitor's second message has the headers %v", r.Header)
		}
	}
}

func TestALongSessionIsSplitOverCookies(t *testing.T) {
	claims := `{"exp":2000000000,"email":"a@b.test","user_metadata":{"bio":"` + strings.Repeat("long ", 400) + `"}}`
	r, _ := exchange(t, eval.App{Protocol: eval.Custom}, claims, "Hi", "Hello")
	joined := ""
	for i, cookie := range r.Cookies() {
		if joined += cookie.Value; cookie.Name != "sb-127-auth-token."+string(rune('0'+i)) || len(cookie.Value) > 3180 {
			t.Errorf("cookie %d is %s, of %d bytes", i, cookie.Name, len(cookie.Value))
		}
	}
	raw, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(joined, "base64-"))
	var session struct {
		Token   string `json:"access_token"`
		Expires int64  `json:"expires_at"`
		User    struct{ ID, Email string }
	}
	if err := json.Unmarshal(raw, &session); err != nil || "Bearer "+session.Token != r.Header.Get("Authorization") ||
		session.Expires != 2000000000 || session.User.ID != "u" || session.User.Email != "a@b.test" {
		t.Errorf("got %+v, %v", session, err)
	}
}
