package spec

import (
	"maps"
	"slices"
	"strings"
)

// Event is a request that changes a persona's account after the persona has got a token, such as a ban.
type Event struct {
	Method, Path string // {id} stands for the persona's
	Body         map[string]any
	ByAdmin      bool // it is sent with the service key, and not with their token
}

const adminUser = "/auth/v1/admin/users/{id}"

var events = map[string]Event{
	"deleted":      {"DELETE", adminUser, nil, true},
	"soft-deleted": {"DELETE", adminUser, map[string]any{"should_soft_delete": true}, true},
	"banned":       {"PUT", adminUser, map[string]any{"ban_duration": "720h"}, true},
	"ban-expired":  {"PUT", adminUser, map[string]any{"ban_duration": "-1h"}, true},
	"signed-out":   {"POST", "/auth/v1/logout", nil, false},
}

// Events returns the words that a persona's Then can be. It can also be a function call.
func Events() []string { return slices.Sorted(maps.Keys(events)) }

// Event is the request that Then stands for, if it is one of Events or a call such as POST /rpc/leave.
func (p Persona) Event() (Event, bool) {
	if name, isCall := strings.CutPrefix(p.Then, "POST /rpc/"); isCall {
		return Event{Method: "POST", Path: "/rest/v1/rpc/" + name}, name != "" && !strings.ContainsAny(name, " /?#%$")
	}
	event, ok := events[p.Then]
	return event, ok
}
