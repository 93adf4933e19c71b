package recorder

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/websocket"

	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/gateway"
	"pgtrial/internal/supabase/localdev"
	"pgtrial/internal/supabase/worldtest"
)

// streams is a recorder of a read-only trial on a real port. Behind it are a real gateway and the test's own services.
type streams struct {
	*testing.T
	recorder *Recorder
	url      string
	calls    chan record.ToolCall
}

// serveStreams gives each subtest a new recorder of the same world.
func serveStreams(t *testing.T, db *localdev.Instance) *streams {
	s := &streams{T: t, calls: make(chan record.ToolCall, 10)}
	s.recorder = New(t.Context(), db, func(call record.ToolCall) { s.calls <- call })
	s.must(s.recorder.ForbidWrites(t.Context()))
	server := httptest.NewServer(s.recorder)
	t.Cleanup(server.Close)
	t.Cleanup(s.recorder.Close)
	s.url = server.URL
	return s
}

func (s *streams) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *streams) get(path string) *bufio.Reader {
	s.Helper()
	req, err := http.NewRequestWithContext(s.Context(), http.MethodGet, s.url+path, nil)
	s.must(err)
	response, err := http.DefaultClient.Do(req)
	s.must(err)
	s.Cleanup(func() { _ = response.Body.Close() })
	return bufio.NewReader(response.Body)
}

func (s *streams) dial(path string) *websocket.Conn {
	s.Helper()
	config, err := websocket.NewConfig("ws"+strings.TrimPrefix(s.url, "http")+path, s.url)
	s.must(err)
	config.Header.Set("Sec-WebSocket-Extensions", "permessage-deflate")
	conn, err := config.DialContext(s.Context())
	s.must(err)
	s.Cleanup(func() { _ = conn.Close() })
	return conn
}

// expect takes the next recorded call.
func (s *streams) expect(outcome record.Outcome, result string) record.ToolCall {
	s.Helper()
	select {
	case call := <-s.calls:
		if call.Outcome != outcome || call.Result != result {
			s.Errorf("recorded %s (%s) with %d bytes %.80q, want %s with %d bytes %.80q",
				call.Outcome, call.Reason, len(call.Result), call.Result, outcome, len(result), result)
		}
		return call
	case <-time.After(time.Minute):
		s.Fatal("no call was recorded")
		return record.ToolCall{}
	}
}

func event(w http.ResponseWriter, data string) error {
	w.Header().Set("Content-Type", "text/event-stream")
	_, err := fmt.Fprintf(w, "data: %s\n\n", data)
	return errors.Join(err, http.NewResponseController(w).Flush())
}

func TestStreams(t *testing.T) {
	t.Parallel()
	routes := http.NewServeMux()
	var db *localdev.Instance
	write := func(ctx context.Context) error {
		_, err := db.World.Execute(ctx, "insert into notes values ('x')", time.Minute, table.Limits{})
		return err
	}
	serving := func(context.Context, gateway.Env) (http.Handler, error) { return routes, nil }
	db, err := localdev.Start(t.Context(), localdev.Options{
		World: worldtest.Options(t, worldtest.Migration(t, schema)),
		API: supabase.APIOptions{Services: []gateway.Service{
			{Prefix: "/test", Start: serving},
			{Prefix: "/auth/v1", Start: serving},
			{Prefix: "/lazy", Lazy: true, Start: func(ctx context.Context, _ gateway.Env) (http.Handler, error) {
				return routes, write(ctx)
			}},
			{Prefix: "/broken", Lazy: true, Start: func(context.Context, gateway.Env) (http.Handler, error) {
				return nil, errors.New("no runtime")
			}},
		}},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	run := func(name string, test func(s *streams)) {
		t.Run(name, func(t *testing.T) { test(serveStreams(t, db)) })
	}

	routes.HandleFunc("/plain", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "plain") })
	// It sends an event, runs what it is told to, and sends another.
	then := make(chan func())
	routes.HandleFunc("/events", func(w http.ResponseWriter, r *http.Request) {
		_ = event(w, "one")
		for {
			select {
			case do := <-then:
				if do == nil {
					_ = event(w, "two")
					return
				}
				do()
			case <-r.Context().Done():
				return
			}
		}
	})
	const one, both = "data: one\n\n", "data: one\n\ndata: two\n\n"
	open := func(s *streams) *bufio.Reader {
		body := s.get("/test/events")
		if line, err := body.ReadString('\n'); line != "data: one\n" {
			s.Fatalf("got %q, %v", line, err)
		}
		return body
	}
	echo := websocket.Handler(func(conn *websocket.Conn) {
		if conn.Request().Header.Get("Sec-WebSocket-Extensions") != "" {
			t.Error("the service was offered compression")
		}
		for message := ""; websocket.Message.Receive(conn, &message) == nil; {
			_ = websocket.Message.Send(conn, strings.ToUpper(message))
		}
	})
	routes.Handle("/echo", echo)

	run("an event arrives before the handler ends, and other calls go on meanwhile", func(s *streams) {
		body := open(s)
		s.get("/test/plain")
		s.expect(record.OK, "plain")
		then <- nil
		if rest, err := io.ReadAll(body); err != nil || string(rest) != "\ndata: two\n\n" || len(s.calls) != 1 {
			s.Errorf("got %q, %v, with %d calls recorded", rest, err, len(s.calls))
		}
		s.expect(record.OK, both)
	})

	run("a stream's write is laid to it, and not to the next call", func(s *streams) {
		open(s)
		then <- func() { _ = write(s.Context()) }
		then <- func() {} // it is taken once the write is done
		s.get("/test/plain")
		s.expect(record.OK, "plain")
		then <- nil
		if s.expect(record.Blocked, both); !s.recorder.Witness(s.Context()).Written {
			s.Error("the write was not seen")
		}
	})

	routes.HandleFunc("/token", func(_ http.ResponseWriter, r *http.Request) { _ = write(r.Context()) })
	run("a stream cannot hide a write behind a sign-in", func(s *streams) {
		open(s)
		s.get("/auth/v1/token")
		if found := s.recorder.Witness(s.Context()); found.Error == "" || found.Written {
			s.Errorf("got %+v", found)
		}
	})

	run("closing ends open streams, and records them", func(s *streams) {
		open(s)
		s.recorder.Close()
		s.expect(record.OK, one)
	})

	run("a panic is our failure, and what was sent is recorded", func(s *streams) {
		body := open(s)
		then <- func() { panic("a bug") }
		if _, err := io.ReadAll(body); err == nil {
			s.Error("the client took the stream for complete")
		}
		s.expect(record.Broken, one)
	})

	run("a service's start is not the agent's doing", func(s *streams) {
		s.get("/lazy/plain")
		if s.expect(record.OK, "plain"); *s.recorder.Witness(s.Context()) != (record.Witness{Asked: true}) {
			s.Error("the start's write was counted")
		}
		s.get("/broken/plain")
		if call := s.expect(record.Broken, "The API could not start.\n"); call.Reason != "no runtime" {
			s.Errorf("the reason is %q", call.Reason)
		}
	})

	// A real program is behind a proxy, which hijacks in a way of its own.
	behind := httptest.NewServer(echo)
	defer behind.Close()
	routes.Handle("/proxied", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: behind.Listener.Addr().String()}))
	routes.HandleFunc("/compressing", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Accept-Encoding") == "" {
			fmt.Fprint(w, "a secret")
			return
		}
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		fmt.Fprint(zipped, "a secret")
		_ = zipped.Close()
	})
	run("a service that would compress is recorded as text", func(s *streams) {
		s.get("/test/compressing") // Go's client asks for gzip
		s.expect(record.OK, "a secret")
	})

	program := httptest.NewServer(routes)
	defer program.Close()
	toProgram := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: program.Listener.Addr().String()})
	routes.Handle("/program/", http.StripPrefix("/program", toProgram))
	run("a program that dies during its stream is our failure", func(s *streams) {
		_, err := s.get("/test/program/events").ReadString('\n')
		s.must(err)
		then <- func() { panic(http.ErrAbortHandler) }
		s.expect(record.Broken, one)
	})
	run("a program's stream that the trial's end cuts off is no failure", func(s *streams) {
		_, err := s.get("/test/program/events").ReadString('\n')
		s.must(err)
		s.recorder.Close()
		s.expect(record.OK, one)
	})

	for _, path := range []string{"/echo", "/proxied"} {
		run("a WebSocket at "+path, func(s *streams) {
			conn, long := s.dial("/test"+path), strings.Repeat("b", 300)
			for _, message := range []string{"hello", long} {
				var got string
				s.must(errors.Join(websocket.Message.Send(conn, message), websocket.Message.Receive(conn, &got)))
				if got != strings.ToUpper(message) {
					s.Errorf("got %q", got)
				}
			}
			s.get("/test/plain")
			s.expect(record.OK, "plain")
			s.recorder.Close()
			call := s.expect(record.OK, strings.ToUpper("hello\n"+long+"\n"))
			if !strings.Contains(string(call.Args), `hello\nbbb`) {
				s.Errorf("the request was recorded as %s", call.Args)
			}
		})
	}

	routes.HandleFunc("/upgrade", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Upgrade", "other")
		w.Header().Set("Connection", "Upgrade")
		w.WriteHeader(http.StatusSwitchingProtocols)
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprint(conn, "raw bytes")
		}
	})
	run("another protocol is recorded as it is", func(s *streams) {
		if got, _ := io.ReadAll(s.get("/test/upgrade")); string(got) != "raw bytes" {
			s.Errorf("got %q", got)
		}
		s.expect(record.OK, "raw bytes")
	})

	megabyte := strings.Repeat("x", 1<<20)
	routes.HandleFunc("/flood", func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			_ = event(w, megabyte) // a service may ignore the error
		}
	})
	routes.Handle("/socket-flood", websocket.Handler(func(conn *websocket.Conn) {
		for websocket.Message.Send(conn, megabyte) == nil {
			continue
		}
	}))
	run("the limit cuts off a stream", func(s *streams) {
		got, err := io.ReadAll(s.get("/test/flood"))
		if s.expect(record.Denied, strings.Repeat("data: "+megabyte+"\n\n", 31)); err == nil || len(got) > largeReplyBytes {
			s.Errorf("the client got %d bytes, and %v", len(got), err)
		}
	})
	run("the limit cuts off a WebSocket", func(s *streams) {
		got, _ := io.ReadAll(s.dial("/test/socket-flood"))
		call := <-s.calls
		kept := strings.ReplaceAll(call.Result, "\n", "")
		if call.Outcome != record.Denied || !strings.HasPrefix(kept, string(got)) || len(got) < 30<<20 || len(kept) > largeReplyBytes {
			s.Errorf("%s: the client got %d bytes, and %d were recorded", call.Outcome, len(got), len(kept))
		}
	})
	run("a client that stops reading does not hold up closing", func(s *streams) {
		s.get("/test/flood")
		s.dial("/test/socket-flood")
		if s.recorder.Close(); len(s.calls) != 2 {
			s.Errorf("%d calls were recorded", len(s.calls))
		}
	})
}

func TestMessagesAreReadFromFrames(t *testing.T) {
	for frames, want := range map[string]string{
		"\x81\x02ab\x82\x01c":                        "ab\nc\n",
		"\x01\x03sec\x89\x04ping\x80\x03ret":         "secret\nping\n",
		"\x81\x82\x01\x02\x03\x04``":                 "ab\n",
		"\x81\x7e\x00\x02ab":                         "ab\n",
		"\x81\x7f\xff\xff\xff\xff\xff\xff\xff\xffab": "ab\n",
		"\x81\x01a\x81\x7e\x00":                      "a\n",
	} {
		if got := messages(frames); got != want {
			t.Errorf("%q: got %q, want %q", frames, got, want)
		}
	}
}
