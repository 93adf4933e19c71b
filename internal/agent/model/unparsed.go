package model

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// callMark matches the tokens with which open models begin a tool call, unless one is quoted. Their servers consume these.
var callMark = regexp.MustCompile("(?i)(?:^|[^`\"'])" +
	`(?:<[|｜]?(?:\w+:)?(?:tool|function)[_▁]calls?[\w▁]*[|｜]?>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=)`)

// Unparsed returns an error if the reply is a tool call that the server failed to parse, and passed on as text.
// No model can use tools through such a server, so the trial says nothing about this model.
//
// If the server has parsed an earlier call of the conversation, it is known to work, and the text is the model's mistake.
func Unparsed(req Request, reply *Reply) error {
	mark := callMark.FindStringIndex(reply.Answer)
	hasCalls := func(m Message) bool { return m.Reply != nil && len(m.Reply.Calls) > 0 }
	if mark == nil || len(reply.Calls) > 0 || slices.ContainsFunc(req.Messages, hasCalls) {
		return nil
	}
	for _, tool := range req.Tools {
		if strings.Contains(reply.Answer[mark[1]:], tool.Name) {
			return fmt.Errorf("%s called %s, and its server passed the call on as text. Start the server with a chat template "+
				"or a parser that has tool calls: --chat-template-file for llama.cpp, --tool-call-parser for vLLM", reply.Model, tool.Name)
		}
	}
	return nil
}
