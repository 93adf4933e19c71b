package proxy

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/openai"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/record"
)

// mostTokens is the most that a model writes in one reply. A program sets its own limit within that.
const mostTokens = 128_000

// observedReply is what is known of a reply from watching it pass through.
type observedReply struct {
	stream  *retry.Stream
	reply   model.Reply
	counted bool  // the server gave its usage
	done    bool  // the reply is whole
	failure error // why it is not

	blocks []*block     // of the Messages API
	chat   openai.Draft // of Chat Completions
}

// block is a content block that is still arriving.
type block struct {
	kind, name           string
	text, thinking, args []byte
}

// relay copies a reply to the program. It calls settle once, before it sends the reply's end, so that a turn is
// recorded and charged before any tool call that follows from it. It calls heard whenever bytes arrive.
func relay(w http.ResponseWriter, resp *http.Response, heard func(), settle func(*observedReply)) (broken bool) {
	t := observedReply{stream: retry.NewStream(resp.Body, mostTokens)}
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		body, err := t.stream.Whole()
		if t.failure = err; err == nil {
			t.take(body)
		}
		t.done = t.failure == nil
		settle(&t)
		_, _ = w.Write(body)
		return err != nil
	}
	settled := false
	for {
		line, data, err := t.stream.Line()
		if len(line) > 0 {
			heard()
		}
		if len(data) > 0 && !settled {
			if t.take(data); t.done || t.failure != nil {
				settle(&t)
				settled = true
			}
		}
		if _, _ = w.Write(line); !t.stream.Waiting() {
			_ = http.NewResponseController(w).Flush()
		}
		if errors.Is(err, io.EOF) {
			err = retry.ErrCut
		}
		switch {
		case errors.Is(t.failure, retry.ErrEndless):
			return true
		case err != nil && !settled:
			t.failure = err
			settle(&t)
			return true
		case err != nil:
			return false
		}
	}
}

// usage has the keys of all three APIs.
type usage struct {
	openai.Usage
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

// piece is a content block of the Messages API, or what an event adds to one.
type piece struct {
	Type, Name, Text, Thinking string
	Input                      json.RawMessage
	Args                       string `json:"partial_json"`
}

// summary holds the fields that describe a whole reply. Some events carry them too.
type summary struct {
	Model      string
	Usage      *usage
	StopReason string                                 `json:"stop_reason"`
	Details    struct{ Category, Explanation string } `json:"stop_details"`
	Incomplete struct{ Reason string }                `json:"incomplete_details"`
}

// event has the fields that we read from any event, or unstreamed reply, of all three APIs.
type event struct {
	summary
	Type, Status      string
	Message, Response summary
	Content           []piece
	Block             *piece `json:"content_block"`
	Index             int
	Delta             struct {
		piece
		summary
	}
	Item    openai.Item
	Output  []openai.Item
	Choices json.RawMessage
}

func (t *observedReply) take(data []byte) {
	var e event
	// A key may have another type in another API's event. The rest is read all the same.
	_ = json.Unmarshal(data, &e)
	for _, s := range []summary{e.summary, e.Message, e.Response, e.Delta.summary} {
		t.note(s)
	}
	if t.failure = retry.InStream(data); t.failure != nil {
		return
	}
	kept := 0
	switch e.Type {
	case "content_block_start":
		e.Content, kept = []piece{*cmp.Or(e.Block, &piece{})}, retry.PartBytes+len(data)
		e.Content[0].Input = nil // an empty object, in place of the arguments that are to come
	case "content_block_delta":
		if d := e.Delta.piece; e.Index >= 0 && e.Index < len(t.blocks) {
			b := t.blocks[e.Index]
			b.text, b.thinking, b.args = append(b.text, d.Text...), append(b.thinking, d.Thinking...), append(b.args, d.Args...)
			kept = len(d.Text) + len(d.Thinking) + len(d.Args)
		}
	case "response.output_item.done":
		e.Output, kept = []openai.Item{e.Item}, retry.PartBytes+len(data)
	case "response.completed":
		t.reply.StopReason, t.done = "completed", true
	case "response.incomplete", "message_stop":
		t.done = true
	default:
		if strings.HasSuffix(e.Type, ".delta") {
			kept = max(0, len(data)-retry.PartBytes) // the program keeps these, and must not be sent text without end
		}
	}
	for _, p := range e.Content {
		t.blocks = append(t.blocks, &block{p.Type, p.Name, []byte(p.Text), []byte(p.Thinking), p.Input})
	}
	for _, item := range e.Output {
		item.AddTo(&t.reply)
	}
	if t.failure = t.stream.Keep(kept); t.failure == nil && e.Choices != nil {
		var chunk openai.Chunk
		_ = json.Unmarshal(data, &chunk)
		t.failure = t.chat.Take(t.stream, chunk)
	}
	t.reply.StopReason, t.done = cmp.Or(t.reply.StopReason, e.Status), t.done || string(data) == "[DONE]"
}

func (t *observedReply) note(s summary) {
	r := &t.reply
	r.ServedBy, r.StopReason = cmp.Or(s.Model, r.ServedBy), cmp.Or(s.StopReason, s.Incomplete.Reason, r.StopReason)
	if s.StopReason == "refusal" {
		r.Blocked, r.Note = cmp.Or(s.Details.Category, model.NoCategory), s.Details.Explanation
	}
	if r.Blocked = cmp.Or(r.Blocked, openai.Filtered(s.Incomplete.Reason)); s.Usage == nil {
		return
	}
	// Anthropic gives some counts first and some last, and none goes down.
	was, now := r.Usage, s.Usage.Classes()
	t.counted, r.Usage = true, record.Usage{
		Input: max(was.Input, now.Input), Output: max(was.Output, now.Output),
		CacheRead:  max(was.CacheRead, now.CacheRead, s.Usage.CacheRead),
		CacheWrite: max(was.CacheWrite, now.CacheWrite, s.Usage.CacheWrite),
	}
}

// result returns the reply as far as it came. name is the model that was asked for.
func (t *observedReply) result(name string) *model.Reply {
	reply := t.reply
	if len(t.blocks) > 0 {
		var blocks []model.Block
		for _, b := range t.blocks {
			if blocks = append(blocks, model.Block{Type: b.kind, Text: string(b.text), Thinking: string(b.thinking)}); b.name != "" {
				reply.Calls = append(reply.Calls, model.Call{Name: b.name, Args: b.args})
			}
		}
		reply.AddBlocks(name, blocks)
	}
	chat := t.chat.Partial()
	reply.Text, reply.Thinking, reply.Calls = reply.Text+chat.Text, reply.Thinking+chat.Thinking, append(reply.Calls, chat.Calls...)
	reply.Model, reply.StopReason, reply.Blocked = name, cmp.Or(reply.StopReason, chat.StopReason), cmp.Or(reply.Blocked, chat.Blocked)
	return &reply
}
