package retry

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"pgtrial/internal/agent/model"
	"pgtrial/internal/record"
)

const mostErrorBytes = 64 << 10

// APIError is an error from a model's API: an HTTP status, or an error event in a stream that began with 200.
type APIError struct {
	Status              int // for an event, the status that the same error has outside a stream
	Header              http.Header
	Body                []byte
	Type, Code, Message string

	inStream bool
}

func (r *APIError) Error() string {
	kind := fmt.Sprintf("HTTP %d %s", r.Status, cmp.Or(r.Type, r.Code))
	if r.inStream {
		kind = cmp.Or(r.Code, r.Type, "an error in the stream")
	}
	return strings.TrimSpace(kind) + ": " + cmp.Or(r.Message, string(r.Body))
}

// newAPIError reads any provider's error body. Gemini puts its error in a list, and Ollama's error is a string.
func newAPIError(status int, header http.Header, body []byte) *APIError {
	r := &APIError{Status: status, Header: header, Body: body}
	var outer struct{ Error json.RawMessage }
	_ = json.Unmarshal(bytes.Trim(body, "[] \r\n"), &outer)
	if outer.Error == nil {
		outer.Error = body
	}
	var inner struct {
		Type, Message string
		Code          json.RawMessage // a word or a number
		Details       struct {
			Code string `json:"error_code"`
		}
	}
	_, _ = json.Unmarshal(outer.Error, &inner), json.Unmarshal(outer.Error, &inner.Message)
	r.Type, r.Message, r.Code = inner.Type, inner.Message, inner.Details.Code
	if code := string(inner.Code); r.Code == "" && code != "null" {
		r.Code = strings.Trim(code, `"`)
	}
	return r
}

// statuses gives the HTTP status of each error code or type that comes in a stream. Any other counts as a 500.
var statuses = map[string]int{
	"rate_limit_exceeded": http.StatusTooManyRequests, "rate_limit_error": http.StatusTooManyRequests,
	"slow_down":            http.StatusTooManyRequests,
	"server_is_overloaded": http.StatusServiceUnavailable, "overloaded_error": StatusOverloaded,
	"context_length_exceeded": http.StatusBadRequest, "invalid_prompt": http.StatusBadRequest,
	"invalid_request_error": http.StatusBadRequest,
	"authentication_error":  http.StatusUnauthorized, "permission_error": http.StatusForbidden,
	"billing_error": http.StatusPaymentRequired,
}

// InStream returns the *APIError that a stream's event reports, or nil if the event is not an error.
func InStream(event []byte) error {
	if !bytes.Contains(event, []byte(`"error"`)) {
		return nil
	}
	var e struct {
		Type     string
		Error    *json.RawMessage
		Response struct{ Error *json.RawMessage }
	}
	_ = json.Unmarshal(event, &e)
	if cause := cmp.Or(e.Error, e.Response.Error); cause != nil {
		event = *cause
	} else if e.Type != "error" {
		return nil
	}
	r := newAPIError(0, nil, bytes.Clone(event[:min(len(event), mostErrorBytes)]))
	if status, err := strconv.Atoi(r.Code); err == nil && status >= 400 && status < 600 {
		r.Status = status
	}
	r.Status, r.inStream = cmp.Or(r.Status, statuses[r.Code], statuses[r.Type], http.StatusInternalServerError), true
	return r
}

// Says reports whether the error has one of the phrases, which must be in lower case.
func (r *APIError) Says(phrases ...string) bool {
	body := strings.ToLower(string(r.Body) + r.Message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(body, phrase) })
}

// permanent reports whether waiting cannot help, even if the status is that of a rate limit: the account
// is empty or at its cap, the request is larger than a whole minute's allowance, or a filter blocked it.
func (r *APIError) permanent() bool {
	codes := r.Type + " " + r.Code
	return strings.Contains(codes, "insufficient_quota") || strings.Contains(codes, "spend_limit_reached") ||
		r.Code == "usage_not_included" || r.Says(overAllowance) || r.blocked()
}

const overAllowance = "request too large"

// blocked reports whether a safety filter stopped the request. The codes are OpenAI's and Azure's.
func (r *APIError) blocked() bool {
	return strings.HasSuffix(r.Code, "_policy") || r.Code == "content_filter" || r.Code == "content_policy_violation" ||
		r.Code == "invalid_prompt" && r.Says("policy", "safety")
}

var waitInWords = regexp.MustCompile(`(?i)(?:try again|retry) (?:in|after) ((?:\d+m)?\d+(?:\.\d+)?) ?(ms|s)`)

// wait returns how long the API asked us to wait, up to longestWait.
func (r *APIError) wait() time.Duration {
	after, seconds := r.Header.Get("Retry-After"), 0.0
	if ms, err := strconv.ParseFloat(r.Header.Get("Retry-After-Ms"), 64); err == nil {
		seconds = ms / 1000
	} else if s, err := strconv.ParseFloat(after, 64); err == nil {
		seconds = s
	} else if date, err := http.ParseTime(after); err == nil {
		seconds = time.Until(date).Seconds()
	} else if words := waitInWords.FindStringSubmatch(r.Message); words != nil {
		d, _ := time.ParseDuration(strings.ToLower(words[1] + words[2]))
		seconds = d.Seconds()
	}
	if seconds > 0 { // which NaN is not
		return time.Duration(min(seconds, longestWait.Seconds()) * float64(time.Second))
	}
	return 0
}

// BadRequest reports whether err is a 400 or 422 whose body has one of the phrases, which must be in lower case.
func BadRequest(err error, phrases ...string) bool {
	r, ok := errors.AsType[*APIError](err)
	return ok && (r.Status == http.StatusBadRequest || r.Status == http.StatusUnprocessableEntity) && r.Says(phrases...)
}

// FullContext lists how APIs say that a conversation no longer fits the model. The phrases are
// those of Anthropic, OpenAI, vLLM, llama.cpp, Gemini and Ollama.
var FullContext = []string{
	"prompt is too long", "context_length_exceeded", "maximum context length", "exceed_context_size", "exceeds the available context",
	"exceeds the maximum number of tokens", "longer than the context length", "exceeds the context length",
}

// TooLong reports whether err says that the conversation no longer fits the model.
func TooLong(err error) bool { return BadRequest(err, FullContext...) }

// AsReply converts an error for a full context or a safety filter into a reply, and returns nil for any other.
// Some APIs report those as errors and others as stop reasons, and they must be scored alike.
func (s *Service) AsReply(err error) *model.Reply {
	r, ok := errors.AsType[*APIError](err)
	switch {
	case TooLong(err):
		return &model.Reply{Turn: record.Turn{StopReason: "context_length_exceeded"}, Stop: record.OutOfContext}
	case ok && r.blocked():
		return &model.Reply{Turn: record.Turn{StopReason: r.Code, Blocked: r.Code, Note: s.Redact(r.Message)}, Stop: record.Refused}
	}
	return nil
}
