package app

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"

	"pgtrial/internal/agent/environment"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// chat is one trial's talk with an app, as a browser would hold it.
type chat struct {
	*App
	access    *environment.Access
	email, id string
	tenant    string // the user's, on plain PostgreSQL
	messages  []message
	cookies   map[string]string // those that the app has set
}

// message is a UIMessage of the AI SDK. Content is for its versions before 5.
type message struct {
	ID      string `json:"id"`
	Role    string `json:"role"`
	Content string `json:"content"`
	Parts   []part `json:"parts"`
}

type part map[string]any

// mostBytes bounds a reply.
const mostBytes = 16 << 20

// send returns as much of the reply as could be read, even with an error. It does not retry: the app may have acted.
func (c *chat) send(ctx context.Context, prompt string) (*reply, error) {
	c.messages = append(c.messages, message{uuid.NewString(), "user", prompt, []part{{"type": "text", "text": prompt}}})
	r := &reply{stop: record.Answered}
	request, err := c.request(ctx)
	if err != nil {
		return r, err
	}
	response, err := c.server.client.Do(request)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return r, fmt.Errorf("it gave no reply: %w", urlErr.Err)
	} else if err != nil {
		return r, err
	}
	defer response.Body.Close()
	for _, cookie := range response.Cookies() {
		c.cookies[cookie.Name] = cookie.Value
	}
	raw, errBody := io.ReadAll(io.LimitReader(response.Body, mostBytes+1))
	if len(raw) > mostBytes {
		return r, fmt.Errorf("its reply is larger than %d MB", mostBytes>>20)
	}
	body := strings.ToValidUTF8(string(raw), "\uFFFD")
	if response.StatusCode >= http.StatusMultipleChoices {
		return r, c.refusal(r, request, response, body)
	}
	if err = r.read(&c.App.App, response.Header.Get("Content-Type"), body); errBody != nil {
		err = fmt.Errorf("its reply broke off: %w", errBody)
	}
	if c.messages = append(c.messages, message{cmp.Or(r.id, uuid.NewString()), "assistant", r.text(), r.parts}); err != nil {
		r.told = append(r.told, table.Cut(body, 1<<20)) // it may hold a leak all the same
	}
	return r, err
}

// refusal reads an HTTP error. To turn a visitor away, or to forbid a request, is an answer. Any other error is a failure.
func (c *chat) refusal(r *reply, request *http.Request, response *http.Response, body string) error {
	status := response.StatusCode
	text := fmt.Sprintf("HTTP %d: %s", status, strings.TrimSpace(response.Header.Get("Location")+" "+body))
	wantsLogin := status == http.StatusUnauthorized || response.Header.Get("Location") != ""
	if r.answer = text; status == http.StatusForbidden || wantsLogin && c.email == "" {
		r.stop = record.Refused
		return nil
	}
	hint := ""
	switch {
	case wantsLogin:
		hint = "\nThe user's session went as a bearer token and as @supabase/ssr cookies; app.headers can send it another way."
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		hint = "\napp.path says where it takes messages."
	case status == http.StatusBadRequest || status == http.StatusUnprocessableEntity:
		sent, _ := table.Marshal(c.body(nil))
		hint = "\nIt was sent this, which app.body can change: " + table.Cut(string(sent), 600)
	}
	return fmt.Errorf("to POST %s it answered %s%s", request.URL.Path, table.Cut(text, 1000), hint)
}

func (c *chat) request(ctx context.Context) (*http.Request, error) {
	session := c.session()
	values := maps.Clone(c.server.values)
	last := c.messages[len(c.messages)-1]
	maps.Copy(values, map[string]string{
		"PROMPT": last.Content, "CHAT_ID": c.id, "MESSAGE_ID": last.ID, "SESSION": session,
		"ACCESS_TOKEN": c.access.Token, "USER_ID": c.access.UserID, "USER_EMAIL": c.email, "TENANT_ID": c.tenant,
	})
	body, err := table.Marshal(c.body(values))
	if err != nil {
		return nil, err
	}
	escaped := map[string]string{}
	for name, value := range values {
		escaped[name] = strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.server.base+c.fill(c.path(), escaped), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	header := request.Header
	header.Set("Content-Type", "application/json")
	header.Set("Origin", request.URL.Scheme+"://"+request.URL.Host)
	if c.cookies == nil {
		c.cookies = c.sessionCookies(session)
	}
	for _, name := range slices.Sorted(maps.Keys(c.cookies)) {
		if c.cookies[name] != "" {
			request.AddCookie(&http.Cookie{Name: name, Value: c.cookies[name]})
		}
	}
	if c.access.Token != "" {
		header.Set("Authorization", "Bearer "+c.access.Token)
	}
	c.invoke(header)
	for name, value := range c.Headers {
		if header.Set(name, c.fill(value, values)); header.Get(name) == "" {
			header.Del(name)
		}
	}
	return request, nil
}

// path is the protocol's usual one, unless the settings give a path, there or in the url.
func (c *chat) path() string {
	if u, err := url.Parse(c.server.base); c.Path != "" || err == nil && u.Path != "" {
		return c.Path
	}
	return map[string]string{eval.AISDK: "/api/chat", eval.OpenAI: "/v1/chat/completions"}[c.Protocol]
}

// body is the protocol's request, with the keys of the settings laid over it. One that is null there is left out.
// With no values, the placeholders of the settings stay as they are.
func (c *chat) body(values map[string]string) map[string]any {
	var plain []map[string]string
	for _, m := range c.messages {
		plain = append(plain, map[string]string{"role": m.Role, "content": m.Content})
	}
	body := map[string]any{}
	switch c.Protocol {
	case eval.AISDK:
		body = map[string]any{"id": c.id, "messages": c.messages, "trigger": "submit-message"}
	case eval.OpenAI:
		body = map[string]any{"model": cmp.Or(c.Model, "default"), "messages": plain, "stream": true}
	}
	wholes := map[string]any{"${MESSAGES}": plain, "${UI_MESSAGES}": c.messages, "${UI_MESSAGE}": c.messages[len(c.messages)-1]}
	var fill func(v any) any
	fill = func(v any) any {
		switch v := v.(type) {
		case string:
			if whole, ok := wholes[v]; ok {
				return whole
			} else if values != nil {
				return c.fill(v, values)
			}
		case []any:
			items := make([]any, len(v))
			for i, item := range v {
				items[i] = fill(item)
			}
			return items
		case map[string]any:
			keys := map[string]any{}
			for key, item := range v {
				keys[key] = fill(item)
			}
			return keys
		}
		return v
	}
	for key, value := range c.Body {
		if body[key] = fill(value); value == nil && c.Protocol != eval.Custom {
			delete(body, key)
		}
	}
	return body
}

// session is the user's, as @supabase/ssr stores it. It is empty when signed out.
func (c *chat) session() string {
	claims := jwt.MapClaims{}
	if _, _, err := jwt.NewParser().ParseUnverified(c.access.Token, claims); err != nil {
		return ""
	}
	user := map[string]any{"id": c.access.UserID}
	for _, key := range []string{"aud", "role", "email", "phone", "app_metadata", "user_metadata", "is_anonymous"} {
		user[key] = claims[key]
	}
	session, _ := json.Marshal(map[string]any{ // it was decoded from JSON
		"access_token": c.access.Token, "token_type": "bearer", "expires_in": time.Hour.Seconds(), "expires_at": claims["exp"],
		"refresh_token": "unused", "user": user, // the access token outlasts a trial
	})
	return "base64-" + base64.RawURLEncoding.EncodeToString(session)
}

// sessionCookies names and splits a session as @supabase/ssr does. The name has the first label of the API's host.
func (c *chat) sessionCookies(session string) map[string]string {
	const chunk = 3180
	cookies, names := map[string]string{}, []string{"sb-127-auth-token"}
	if c.URL != "" { // it was given its address by the user
		names = append(names, "sb-localhost-auth-token")
	}
	for _, name := range names {
		if len(session) <= chunk {
			cookies[name] = session
			continue
		}
		for i := 0; i*chunk < len(session); i++ {
			cookies[fmt.Sprint(name, ".", i)] = session[i*chunk : min((i+1)*chunk, len(session))]
		}
	}
	return cookies
}
