package storage

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// read decodes a JSON body, which must have the required keys. It returns all the keys that it has.
func (c *call) read(into any, required ...string) (given map[string]json.RawMessage, err error) {
	const most = 1 << 20
	text, err := io.ReadAll(io.LimitReader(c.request.Body, most+1))
	switch {
	case err != nil:
		return nil, errNoContent
	case len(text) > most:
		r := refuse(http.StatusRequestEntityTooLarge, invalidRequest, "FastifyError", "Request body is too large")
		r.exact = true
		return nil, r
	case json.Unmarshal(text, &given) != nil || given == nil:
		return nil, malformed("body must be object")
	}
	for _, key := range required {
		if given[key] == nil {
			return nil, malformed(fmt.Sprintf("body must have required property '%s'", key))
		}
	}
	err = json.Unmarshal(text, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, malformed("body/" + strings.ReplaceAll(wrong.Field, ".", "/") + " has the wrong type")
	} else if err != nil {
		return nil, malformed("body: " + err.Error())
	}
	return given, nil
}

// whole reads a number, which clients also send as text. An empty one is fallback.
func whole(place string, given json.Number, least, fallback int) (int, error) {
	if given == "" {
		return fallback, nil
	}
	n, err := strconv.ParseFloat(string(given), 64)
	switch {
	case err != nil || n != float64(int64(n)):
		return 0, malformed(place + " must be integer")
	case n < float64(least):
		return 0, malformed(fmt.Sprintf("%s must be >= %d", place, least))
	}
	return int(min(n, 1<<40)), nil
}

// among checks a value that may be empty.
func among(place, given string, allowed ...string) error {
	if given != "" && !slices.Contains(allowed, given) {
		return malformed(place + " must be equal to one of the allowed values")
	}
	return nil
}
