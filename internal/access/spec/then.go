package spec

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// Event is something that happens to a persona's account after the persona has got a token, such as a ban.
type Event struct {
	Method, Path string // {id} stands for the persona's
	Body         map[string]any
	ByAdmin      bool          // it is sent with the service key, and not with their token
	Lasts        time.Duration // the next step waits until it is over
	SignsIn      bool          // it is no request of its own: the persona gets a new token
}

const adminUser = "/auth/v1/admin/users/{id}"

// shortBan is long enough for a trigger to see the ban in force.
const shortBan = 250 * time.Millisecond

func ban(duration string, lasts time.Duration) Event {
	return Event{Method: "PUT", Path: adminUser, Body: map[string]any{"ban_duration": duration}, ByAdmin: true, Lasts: lasts}
}

var events = map[string]Event{
	"deleted":            {Method: "DELETE", Path: adminUser, ByAdmin: true},
	"soft-deleted":       {Method: "DELETE", Path: adminUser, Body: map[string]any{"should_soft_delete": true}, ByAdmin: true},
	"banned":             ban("720h", 0),
	"banned-for-minutes": ban("15m", 0),
	"ban-expired":        ban("-1h", 0),
	"banned-briefly":     ban(shortBan.String(), shortBan),
	"unbanned":           ban("none", 0),
	"signed-out":         {Method: "POST", Path: "/auth/v1/logout"},
	"signed-in":          {SignsIn: true},
}

// Events returns the words that an item of a persona's Then can be. It can also be a function call.
func Events() []string { return slices.Sorted(maps.Keys(events)) }

// ParseEvent reads one of Events, or a call such as POST /rpc/leave.
func ParseEvent(text string) (Event, bool) {
	if name, isCall := strings.CutPrefix(text, "POST /rpc/"); isCall {
		return Event{Method: "POST", Path: "/rest/v1/rpc/" + name}, name != "" && !strings.ContainsAny(name, " /?#%$")
	}
	event, ok := events[text]
	return event, ok
}
