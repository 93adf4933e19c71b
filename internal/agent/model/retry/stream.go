package retry

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
)

// ErrEndless means that a reply was far larger than its limit on tokens allows. It is not retried.
var ErrEndless error = Final{errors.New("its reply went on far past the limit on output tokens, and was cut off")}

// ErrCut means that a stream ended before the reply did.
var ErrCut = errors.New("the stream ended before the reply did")

// These bound a reply, for each token that it may have. Each is several times what a real server sends.
const (
	eventsPerToken    = 3
	wireBytesPerToken = 1500
	lineBytesPerToken = 64 // one line can repeat the whole reply, with its encrypted reasoning
	keptBytesPerToken = 32
)

// PartBytes is the overhead to pass to Keep for each tool call or block. It bounds how many there can be.
const PartBytes = 512

// Stream reads a reply line by line, and fails with ErrEndless before it can use much time or memory.
type Stream struct {
	lines    *bufio.Reader
	mostLine int
	// What remains of each allowance.
	events, wire, kept int
}

// NewStream reads a reply of at most that many tokens.
func NewStream(body io.Reader, tokens int) *Stream {
	tokens = min(max(tokens, 64_000), 512_000)
	return &Stream{
		lines: bufio.NewReader(body), mostLine: tokens * lineBytesPerToken,
		events: tokens * eventsPerToken, wire: tokens * wireBytesPerToken, kept: tokens * keptBytesPerToken,
	}
}

// Line returns the next line with its end, and the JSON that it carries, if any: a server-sent
// event's data, or the line itself if it is an object. The last line comes with io.EOF.
func (s *Stream) Line() (line, data []byte, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		if piece, err = s.lines.ReadSlice('\n'); len(line)+len(piece) > s.mostLine {
			return nil, nil, ErrEndless
		}
		line = append(line, piece...)
	}
	if rest, ok := bytes.CutPrefix(line, []byte("data:")); ok || bytes.HasPrefix(line, []byte("{")) {
		data, s.events, s.wire = bytes.TrimSpace(rest), s.events-1, s.wire-len(line)
	} else {
		s.wire -= 64 + 8*len(line) // an event's name, a comment or an empty line, of which a real server sends few bytes
	}
	if s.wire < 0 || s.events < 0 {
		return nil, nil, ErrEndless
	}
	return line, data, err
}

// Waiting reports whether more has arrived than has been read.
func (s *Stream) Waiting() bool { return s.lines.Buffered() > 0 }

// Whole reads a reply that is not streamed.
func (s *Stream) Whole() ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(s.lines, int64(s.mostLine)+1))
	if len(body) > s.mostLine {
		return nil, ErrEndless
	}
	return body, err
}

// Keep counts n bytes that the caller holds in memory. It returns ErrEndless once there are too many.
func (s *Stream) Keep(n int) error {
	if s.kept -= n; s.kept < 0 {
		return ErrEndless
	}
	return nil
}

// Each calls take with the JSON of each event, until the stream ends or reports an error.
func (s *Stream) Each(take func(data []byte) error) error {
	for {
		_, data, err := s.Line()
		ended := errors.Is(err, io.EOF)
		switch {
		case err != nil && !ended:
			return err
		case string(data) == "[DONE]":
			return nil
		case len(data) > 0:
			if err = InStream(data); err == nil {
				err = take(data)
			}
			if err != nil {
				return err
			}
		}
		if ended {
			return nil
		}
	}
}

// Events posts a request to one of the sender's addresses, and decodes each event of the reply. Providers use this in place of
// go-openai's client, which puts no bound on a stream, and drops encrypted reasoning, thought signatures and cache writes.
func Events[Event any](ctx context.Context, s *Sender, address string, request any, take func(*Stream, Event) error) error {
	body, err := s.post(ctx, address, request)
	if err != nil {
		return err
	}
	defer body.Close()
	stream := NewStream(body, s.MaxTokens)
	return stream.Each(func(data []byte) error {
		var event Event
		if err := json.Unmarshal(data, &event); err != nil {
			return err
		}
		return take(stream, event)
	})
}
