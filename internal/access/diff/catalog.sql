-- All that can bear on access, as text to compare. $1 lists the exposed schemas, and $2 the platform's.
-- Requests log in as the role $3, and run as one that $5 lists. A signed-in user's is $4.
with clients as (
  select json_array_elements_text($5) as name
), spaces as (
  select n.oid, n.nspname, n.nspname in (select json_array_elements_text($2)) as platform,
    concat(n.nspname in (select json_array_elements_text($1)), (select array_agg(a::text order by a::text) from unnest(n.nspacl) a)) as access
  from pg_namespace n where n.nspname !~ '^pg_|^pgtrial_' and n.nspname not in ('information_schema', '_pgtrial', 'supabase_migrations')
), own_roles as (
  select * from pg_roles
  where oid > to_regnamespace('_pgtrial')::oid and rolname !~ '^pgtrial_' and (rolcanlogin or pg_has_role($3::name, oid, 'member'))
    and rolname not in (table clients)
), typed as (
  select t.oid, concat(
    (select array_agg(enumlabel order by enumsortorder) from pg_enum where enumtypid in (t.oid, t.typelem, t.typbasetype)),
    (select array_agg(pg_get_constraintdef(k.oid) order by conname) from pg_constraint k where contypid = t.oid)) as allowed
  from pg_type t where t.oid >= 16384 and (t.typtype in ('e', 'd') or t.typelem in (select oid from pg_type where typtype = 'e'))
), relations as (
  select c.*, s.nspname, s.platform, s.access from pg_class c join spaces s on s.oid = c.relnamespace
  where c.relkind in ('r', 'p', 'v', 'm', 'f') and c.relpersistence <> 't'
), parts (oid, kind, name, command, text) as (
  select oid, 'rls', '', '', concat(relrowsecurity, relforcerowsecurity) from relations
  union all
  select oid, 'schema', nspname, '', access from relations
  union all
  select c.oid, 'grants', '', '', concat(pg_get_userbyid(relowner), (select array_agg(a::text order by a::text) from unnest(relacl) a),
    (select array_agg(attname || a::text order by attname, a::text) from pg_attribute, unnest(attacl) a where attrelid = c.oid),
    (select array_agg(a::text order by a::text) from pg_depend d join pg_class s on s.oid = d.objid and s.relkind = 'S', unnest(s.relacl) a
      where (d.refclassid, d.refobjid, d.classid) = ('pg_class'::regclass, c.oid, 'pg_class'::regclass)))
  from relations c
  union all
  select c.oid, 'role', r.rolname, '', concat(r.rolbypassrls, held, c.relrowsecurity, (
    select array_agg(concat(polcmd, pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)) order by polname)
    from pg_policy where polrelid = c.oid and r.oid = any (polroles)))
  from relations c, own_roles r, lateral (
    select array_agg(p) as held from unnest(array['select', 'insert', 'update', 'delete']) p
    where case p when 'delete' then has_table_privilege(r.oid, c.oid, p) else has_any_column_privilege(r.oid, c.oid, p) end) h
  where held is not null and not c.platform
  union all
  select polrelid, 'policy', polname, polcmd::text, concat_ws(' ', polcmd, polpermissive,
    (select array_agg(id::regrole::text order by id::regrole::text) from unnest(polroles) id),
    pg_get_expr(polqual, polrelid), '/', pg_get_expr(polwithcheck, polrelid))
  from pg_policy
  union all
  select oid, 'view', '', '', concat(reloptions, pg_get_viewdef(oid)) from relations where relkind in ('v', 'm')
  union all
  select ev_class, 'rule', rulename, '', concat(ev_enabled, pg_get_ruledef(oid)) from pg_rewrite where rulename <> '_RETURN' and oid >= 16384
  union all
  select tgrelid, 'trigger', tgname, '', concat(tgenabled, ' ', substr(pg_get_triggerdef(oid), strpos(pg_get_triggerdef(oid), tgname) + length(tgname)))
  from pg_trigger where not tgisinternal
  union all
  select attrelid, 'column', attname, '', concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod), attnotnull, attidentity, t.allowed)
  from pg_attribute join relations c on c.oid = attrelid left join typed t on t.oid = atttypid where attnum > 0 and not attisdropped
  union all
  select adrelid, 'default', attname, '', concat(quote_ident(attname), ' ', pg_get_expr(adbin, adrelid))
  from pg_attrdef join pg_attribute on (attrelid, attnum) = (adrelid, adnum)
  union all
  select conrelid, case contype when 'f' then 'foreign key' else 'constraint' end, conname, '', pg_get_constraintdef(oid)
  from pg_constraint where contype in ('f', 'c', 'p', 'x') and conrelid >= 16384
  union all
  select indrelid, 'constraint', relname, '', substring(pg_get_indexdef(indexrelid) from ' USING .*')
  from pg_index join pg_class c on c.oid = indexrelid where indisunique and not indisprimary and indrelid >= 16384
  union all
  select inhparent, 'child', '', '', inhrelid::regclass::text from pg_inherits
), parts_of as (
  select oid, json_agg(json_build_object('kind', kind, 'name', name, 'command', command, 'text', text) order by kind, name, text) as parts
  from parts group by oid
)
select json_build_object(
  'objects', (select json_agg(o order by (o ->> 'oid')::bigint) from (
    select json_build_object(
      'oid', c.oid::bigint, 'id', nspname || '.' || relname, 'schema', nspname, 'name', relname, 'kind', relkind, 'platform', platform,
      'partition', relispartition, 'populated', relkind = 'm' and relispopulated,
      'columns', (
        select json_agg(json_build_object('number', attnum, 'name', attname, 'sql', format_type(atttypid, atttypmod),
          'generated', attgenerated <> '') order by attnum)
        from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped),
      'key', (
        select json_agg(attname) from pg_constraint k join pg_attribute on attrelid = conrelid and attnum = any (conkey)
        where conrelid = c.oid and contype = 'p'),
      'parents', (select json_agg(confrelid::bigint) from pg_constraint where conrelid = c.oid and contype = 'f'),
      'parts', p.parts) as o
    from relations c join parts_of p on p.oid = c.oid
    union all
    select json_build_object(
      'oid', p.oid::bigint, 'id', format('%I.%I(%s)', nspname, proname, oidvectortypes(proargtypes)), 'schema', nspname, 'name', proname,
      'kind', 'function', 'platform', platform,
      'shielded', prosecdef and (select rolbypassrls or rolsuper from pg_roles where oid = proowner),
      'unnamed', p.oid in (select oprcode from pg_operator where oid >= 16384 union all select castfunc from pg_cast where oid >= 16384),
      'columns', (
        select json_agg(json_build_object('number', place, 'name', coalesce(name, ''), 'sql', format_type(type, null)) order by place)
        from unnest(coalesce(proallargtypes, proargtypes::oid[]), proargnames, proargmodes) with ordinality as arg (type, name, mode, place)
        where coalesce(mode, 'i') in ('i', 'b', 'v')),
      'parts', coalesce((
        select jsonb_agg(jsonb_build_object('kind', 'role', 'name', rolname, 'text', rolname || md5(prosrc)) order by rolname) from own_roles r
        where prosecdef and not platform and has_function_privilege(r.oid, p.oid, 'execute')
          and not has_function_privilege($4::name, p.oid, 'execute')), '[]') || jsonb_build_array(
        json_build_object('kind', 'schema', 'name', nspname, 'text', access),
        json_build_object('kind', 'grants', 'text', (select array_agg(a::text order by a::text) from unnest(proacl) a)::text),
        json_build_object('kind', 'function', 'text', concat_ws(' ', pg_get_userbyid(proowner), prosecdef, provolatile, proisstrict, proconfig,
          pg_get_function_arguments(p.oid), pg_get_function_result(p.oid), coalesce(pg_get_function_sqlbody(p.oid), prosrc)))))
    from pg_proc p join spaces s on s.oid = pronamespace
    where prolang not in (select oid from pg_language where lanname in ('c', 'internal'))) every_object),
  'labels', (select json_object_agg(oid, enumlabel) from pg_enum),
  'sequences', (select json_agg(c.oid::regclass::text) from pg_class c join spaces s on s.oid = relnamespace where relkind = 'S'),
  'everywhere', concat(
    (select array_agg(concat(rolname, rolsuper, rolinherit, rolbypassrls) order by rolname) from pg_roles
      where rolname in (table clients) or rolname = $3::name),
    (select obj_description('_pgtrial'::regnamespace, 'pg_namespace')::jsonb - '{Schemas, SearchPath, Directory, Says}'::text[]),
    (select array_agg(m order by m) from pg_auth_members, concat(roleid::regrole, ' ', member::regrole) m
      where m !~ 'pgtrial_' and pg_get_userbyid(member) in (table clients)),
    (select array_agg(m order by m) from pg_db_role_setting, concat(setrole::regrole, setconfig) m where m !~ '^pgtrial_')),
  'pre_request', (
    select max(regexp_replace(setting, '.*[=.]|"', '', 'g')) from pg_db_role_setting, unnest(setconfig) setting
    where setting ^@ 'pgrst.db_pre_request='),
  'defaults', (
    select json_agg(distinct concat(defaclrole::regrole, defaclnamespace::regnamespace, defaclobjtype, a.grantee::regrole, a.privilege_type))
    from pg_default_acl, aclexplode(defaclacl) a where a.grantee = 0 or pg_get_userbyid(a.grantee) in (table clients)))
