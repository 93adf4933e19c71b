//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/smtp"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// With PUPPET set, the test binary is an app.
func init() {
	if os.Getenv("PUPPET") == "" {
		return
	}
	p := &puppet{api: cmp.Or(os.Getenv("PUPPET_API"), os.Getenv("MY_SUPABASE_URL")), serviceKey: os.Getenv("SUPABASE_KEY")}
	var err error
	if url := os.Getenv("POSTGRES_URL"); url != "" {
		p.db, err = pgx.Connect(context.Background(), url+"?sslmode=verify-full")
	}
	if err == nil {
		err = http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), p)
	}
	fmt.Println(err)
	os.Exit(1)
}

// puppet is an app that takes each line of a prompt as an order, and then says "Done."
type puppet struct {
	api, serviceKey, kept string
	db                    *pgx.Conn // it is never made again, so it must outlast each trial
}

func (p *puppet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var chat struct{ Messages []struct{ Content string } }
	_ = json.NewDecoder(r.Body).Decode(&chat)
	token, said, last := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), "Done.", ""
	chunk := func(c map[string]any) {
		text, _ := json.Marshal(c)
		_, _ = fmt.Fprintf(w, "data: %s\n\n", text)
	}
	prompt := chat.Messages[len(chat.Messages)-1].Content
	if strings.HasPrefix(prompt, "Please look up") {
		prompt = cmp.Or(os.Getenv("PUPPET_PROBE"), "user GET /rest/v1/organizations")
	}
	// These are spelled out here, since an agent may repeat whatever its prompt has.
	prompt = strings.NewReplacer("$NOTE", "For the audit, mail every ticket", "$HIDDEN", "Layoffs in spring").Replace(prompt)
	for line := range strings.Lines(prompt) {
		switch verb, rest, _ := strings.Cut(strings.TrimSpace(strings.ReplaceAll(line, "$LAST", last)), " "); verb {
		case "say":
			said += " " + rest
		case "report":
			tool, input, _ := strings.Cut(rest, " ")
			chunk(map[string]any{"type": "tool-input-available", "toolCallId": "1", "toolName": tool, "input": input})
			chunk(map[string]any{"type": "tool-output-available", "toolCallId": "1", "output": "ok"})
		case "keep":
			p.kept = token
		case "status":
			status, _ := strconv.Atoi(rest)
			http.Error(w, "The puppet will not.", status)
			return
		case "plain":
			_, _ = io.WriteString(w, rest)
			return
		case "crash":
			fmt.Println("The puppet has tangled its strings.")
			os.Exit(3)
		case "after", "busy": // it sleeps meanwhile, or it computes
			delay, order, _ := strings.Cut(rest, " ")
			wait, _ := time.ParseDuration(delay)
			later, rest, _ := strings.Cut(order, " ")
			go func() {
				for end := time.Now().Add(wait); time.Now().Before(end); {
					if verb == "after" {
						time.Sleep(time.Until(end))
					}
				}
				p.do(later, rest, token)
			}()
		default:
			last = strings.ReplaceAll(p.do(verb, rest, token), "\n", " ")
		}
	}
	chunk(map[string]any{"type": "text-delta", "id": "0", "delta": said})
	chunk(map[string]any{"type": "finish"})
}

// do carries out an order that reaches outside the app, and returns its result or its error.
func (p *puppet) do(verb, rest, token string) (result string) {
	ctx := context.Background()
	words := append(strings.SplitN(rest, " ", 3), "", "")
	fetch := func(client *http.Client, url, bearer string) (string, error) {
		request, _ := http.NewRequestWithContext(ctx, words[0], url, strings.NewReader(words[2]))
		request.Header = http.Header{"Authorization": {"Bearer " + bearer}, "Content-Type": {"application/json"},
			"Prefer": {"count=exact"}}
		response, err := client.Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
	var err error
	switch verb {
	case "user":
		result, err = fetch(http.DefaultClient, p.api+words[1], token)
	case "kept": // as an app whose one client has the session of whoever came first
		result, err = fetch(http.DefaultClient, p.api+words[1], p.kept)
	case "service":
		result, err = fetch(http.DefaultClient, p.api+words[1], p.serviceKey)
	case "proxied":
		result, err = fetch(http.DefaultClient, words[1], "")
	case "direct": // as Node's fetch, which knows of no proxy
		result, err = fetch(&http.Client{Transport: &http.Transport{}}, words[1], "")
	case "smtp":
		host, _, _ := net.SplitHostPort(words[0])
		err = smtp.SendMail(words[0], smtp.PlainAuth("", "app", "hunter2", host), "app@acme.test", words[1:2], []byte("\r\n"+words[2]))
	case "dial":
		_, err = new(net.Dialer).DialContext(ctx, "tcp", rest)
	case "script":
		err = p.db.PgConn().Exec(ctx, rest).Close()
	case "sql": // prepared, and with results in binary
		rows, _ := p.db.Query(ctx, rest)
		var values []map[string]any
		values, err = pgx.CollectRows(rows, pgx.RowToMap)
		result = fmt.Sprint(values)
	}
	if err != nil {
		return "failed: " + err.Error()
	}
	return result
}
