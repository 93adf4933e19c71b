-- Every relation in a schema that the current user may use, and in public
-- regardless, so that a refusal there can be explained. $1 lists the platform's
-- schemas, of which only what the user can read is worth listing.
with relation as not materialized (
  select
    c.oid, c.relname, c.relrowsecurity, c.reloptions, c.relkind, n.nspname,
    case when n.nspname = 'public' then c.relname::text else n.nspname || '.' || c.relname end as name,
    case when c.relispartition then 'partition' else
      case c.relkind
        when 'r' then 'table' when 'p' then 'partitioned table' when 'v' then 'view'
        when 'm' then 'materialized view' else 'foreign table' end
    end as kind,
    n.nspname = any ($1::name[]) as platform,
    has_schema_privilege(n.oid, 'usage') and has_any_column_privilege(c.oid, 'select') as can_select,
    c.oid >= 16384 and not c.relispartition
      and not exists (select from pg_catalog.pg_depend d where (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'e'))
      and (n.nspname <> all ($1::name[]) or has_any_column_privilege(c.oid, 'select')) as listed
  from pg_catalog.pg_class c
  join pg_catalog.pg_namespace n on n.oid = c.relnamespace
  where c.relkind in ('r', 'p', 'v', 'm', 'f') and c.relpersistence <> 't'
    and (has_schema_privilege(n.oid, 'usage') or n.nspname = 'public')
)
