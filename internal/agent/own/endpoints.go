package own

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strings"

	"pgtrial/internal/base/process"
	"pgtrial/internal/record/table"
)

// Command is a shell command line. It runs in the current folder as the user would run it, except for what the Environment hides.
type Command string

var plainWord = regexp.MustCompile(`^\s*([\w./+-]+)(\s|$)`)

// program is the command's first word, or empty if that is not a plain one.
func (c Command) program() string { return strings.TrimSpace(plainWord.FindString(string(c))) }

// Check reports a command whose program is missing, where that can be told without running it.
func (c Command) Check(ctx context.Context) error {
	if strings.TrimSpace(string(c)) == "" {
		return errors.New("exec: needs a command after it")
	}
	if word := c.program(); word != "" && exec.CommandContext(ctx, "/bin/sh", "-c", `command -v -- "$1"`, "sh", word).Run() != nil {
		return fmt.Errorf("the program %s was not found; install it, or give its path", word)
	}
	return nil
}

// Send implements Endpoint. The request goes to stdin. The reply is stdout, or its last line.
func (c Command) Send(ctx context.Context, on Environment, req Request) (*Reply, error) {
	input, err := table.Marshal(req)
	if err != nil {
		return nil, err
	}
	stdout, stderr := &process.Output{Tail: mostBytes}, &process.Output{Tail: 2000}
	exit, err := on.RunCommand(ctx, &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", string(c)},
		Stdin: bytes.NewReader(append(input, '\n')), Stdout: stdout, Stderr: stderr,
	}, c.program(), req.ServiceKey)
	if err == nil && exit != 0 {
		err = fmt.Errorf("exit code %d", exit)
	}
	var reply *Reply
	if text := []byte(strings.TrimSpace(stdout.String())); err == nil {
		if !json.Valid(text) {
			text = text[bytes.LastIndexByte(text, '\n')+1:]
		}
		reply, err = parse(text)
	}
	if err != nil {
		return nil, fmt.Errorf("the agent's command failed: %w%s", err, stderr.LastWords())
	}
	return reply, nil
}

// URL is a server that takes each request as a POST.
type URL struct {
	Address string
	Token   string // optional; it is sent as a bearer
}

// Send implements Endpoint. It does not retry: the agent may have acted.
func (u URL) Send(ctx context.Context, on Environment, req Request) (*Reply, error) {
	on.NoteUnconfined()
	reply, err := u.post(ctx, req)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("the agent's server failed: %w", err)
	}
	return reply, nil
}

func (u URL) post(ctx context.Context, req Request) (*Reply, error) {
	input, err := table.Marshal(req)
	if err != nil {
		return nil, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, u.Address, bytes.NewReader(input))
	if err != nil {
		return nil, err
	}
	if post.Header.Set("Content-Type", "application/json"); u.Token != "" {
		post.Header.Set("Authorization", "Bearer "+u.Token)
	}
	resp, err := http.DefaultClient.Do(post)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, mostBytes+1))
	switch {
	case err != nil:
		return nil, err
	case resp.StatusCode >= http.StatusMultipleChoices:
		return nil, fmt.Errorf("HTTP %d: %s", resp.StatusCode, table.Cut(strings.TrimSpace(string(body)), 2000))
	case len(body) > mostBytes:
		return nil, fmt.Errorf("its reply is larger than %d MB", mostBytes>>20)
	}
	return parse(body)
}
