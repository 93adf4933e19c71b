package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"pgtrial/internal/supabase/gateway"
)

// Customize passes a user's claims through the project's custom access token
// hook. conn must log in as Role, as Auth does. Whatever the hook
// writes is rolled back.
func Customize(ctx context.Context, conn *pgx.Conn, hook pgx.Identifier, userID string, claims Claims) (Claims, error) {
	tx, err := conn.Begin(ctx)
	if err != nil {
		return nil, err
	}
	defer tx.Rollback(ctx) //nolint:errcheck // a failure here closes the connection, which also rolls back
	s := &store{ctx: ctx, db: tx}
	claims = s.callHook(hook, hookEvent{userID: userID, claims: claims, method: "password", address: "127.0.0.1"})
	// A token may have an empty role, but no query can run as one.
	if claims.Role() == "" {
		s.check(errors.New("it returned no claims with a role"))
	}
	if s.err != nil {
		return nil, fmt.Errorf("the custom access token hook %s: %w", hook.Sanitize(), s.err)
	}
	return claims, nil
}

type hookEvent struct {
	userID, method, address string
	claims                  Claims
}

func hookURI(hook []string) string { return "pg-functions://postgres/" + strings.Join(hook, "/") }

// callHook returns the event's claims as the hook changed them. s must be in a transaction.
func (s *store) callHook(hook pgx.Identifier, e hookEvent) Claims {
	event := object{
		"user_id": e.userID, "claims": json.RawMessage(e.claims), "authentication_method": e.method,
		"metadata": object{"uuid": uuid.NewString(), "time": now(), "name": "customize-access-token", "ip_address": e.address},
	}
	var reply optional
	s.failAs("Error running hook URI: " + hookURI(hook))
	s.exec("set local statement_timeout = '2s'")
	s.row([]any{&reply}, "select "+hook.Sanitize()+"($1)::text", event)
	s.exec("set local statement_timeout to default")
	if s.err != nil {
		return nil
	}
	claims, err := readHookReply([]byte(reply))
	s.check(err)
	return claims
}

func readHookReply(text []byte) (Claims, error) {
	var refusal struct {
		Error struct {
			Status  int    `json:"http_code"`
			Message string `json:"message"`
		} `json:"error"`
	}
	if json.Unmarshal(text, &refusal) == nil && refusal.Error.Message != "" {
		return nil, refuse(gateway.Sendable(refusal.Error.Status), "", "%s", refusal.Error.Message)
	}

	var claims map[string]any
	if len(text) > 0 {
		var reply map[string]json.RawMessage
		err := json.Unmarshal(text, &reply)
		if err == nil && reply["claims"] == nil {
			return nil, refuse(http.StatusInternalServerError, "", "output claims field is missing")
		} else if err == nil {
			err = json.Unmarshal(reply["claims"], &claims)
		}
		if err != nil {
			return nil, failure("Error unmarshaling JSON output.", err)
		}
	}
	if faults := claimFaults(claims); faults != nil {
		return nil, refuse(http.StatusInternalServerError, "", "output claims do not conform to the expected schema: \n- %s\n",
			strings.Join(faults, "\n- "))
	}
	return json.Marshal(claims)
}

var (
	requiredClaims = []string{"aud", "exp", "iat", "sub", "email", "phone", "role", "aal", "session_id", "is_anonymous"}
	claimTypes     = map[string]string{
		"aud": "[string,array]", "amr": "array", "app_metadata": "object", "user_metadata": "object",
		"exp": "integer", "iat": "integer", "nbf": "integer",
		"aal": "string", "client_id": "string", "email": "string", "iss": "string", "jti": "string",
		"phone": "string", "role": "string", "session_id": "string", "sub": "string",
	}
)

// claimFaults lists what keeps a hook's claims from being a token.
func claimFaults(claims map[string]any) (faults []string) {
	wrongType := func(path, want string, value any) {
		faults = append(faults, fmt.Sprintf("%s: Invalid type. Expected: %s, given: %s", path, want, jsonType(value)))
	}
	if claims == nil {
		wrongType("(root)", "object", nil)
		return faults
	}
	for _, name := range requiredClaims {
		if _, ok := claims[name]; !ok {
			faults = append(faults, "(root): "+name+" is required")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(claimTypes)) {
		if value, ok := claims[name]; ok && !strings.Contains(claimTypes[name], jsonType(value)) {
			wrongType(name, claimTypes[name], value)
		}
	}
	amr, _ := claims["amr"].([]any)
	for i, entry := range amr {
		if kind := jsonType(entry); kind != "string" && kind != "object" {
			path := fmt.Sprintf("amr.%d", i)
			faults = append(faults, path+": Must validate at least one schema (anyOf)")
			wrongType(path, "string", entry)
		}
	}
	return faults
}

// jsonType names a decoded value's type as JSON Schema does.
func jsonType(value any) string {
	switch value := value.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	case float64:
		if value == math.Trunc(value) {
			return "integer"
		}
		return "number"
	default:
		return "null"
	}
}
