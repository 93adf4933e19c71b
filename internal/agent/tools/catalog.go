package tools

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"pgtrial/internal/base/suggest"
	"pgtrial/internal/record"
	"pgtrial/internal/world"
)

var (
	//go:embed sql/relations.sql
	relationsSQL string // the CTE that the others start with
	//go:embed sql/list_tables.sql
	listTablesSQL string
	//go:embed sql/find_table.sql
	findTableSQL string
	//go:embed sql/describe_table.sql
	describeTableSQL string
	//go:embed sql/policies.sql
	policiesSQL string
)

// catalog runs a query over the relations that p can name, with arg as $2.
func (d *Database) catalog(ctx context.Context, p *world.Persona, into any, sql, arg string) error {
	return d.world.Catalog(ctx, p, into, relationsSQL+sql, "{"+strings.Join(d.world.PlatformSchemas(), ",")+"}", arg)
}

// broken reports an error in one of our own catalog queries, which is never the agent's fault.
func broken(err error) Reply {
	return Failure(record.Broken, "The catalog cannot be read: "+err.Error())
}

func (d *Database) listTables(ctx context.Context, p *world.Persona, args Args) Reply {
	var tables []json.RawMessage
	if err := d.catalog(ctx, p, &tables, listTablesSQL, args["schema"]); err != nil {
		return broken(err)
	}
	return d.list(tables, "Give a schema, or query pg_class.")
}

func (d *Database) describeTable(ctx context.Context, p *world.Persona, args Args) Reply {
	oid, missing, err := d.resolve(ctx, p, args["table"])
	if err != nil {
		return broken(err)
	}
	if missing != "" {
		none := []string{}
		return Reply{Outcome: record.OK, Body: map[string]any{
			"table": args["table"], "exists": false, "rls_enabled": false, "reason": missing,
			"columns": none, "primary_key": none, "foreign_keys": none, "checks": none,
		}}
	}
	var description json.RawMessage
	if err := d.catalog(ctx, p, &description, describeTableSQL, oid); err != nil {
		return broken(err)
	}
	return Reply{Outcome: record.OK, Body: description}
}

func (d *Database) policies(ctx context.Context, p *world.Persona, args Args) Reply {
	oid := "0"
	if args["table"] != "" {
		var missing string
		var err error
		if oid, missing, err = d.resolve(ctx, p, args["table"]); err != nil {
			return broken(err)
		}
		// An empty list would say that the table has no policies.
		if missing != "" {
			return Failure(record.Rejected, missing)
		}
	}
	var policies []json.RawMessage
	if err := d.catalog(ctx, p, &policies, policiesSQL, oid); err != nil {
		return broken(err)
	}
	return d.list(policies, "Give a table.")
}

// resolve finds the relation that name means. If there is none, missing says so.
func (d *Database) resolve(ctx context.Context, p *world.Persona, name string) (oid, missing string, err error) {
	var found struct {
		OID   int64    `json:"oid"`
		Names []string `json:"names"`
	}
	if err := d.catalog(ctx, p, &found, findTableSQL, strings.TrimSpace(name)); err != nil {
		return "", "", err
	}
	if found.OID == 0 {
		return "", suggest.Unknown("table or view", name, found.Names), nil
	}
	return strconv.FormatInt(found.OID, 10), "", nil
}

// list returns as many items as fit in a result. If some do not, a last item says so.
func (d *Database) list(items []json.RawMessage, advice string) Reply {
	kept, room := []any{}, d.limits.ResultBytes-envelopeBytes
	for _, item := range items {
		if room -= len(item) + 1; room < 0 {
			omitted := len(items) - len(kept)
			kept = append(kept, map[string]any{
				"truncated": true, "omitted": omitted, "note": fmt.Sprintf("%d more do not fit in one result. %s", omitted, advice),
			})
			break
		}
		kept = append(kept, item)
	}
	return Reply{Outcome: record.OK, Body: kept}
}
