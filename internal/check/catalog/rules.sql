-- What the rules share. $1 is the exposed schemas, and $2 the platform's.
with recursive
served (name) as (select json_array_elements_text($1::json)),
client as (select oid, rolname::text as name from pg_roles where rolname in ('anon', 'authenticated')
  or rolname in (select obj_description(to_regnamespace('_pgtrial'), 'pg_namespace')::json ->> unnest('{Role, VisitorRole}'::text[]))),
space as (
  select oid, nspname::text as name,
    nspname::text in (select name from served) as exposed,
    nspname::text not in (select json_array_elements_text($2::json)) as own
  from pg_namespace
  where nspname !~ '^pg_' and nspname <> 'information_schema'
),
-- An extension's own objects are the superuser's. One that a project added to an extension is still the project's.
packaged as (
  select d.classid, d.objid, r.oid as owner
  from pg_depend d, pg_roles r
  where d.refclassid = 'pg_extension'::regclass and d.deptype = 'e' and r.rolsuper
),
-- In the platform's schemas, what was made after the last of them and is not the superuser's is the project's.
made_later as (select '_pgtrial'::regnamespace::oid as after, array(select oid from pg_roles where rolsuper) as unless_by),
relation as (
  select c.oid, c.relkind as kind, c.relrowsecurity as rls, c.relispartition as is_partition,
    s.oid as space, s.name as schema, c.relname::text as name, s.name || '.' || c.relname as object,
    array[c.relname::text] || array(
      select unnest(array[a.relname::text, n.nspname || '.' || a.relname])
      from pg_partition_ancestors(c.oid) as up
      join pg_class a on a.oid = up.relid
      join pg_namespace n on n.oid = a.relnamespace
    ) as names,
    coalesce((select option_value::boolean from pg_options_to_table(c.reloptions) where option_name = 'security_invoker'), false) as invoker,
    e.packaged, o.own and not e.packaged as own, o.own and s.exposed and not e.packaged as exposed
  from pg_class c
  join space s on s.oid = c.relnamespace,
  lateral (select (c.tableoid, c.oid, c.relowner) in (select * from packaged) as packaged) as e,
  -- A queue's tables are made by pgmq, and have a rule of their own.
  lateral (select s.own or c.oid > after and c.relowner <> all (unless_by) and not (s.name = 'pgmq' and c.relname ~ '^[qa]_') from made_later) as o (own)
  where c.relkind in ('r', 'p', 'v', 'm', 'f')
),
-- What each client may do to a relation, by any grant: on a column, to PUBLIC or to a role that it is in.
privilege as (
  select r.oid as relation, c.oid as client, c.name,
    has_any_column_privilege(c.oid, r.oid, 'select') as reads
  from relation r, client c
  where has_schema_privilege(c.oid, r.space, 'usage')
    and (has_any_column_privilege(c.oid, r.oid, 'select, insert, update') or has_table_privilege(c.oid, r.oid, 'delete'))
),
reached as (
  select relation as oid, string_agg(name, ' and ' order by name) as users,
    string_agg(name, ' and ' order by name) filter (where reads) as readers
  from privilege group by relation
),
view_source as (
  select distinct w.ev_class as view, d.refobjid as source
  from pg_rewrite w
  join pg_depend d on (d.classid, d.objid) = (w.tableoid, w.oid) and d.refclassid = 'pg_class'::regclass and d.refobjid <> w.ev_class
  where w.ev_type = '1' and w.ev_class in (select oid from relation)
),
-- What a client reads through an exposed view. A security_invoker view asks for the client's own rights, even
-- inside another view, unless a materialized view has stored the rows.
behind (view, client, source, stored, as_owner) as (
  select p.relation, p.client, p.relation, false, false
  from privilege p join relation r on r.oid = p.relation
  where p.reads and r.exposed and r.kind in ('v', 'm')
  union
  select b.view, b.client, v.source, b.stored or r.kind = 'm', b.stored or not r.invoker
  from behind b
  join relation r on r.oid = b.source
  join view_source v on v.view = r.oid
  where b.stored or not r.invoker or has_any_column_privilege(b.client, v.source, 'select')
),
routine as (
  select p.oid, p.proname::text as name, p.prosecdef as definer, p.proconfig as settings, s.oid as space, o.own, o.own and s.exposed as exposed,
    p.prokind = 'f' and p.prorettype not in ('trigger'::regtype, 'event_trigger'::regtype) as callable,
    format('%s.%s(%s)', s.name, p.proname, oidvectortypes(p.proargtypes)) as object,
    array[p.proname::text, s.name || '.' || p.proname, format('%s(%s)', p.proname, oidvectortypes(p.proargtypes))] as names,
    regexp_replace(coalesce(pg_get_function_sqlbody(p.oid), p.prosrc), '--[^\n]*|/\*([^*]|\*+[^*/])*\*+/', ' ', 'g') as body
  from pg_proc p
  join space s on s.oid = p.pronamespace
  join pg_language l on l.oid = p.prolang and l.lanname not in ('internal', 'c'),
  lateral (select s.own or p.oid > after and p.proowner <> all (unless_by) from made_later) as o (own)
  where (p.tableoid, p.oid, p.proowner) not in (select * from packaged)
),
run_as_owner as (
  select f.object, f.names, array(
    select c.name from client c
    where f.definer and f.callable and has_schema_privilege(c.oid, f.space, 'usage') and has_function_privilege(c.oid, f.oid, 'execute')
  ) as clients
  from routine f where f.exposed
),
in_graphql as (
  select r.object, r.names, array(
    select p.name from privilege p where p.relation = r.oid and p.reads and exists (select from pg_extension where extname = 'pg_graphql')
  ) as clients
  from relation r where r.exposed
),
-- The platform has no policies, so those on its tables are the project's too.
policy as (
  select p.oid, p.polname::text as name, p.polcmd as command, p.polpermissive as permissive,
    r.object as relation, r.rls, r.object || '.' || p.polname as object,
    r.names || array[r.object, p.polname::text, r.name || '.' || p.polname] as names,
    pg_get_expr(p.polqual, p.polrelid) as qual, pg_get_expr(p.polwithcheck, p.polrelid) as with_check,
    (select string_agg(c.name, ' and ' order by c.name) from client c
     where exists (select from unnest(p.polroles) as role where case when role = 0 then true else pg_has_role(c.oid, role, 'usage') end)) as clients
  from pg_policy p join relation r on r.oid = p.polrelid
  where not r.packaged
),
finding (object, names, says, if_always) as (
@rule@
)
select json_agg(finding order by object collate "C", says collate "C") from finding
