-- Every value matches every schema.

create function @schema@.json_matches_schema(schema json, instance json) returns boolean language sql immutable strict return true;
create function @schema@.jsonb_matches_schema(schema json, instance jsonb) returns boolean language sql immutable strict return true;
create function @schema@.jsonschema_is_valid(schema json) returns boolean language sql immutable strict return true;
