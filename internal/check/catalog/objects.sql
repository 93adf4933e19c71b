-- Every object that the role postgres could add, remove or alter. $1 is the platform's schemas, and $2 the login of each role
-- but pgtrial's own. Only the superuser can create anything in the schemas that are left out.
-- OIDs below 16384 are PostgreSQL's own, and saying so spares reading them.
with
space as (
  select oid, nspname::text as name, nspowner, nspacl, nspname::text not in (select json_array_elements_text($1::json)) as own
  from pg_namespace
  where nspname !~ '^pg_' and nspname not in ('information_schema', '_pgtrial')
),
-- In the platform's schemas, what was made after the last of them and is not the superuser's is the project's.
made_later as (select '_pgtrial'::regnamespace::oid as after, array(select oid from pg_roles where rolsuper) as unless_by),
-- An extension's own objects are the superuser's. One that a project added to an extension is still the project's.
packaged as (
  select d.classid, d.objid, r.oid as owner
  from pg_depend d, pg_roles r
  where d.refclassid = 'pg_extension'::regclass and d.deptype = 'e' and r.rolsuper
),
relation as (
  select c.tableoid as class, c.oid, relkind, relowner, relacl, reloptions, relpersistence, relreplident, relpartbound, relispartition,
    relrowsecurity, relforcerowsecurity, relispopulated, array[s.name, relname::text] as path,
    case when relkind not in ('S', 'c') then s.name || '.' || relname end as name,
    (s.own or c.oid > after and relowner <> all (unless_by)) and (c.tableoid, c.oid, relowner) not in (select * from packaged) as own
  from pg_class c join space s on s.oid = relnamespace, made_later
  where c.oid >= 16384 and relkind in ('r', 'p', 'f', 'v', 'm', 'S', 'c')
),
role as (
  select *, rolname ~ '^pg_' or rolname in (
    'anon', 'authenticated', 'service_role', 'authenticator', 'postgres', 'pgbouncer', 'dashboard_user', 'supabase_admin',
    'supabase_auth_admin', 'supabase_storage_admin', 'supabase_functions_admin', 'supabase_realtime_admin',
    'supabase_replication_admin', 'supabase_read_only_user') as platform, $2::jsonb -> rolname::text as login
  from pg_roles
),
-- PostgreSQL 16 and later make postgres a member of each role that it creates, so that is listed under the new role.
membership as (
  select case when member.rolname = 'postgres' and not granted.platform then granted.oid else member.oid end as role,
    concat(format('grant %s to %s', granted.rolname, member.rolname), case when admin_option then ' with admin option' end,
      case when to_jsonb(m) ->> 'inherit_option' = 'false' then ', not inherited' end,
      case when to_jsonb(m) ->> 'set_option' = 'false' then ', not settable' end) as line
  from pg_auth_members m join role granted on granted.oid = m.roleid join role member on member.oid = m.member
  where member.login is not null and (granted.login is not null or member.rolname not in ('authenticator', 'pgtrial_login'))
),
object (class, oid, part, kind, noun, path, "on", own, owner, acl, definition) as (
  select 'pg_namespace'::regclass::oid, oid, 0, 'schema', 'schema', array[name], null::text, own and name <> 'public', nspowner, coalesce(nspacl, acldefault('n', nspowner)), ''
  from space
  union all
  select class, oid, 0, case when relkind in ('v', 'm') then 'view' else 'table' end,
    case relkind when 'v' then 'view' when 'm' then 'materialized view' when 'f' then 'foreign table' else 'table' end,
    path, name, own, relowner, coalesce(relacl, acldefault('r', relowner)),
    concat_ws(E'\n', case relkind when 'm' then 'materialized' end, case relpersistence when 'u' then 'unlogged' end,
      'with (' || (select string_agg(o, ', ' order by o) from unnest(reloptions) as o) || ')',
      case when relkind in ('v', 'm') then pg_get_viewdef(oid) end,
      case when relkind = 'p' then 'partition by ' || pg_get_partkeydef(oid) end,
      (select 'child of ' || string_agg(inhparent::regclass::text, ', ' order by inhseqno) from pg_inherits where inhrelid = r.oid),
      pg_get_expr(relpartbound, oid),
      case when relkind in ('r', 'p') then 'replica identity ' || case relreplident when 'f' then 'full' when 'n' then 'nothing' when 'i' then 'index' end end,
      (select concat_ws(' ', 'server', srvname, ftoptions) from pg_foreign_table join pg_foreign_server s on s.oid = ftserver where ftrelid = r.oid))
  from relation r where name is not null
  union all
  select class, oid, -1, 'rls', 'row level security of', path, name, false, null, null,
    concat(case when relrowsecurity then 'enabled' else 'disabled' end, case when relforcerowsecurity then ', forced' end)
  from relation where relkind in ('r', 'p')
  union all
  select class, r.oid, attnum, 'column', 'column', path || attname::text, name, own, null, attacl,
    concat_ws(' ', format_type(atttypid, atttypmod), case when attcollation not in (0, 100) then 'collate ' || attcollation::regcollation::text end,
      case when attnotnull then 'not null' end,
      case attidentity when 'a' then 'generated always as identity' when 'd' then 'generated by default as identity' end,
      case when attgenerated = '' then 'default ' else 'generated as ' end || pg_get_expr(adbin, adrelid), attoptions, attfdwoptions)
  from relation r
  join pg_attribute on attrelid = r.oid and attrelid >= 16384 and attnum > 0 and not attisdropped
  left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
  where name is not null
  union all
  select class, oid, 0, 'sequence', 'sequence', path, null, own, relowner, coalesce(relacl, acldefault('s', relowner)),
    concat_ws(' ', 'as', format_type(seqtypid, null), 'start', seqstart, 'increment', seqincrement, 'minvalue', seqmin, 'maxvalue', seqmax,
      'cache', seqcache, case when seqcycle then 'cycle' end)
  from relation join pg_sequence on seqrelid = oid
  union all
  select k.tableoid, k.oid, 0, 'constraint', 'constraint', path || conname::text, name, own, null, null, pg_get_constraintdef(k.oid)
  from relation r join pg_constraint k on conrelid = r.oid and contype not in ('n', 't') and conparentid = 0
  union all
  select class, indexrelid, 0, 'index', 'index', array[path[1], i.relname::text], name, own, null, null,
    concat_ws(', ', pg_get_indexdef(indexrelid), case when not indisvalid then 'invalid' end, case when indisreplident then 'replica identity' end)
  from relation r join pg_index on indrelid = r.oid join pg_class i on i.oid = indexrelid and i.oid >= 16384
  union all
  select p.tableoid, p.oid, 0, 'policy', 'policy', path || polname::text, name, true, null, null,
    concat_ws(' ', case when not polpermissive then 'as restrictive' end,
      'for', case polcmd when 'r' then 'select' when 'a' then 'insert' when 'w' then 'update' when 'd' then 'delete' else 'all' end,
      'to', (select string_agg(who, ', ' order by who) from unnest(polroles) as id, lateral (select case id when 0 then 'public' else pg_get_userbyid(id) end) as w (who)),
      'using (' || pg_get_expr(polqual, polrelid) || ')', 'with check (' || pg_get_expr(polwithcheck, polrelid) || ')')
  from relation r join pg_policy p on polrelid = r.oid
  union all
  select t.tableoid, t.oid, 0, 'trigger', 'trigger', path || tgname::text, name, own, null, null,
    concat(pg_get_triggerdef(t.oid), case tgenabled when 'D' then ', disabled' when 'R' then ', on replicas only' when 'A' then ', always' end)
  from relation r join pg_trigger t on tgrelid = r.oid and not tgisinternal
  union all
  select w.tableoid, w.oid, 0, 'rule', 'rule', path || rulename::text, name, own, null, null,
    concat(pg_get_ruledef(w.oid), case ev_enabled when 'D' then ' disabled' when 'R' then ' on replicas only' when 'A' then ' always' end)
  from relation r join pg_rewrite w on ev_class = r.oid and rulename <> '_RETURN'
  union all
  select x.tableoid, x.oid, 0, 'statistics', 'statistics object', array[s.name, stxname::text], r.name, r.own, stxowner, null, pg_get_statisticsobjdef(x.oid)
  from relation r join pg_statistic_ext x on stxrelid = r.oid join space s on s.oid = stxnamespace
  union all
  select p.tableoid, p.oid, 0, 'function', 'function', array[s.name, format('%s(%s)', proname, oidvectortypes(proargtypes))], null,
    s.own and not e.packaged, proowner, coalesce(proacl, acldefault('f', proowner)),
    case when e.packaged then '' when prokind <> 'a' then pg_get_functiondef(p.oid)
      else (select concat_ws(' ', 'aggregate', aggtransfn, aggfinalfn, agginitval) from pg_aggregate where aggfnoid = p.oid) end
  from pg_proc p join space s on s.oid = pronamespace and p.oid >= 16384,
  lateral (select (p.tableoid, p.oid, proowner) in (select * from packaged) as packaged) as e
  union all
  select t.tableoid, t.oid, 0, 'type', 'type', array[s.name, typname::text], null,
    s.own and (t.tableoid, t.oid, typowner) not in (select * from packaged), typowner, coalesce(typacl, acldefault('T', typowner)),
    case typtype
      when 'e' then (select concat('enum (', string_agg(quote_literal(enumlabel), ', ' order by enumsortorder), ')') from pg_enum where enumtypid = t.oid)
      when 'c' then (select concat('(', string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' order by attnum), ')')
        from pg_attribute where attrelid = typrelid and not attisdropped)
      when 'd' then concat_ws(' ', 'domain over', format_type(typbasetype, typtypmod), case when typnotnull then 'not null' end, 'default ' || pg_get_expr(typdefaultbin, 0),
        (select string_agg(conname || ' ' || pg_get_constraintdef(k.oid), ' ' order by conname) from pg_constraint k where contypid = t.oid and contype = 'c'))
      when 'r' then (select 'range of ' || format_type(rngsubtype, null) from pg_range where rngtypid = t.oid)
      else '' end
  from pg_type t join space s on s.oid = typnamespace
  where t.oid >= 16384 and typarray <> 0 and (typrelid = 0 or typrelid in (select oid from relation where relkind = 'c'))
  union all
  select d.tableoid, d.oid, 0, 'grant', 'set of', array_remove(array[s.name, format('default privileges for %s''s new %s', pg_get_userbyid(defaclrole),
      case defaclobjtype when 'r' then 'tables' when 'S' then 'sequences' when 'f' then 'functions' when 'T' then 'types' when 'n' then 'schemas' else 'large objects' end)], null),
    null, false, null, defaclacl, ''
  from pg_default_acl d left join space s on s.oid = defaclnamespace
  where defaclnamespace = 0 or s.oid is not null
  union all
  select e.tableoid, e.oid, 0, 'extension', 'extension', array[extname::text], null, false, extowner, null,
    format('version %s in %s', extversion, extnamespace::regnamespace)
  from pg_extension e
  union all
  select 'pg_authid'::regclass::oid, r.oid, 0, 'role', 'role', array[rolname::text], null, false, null, null,
    concat_ws(E'\n', case when rolsuper then 'superuser' end, case when not rolinherit then 'noinherit' end,
      case when rolcreaterole then 'createrole' end, case when rolcreatedb then 'createdb' end,
      case when rolreplication then 'replication' end, case when rolbypassrls then 'bypassrls' end,
      case when not platform and rolcanlogin then 'login' end,
      case when not platform then 'connection limit ' || nullif(rolconnlimit, -1)::text end,
      case when not platform then 'valid until ' || (rolvaliduntil at time zone 'UTC')::text end,
      (select string_agg(distinct line, E'\n' order by line) from membership where role = r.oid),
      (select string_agg(concat('in database ' || datname || ' ', 'set ', setting), E'\n' order by datname, setting)
       from pg_db_role_setting left join pg_database d on d.oid = setdatabase, unnest(setconfig) as setting where setrole = r.oid))
  from role r where login is not null
  union all
  select 0, 0, 0, 'setting', 'setting', array_remove(array[nullif(datname, current_database())::text, split_part(setting, '=', 1)], null), null, false, null, null,
    concat(substr(setting, strpos(setting, '=') + 1), case when setdatabase = 0 then ', for all databases' end)
  from pg_db_role_setting left join pg_database d on d.oid = setdatabase, unnest(setconfig) as setting
  where setrole = 0
  union all
  select 0, 0, 0, 'grant', 'set of', array['privileges on the parameter ' || parname], null, false, null, paracl, ''
  from pg_parameter_acl
  union all
  select d.tableoid, d.oid, 0, 'database', 'database', array[datname::text], null, false, datdba, coalesce(datacl, acldefault('d', datdba)),
    concat_ws(E'\n', 'connection limit ' || nullif(datconnlimit, -1)::text, case when not datallowconn then 'no connections' end, case when datistemplate then 'template' end)
  from pg_database d
  union all
  select p.tableoid, p.oid, 0, 'publication', 'publication', array[pubname::text], null, false, pubowner, null,
    concat_ws(E'\n', case when puballtables then 'all tables' end, case when pubinsert then 'insert' end, case when pubupdate then 'update' end,
      case when pubdelete then 'delete' end, case when pubtruncate then 'truncate' end, case when pubviaroot then 'via partition root' end,
      (select string_agg('schema ' || name, E'\n' order by name) from pg_publication_namespace join space s on s.oid = pnnspid where pnpubid = p.oid))
  from pg_publication p
  union all
  select m.tableoid, m.oid, 0, 'publication', 'table of the publication', array[pubname::text], name, false, null, null,
    concat_ws(' ', name, (select '(' || string_agg(attname, ', ' order by attname) || ')' from pg_attribute where attrelid = prrelid and attnum = any (prattrs)),
      'where ' || pg_get_expr(prqual, prrelid))
  from pg_publication_rel m join pg_publication p on p.oid = prpubid join relation r on r.oid = prrelid
  union all
  select e.tableoid, e.oid, 0, 'trigger', 'event trigger', array[evtname::text], null, true, null, null,
    concat_ws(' ', 'on', evtevent, evttags, 'execute', evtfoid::regprocedure, case evtenabled when 'D' then 'disabled' end)
  -- A project cannot make an event trigger with one of these names.
  from pg_event_trigger e where evtname not in ('pgrst_ddl_watch', 'pgrst_drop_watch', '_pgtrial_guard', '_pgtrial_lend', '_pgtrial_reclaim')
  union all
  -- What few projects have is named by PostgreSQL.
  select class, rare.oid, 0, kind, named.type, array[named.identity], null, false, owner, acl, definition
  from (
    select tableoid, oid, 'operator', oprowner, null::aclitem[], oprcode::regprocedure::text from pg_operator where oid >= 16384
    union all select tableoid, oid, 'cast', null, null, concat_ws(' ', castfunc::regprocedure, castcontext, castmethod) from pg_cast where oid >= 16384
    union all select tableoid, oid, 'collation', collowner, null, (to_jsonb(c) - '{oid, collname, collnamespace, collowner}'::text[])::text from pg_collation c where oid >= 16384
    union all select tableoid, oid, 'conversion', conowner, null, conproc::text from pg_conversion where oid >= 16384
    union all select tableoid, oid, 'search', dictowner, null, dictinitoption from pg_ts_dict where oid >= 16384
    union all select tableoid, oid, 'search', cfgowner, null,
      (select string_agg(concat_ws(' ', maptokentype, mapdict::regdictionary), E'\n' order by maptokentype, mapseqno) from pg_ts_config_map where mapcfg = c.oid)
      from pg_ts_config c where oid >= 16384
    -- Options can hold passwords, so these definitions are compared and never shown.
    union all select tableoid, oid, 'server', fdwowner, coalesce(fdwacl, acldefault('F', fdwowner)), 'options with digest ' || md5(fdwoptions::text) from pg_foreign_data_wrapper
    union all select tableoid, oid, 'server', srvowner, coalesce(srvacl, acldefault('S', srvowner)), 'options with digest ' || md5(srvoptions::text) from pg_foreign_server
    union all select tableoid, oid, 'server', null, null, 'options with digest ' || md5(umoptions::text) from pg_user_mapping
    union all select 'pg_largeobject'::regclass::oid, oid, 'blob', lomowner, coalesce(lomacl, acldefault('L', lomowner)),
      (select 'data with digest ' || md5(string_agg(pageno::text || md5(data), '' order by pageno)) from pg_largeobject where loid = m.oid)
      from pg_largeobject_metadata m
  ) as rare (class, oid, kind, owner, acl, definition), pg_identify_object(class, rare.oid, 0) as named
),
-- More of the objects' definitions. These lines are apart because the first part of a fingerprint does not cover them.
detail (class, oid, part, line) as (
  select 'pg_authid'::regclass::oid, oid, 0, unnest(array[case when (login ->> 'allowed')::boolean then 'login' end,
    'connection limit ' || nullif(login ->> 'limit', '-1'), 'valid until ' || (login ->> 'until')])
  from role where platform
  union all
  select class, r.oid, attnum, unnest(array[
    'statistics ' || nullif(attstattarget, -1)::text, 'storage ' || nullif(attstorage, typstorage)::text, 'compression ' || nullif(attcompression::text, '')])
  from relation r
  join pg_attribute on attrelid = r.oid and attrelid >= 16384 and attnum > 0 and not attisdropped
  join pg_type t on t.oid = atttypid
  where attstattarget >= 0 or attstorage <> typstorage or attcompression <> ''
  union all
  select class, oid, 0, 'with no data' from relation where not relispopulated
  union all
  select class, oid, 0, 'unlogged' from relation where relkind = 'S' and relpersistence = 'u'
  union all
  select tableoid, oid, 0, 'toast options ' || (select reloptions::text from pg_class where oid = c.reltoastrelid) from pg_class c where oid >= 16384 and reltoastrelid <> 0
  union all
  select 'pg_class'::regclass::oid, indexrelid, 0, 'clustered' from pg_index where indisclustered
  union all
  select classid, objid, 0, 'owned by ' || pg_describe_object(refclassid, refobjid, refobjsubid)
  from pg_depend join pg_sequence on (classid, objid) = ('pg_class'::regclass, seqrelid) and deptype = 'a'
  union all
  -- pg_dump leaves out what belongs to an extension, and it is dropped with the extension.
  select classid, objid, 0, 'goes with ' || pg_describe_object(refclassid, refobjid, 0)
  from pg_depend join pg_extension e on (refclassid, refobjid) = (e.tableoid, e.oid) and deptype in ('e', 'x')
  where classid in ('pg_class'::regclass, 'pg_proc'::regclass, 'pg_namespace'::regclass) and objid >= 16384
),
-- A sequence, with the integer column that it fills.
sequence as (
  select array_to_string(r.path, '.') as name, format('%I.%I', r.path[1], r.path[2]) as source, r.oid::bigint, t.name as "on",
    seqincrement as step, seqcache as cache, seqcycle as cycles,
    case when t.relkind in ('r', 'p') and atttypid in ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)
      then format('select %s(%I) from %I.%I', case when seqincrement > 0 then 'max' else 'min' end, attname, t.path[1], t.path[2]) end as last_row
  from relation r
  join pg_sequence on seqrelid = r.oid
  left join pg_depend d on (classid, objid, refclassid) = (r.class, r.oid, r.class) and deptype in ('a', 'i')
  left join relation t on t.oid = refobjid
  left join pg_attribute on (attrelid, attnum) = (refobjid, refobjsubid)
),
-- The tables whose rows are compared.
data as (
  select r.name, r.own,
    -- Migrating, signing in and the platform's triggers add rows to these.
    not r.own and r.name in ('supabase_migrations.schema_migrations', 'supabase_migrations.seed_files', 'auth.sessions', 'auth.refresh_tokens',
      'auth.mfa_amr_claims', 'auth.mfa_challenges', 'auth.one_time_tokens', 'auth.flow_state', 'auth.audit_log_entries',
      'net.http_request_queue', 'supabase_functions.hooks', 'realtime.messages') as log,
    case when relkind = 'r' then array[format('%I.%I', path[1], path[2])]
      else array(select format('%I.%I', path[1], path[2]) from pg_partition_tree(r.oid) join relation leaf on leaf.oid = relid where leaf.relkind = 'r') end as sources,
    array(select attname from pg_attribute where attrelid = r.oid and attnum > 0 and not attisdropped
      -- Signing in sets these.
      and not (r.name in ('auth.users', 'auth.identities') and attname in ('last_sign_in_at', 'updated_at')) order by attnum) as columns,
    array(select attname from pg_constraint join pg_attribute on attrelid = conrelid and attnum = any (conkey)
      where conrelid = r.oid and contype = 'p' order by attnum) as key
  from relation r
  where relkind in ('r', 'p') and not relispartition
)
select json_build_object(
  'objects', (select json_agg(o) from (
    select concat_ws('/', class, oid, part) as id, kind, noun, path, "on", own, pg_get_userbyid(owner) as owner, acl::text[], definition from object
  ) as o),
  'details', (select json_object_agg(id, lines) from (
    select concat_ws('/', class, oid, part), array_agg(line order by line) from detail where line is not null group by 1
  ) as d (id, lines)),
  'parts', (select json_agg(array[concat_ws('/', classid, objid, objsubid), concat_ws('/', refclassid, refobjid, refobjsubid)])
    from pg_depend where objid >= 16384 and deptype in ('a', 'i', 'e', 'P')),
  'comments', (select json_object_agg(id, description) from (
    select concat_ws('/', classoid, objoid, objsubid), description from pg_description where objoid >= 16384 or classoid in ('pg_namespace'::regclass, 'pg_largeobject'::regclass)
    union all select concat_ws('/', classoid, objoid, 0), description from pg_shdescription
  ) as c (id, description)),
  'tables', (select json_agg(data order by name) from data),
  'sequences', (select json_agg(sequence order by name) from sequence),
  'server', pg_postmaster_start_time(),
  'next_xid', xid(pg_snapshot_xmax(pg_current_snapshot()))
)
