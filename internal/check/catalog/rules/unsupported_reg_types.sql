-- No table stores a reg* type that pg_upgrade refuses, even within an array, a domain or a composite.
-- Examines: tables
with recursive refused (type) as (
  select unnest('{regcollation, regconfig, regdictionary, regnamespace, regoper, regoperator, regproc, regprocedure}'::regtype[])::oid
  union
  select holder.oid
  from refused join (
    select oid, typelem from pg_type
    union all select oid, typbasetype from pg_type
    union all select c.reltype, a.atttypid from pg_class c join pg_attribute a on a.attrelid = c.oid and a.attnum > 0
  ) as holder (oid, held) on holder.held = refused.type and holder.oid <> 0
)
select r.object, r.names, case when a.attname is not null then
  format('The column %s.%s is of type %s, which stops PostgreSQL from being upgraded.', r.object, a.attname, format_type(a.atttypid, null))
  end, null
from relation r
left join pg_attribute a on a.attrelid = r.oid and a.attnum > 0 and a.atttypid in (select type from refused)
where r.own and r.kind in ('r', 'p', 'm')
