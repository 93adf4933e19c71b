package gateway

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"pgtrial/internal/supabase/logs"
)

// ownLogs are the services that have a log of requests besides the gateway's, by their prefixes.
var ownLogs = map[string]logs.Source{"/auth/v1": logs.Auth, "/storage/v1": logs.Storage}

// Env is what the gateway's services are started with.
func (g *Gateway) Env() Env { return g.env }

// publish adds a finished request to the project's logs. Edge Functions log their own requests, which the platform keeps apart.
func (g *Gateway) publish(e Entry, prefix string) {
	if g.env.Logs == nil || prefix == "/functions/v1" {
		return
	}
	status, search := strconv.Itoa(e.Status), strings.TrimSuffix("?"+e.Query, "?")
	entry := logs.Entry{
		Time: e.Time, Source: logs.Requests, Severity: logs.SeverityOf(e.Status),
		Message: fmt.Sprintf("%s | %d | %s", e.Method, e.Status, g.env.URL+e.Path+search),
		Attributes: present(map[string]string{
			"request.method": e.Method, "request.path": e.Path, "request.search": search, "request.url": g.env.URL + e.Path + search,
			"request.sb.auth_user": e.User, "request.sb.jwt.authorization.payload.role": e.Role,
			"response.status_code": status, "response.origin_time": strconv.Itoa(int(e.DurationMS)),
		}),
	}
	g.env.Logs.Add(entry)
	if entry.Source = ownLogs[prefix]; entry.Source != "" {
		entry.Message = fmt.Sprintf("%s %s | %d | %s", e.Method, strings.TrimPrefix(e.Path, prefix), e.Status,
			cmp.Or(e.Cause, "request completed"))
		entry.Attributes = present(map[string]string{
			"level": entry.Severity, "method": e.Method, "path": strings.TrimPrefix(e.Path, prefix), "status": status,
			"msg": "request completed", "error": e.Cause,
		})
		g.env.Logs.Add(entry)
	}
}

// present drops the attributes that have no value.
func present(attributes map[string]string) map[string]string {
	maps.DeleteFunc(attributes, func(_, value string) bool { return value == "" })
	return attributes
}
