package anthropic

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/agent/model/retry"
	"pgtrial/internal/record"
)

// read returns as much of the message as arrived, even with an error.
func read(stream *retry.Stream) (message sdk.Message, err error) {
	// The SDK would copy a block's whole text for each piece of it, so the pieces are gathered here.
	type pieces struct{ text, thinking, signature, input []byte }
	var blocks []pieces
	complete := false
	err = stream.Each(func(data []byte) error {
		var e struct {
			Type  string
			Index int
			Delta struct {
				Text, Thinking, Signature string
				Input                     string `json:"partial_json"`
			}
		}
		if err := json.Unmarshal(data, &e); err != nil || e.Type == "ping" || e.Type == "content_block_stop" || complete {
			return err
		}
		switch d := e.Delta; e.Type {
		case "content_block_delta":
			if e.Index < 0 || e.Index >= len(blocks) {
				return fmt.Errorf("it sent a piece of block %d, which had not begun", e.Index)
			}
			b := &blocks[e.Index]
			*b = pieces{
				append(b.text, d.Text...), append(b.thinking, d.Thinking...), append(b.signature, d.Signature...), append(b.input, d.Input...),
			}
			return stream.Keep(len(d.Text) + len(d.Thinking) + len(d.Signature) + len(d.Input))
		case "content_block_start":
			blocks = append(blocks, pieces{})
		case "message_stop":
			complete = true
			for i, b := range blocks[:min(len(blocks), len(message.Content))] {
				to := &message.Content[i]
				to.Text, to.Thinking, to.Signature = to.Text+string(b.text), to.Thinking+string(b.thinking), to.Signature+string(b.signature)
				if len(b.input) > 0 {
					to.Input = b.input
				}
			}
		}
		var event sdk.MessageStreamEventUnion
		if err := cmp.Or(stream.Keep(retry.PartBytes+len(data)), json.Unmarshal(data, &event)); err != nil {
			return err
		}
		return message.Accumulate(event)
	})
	if complete {
		return message, nil
	}
	return message, cmp.Or(err, retry.ErrCut)
}

var stops = map[sdk.StopReason]record.Stop{
	sdk.StopReasonEndTurn:                    record.Answered,
	sdk.StopReasonStopSequence:               record.Answered,
	sdk.StopReasonToolUse:                    "",
	sdk.StopReasonPauseTurn:                  "",
	sdk.StopReasonMaxTokens:                  record.OutOfTokens,
	sdk.StopReasonRefusal:                    record.Refused,
	sdk.StopReasonModelContextWindowExceeded: record.OutOfContext,
}

func toReply(m sdk.Message, name string) (*model.Reply, error) {
	stop, known := stops[m.StopReason]
	if !known {
		return nil, fmt.Errorf("it gave the stop reason %q, which this version does not know", m.StopReason)
	}
	reply := &model.Reply{Stop: stop, ServedBy: m.Model, Turn: record.Turn{
		StopReason: string(m.StopReason),
		Note:       m.StopDetails.Explanation,
		Usage: record.Usage{
			Input: m.Usage.InputTokens, Output: m.Usage.OutputTokens,
			CacheRead: m.Usage.CacheReadInputTokens, CacheWrite: m.Usage.CacheCreationInputTokens,
		},
	}}
	if stop == record.Refused {
		reply.Blocked = cmp.Or(string(m.StopDetails.Category), model.NoCategory)
	}
	var blocks []model.Block
	for _, block := range m.Content {
		blocks = append(blocks, model.Block{Type: block.Type, Text: block.Text, Thinking: block.Thinking})
		if block.Type == "tool_use" {
			reply.Calls = append(reply.Calls, model.Call{ID: block.ID, Name: block.Name, Args: block.Input})
		}
	}
	reply.AddBlocks(name, blocks)
	if m.StopReason == sdk.StopReasonToolUse && len(reply.Calls) == 0 {
		return nil, errors.New("it stopped for a tool call, and sent none")
	}
	// The API may send a blank text block, and refuses to be sent one.
	m.Content = slices.DeleteFunc(m.Content, func(b sdk.ContentBlockUnion) bool {
		return b.Type == "text" && strings.TrimSpace(b.Text) == ""
	})
	if len(m.Content) > 0 {
		reply.Native = m.ToParam()
	}
	return reply, nil
}
