-- A list of bad names is never complete, so the catalog decides: every volatile
-- function of PostgreSQL or an extension is risky. A project's functions are
-- volatile by default, and the read-only transaction is what holds those.
--
-- On plain PostgreSQL, the comment on _pgtrial lists the settings that say who is acting. A function that sets one of
-- those, or one whose name it computes, is risky, and so is each function that calls it.
with recursive identity (names) as (
  select string_agg(regexp_replace(setting ->> 'Name', '\W', '\\\&', 'g'), '|')
  from json_array_elements(nullif(obj_description(to_regnamespace('_pgtrial'), 'pg_namespace')::jsonb -> 'Settings', 'null')::json) as setting
), code as materialized (
  select p.oid, p.proname, replace(coalesce(pg_get_function_sqlbody(p.oid), p.prosrc), '"', '') as body
  from pg_catalog.pg_proc p, identity where p.oid >= 16384 and names is not null
), switches as (
  select oid, proname from code, identity
  where body ~* ('set_config\s*\(\s*([^''\s]|''+(' || names || ')''|''[^'']*''\s*\|\|)|\m(re)?set\s+(local\s+|session\s+)?(' || names || ')\M')
    or body ~* '\mexecute\M' and body ~* '(''|\$\w*\$)\s*(re)?set\s+(local\s+|session\s+)?(%|''|\$)'
  union
  select code.oid, code.proname from switches, code
  where strpos(lower(body), lower(switches.proname)) > 0 and body ~* ('\m' || regexp_replace(switches.proname, '\W', '\\\&', 'g') || '\s*\(')
)
select json_agg(json_build_object(
  'schema', n.nspname,
  'name', p.proname,
  'on_path', n.nspname = any (current_schemas(true)),
  'unary', p.pronargs > 0 and p.pronargs - p.pronargdefaults <= 1,
  'project', p.oid >= 16384 and e.objid is null))
from pg_catalog.pg_proc p
join pg_catalog.pg_namespace n on n.oid = p.pronamespace
left join pg_catalog.pg_depend e on (e.classid, e.objid, e.deptype) = (p.tableoid, p.oid, 'e')
where (p.oid >= 16384 or p.provolatile = 'v')
  and not 'internal'::regtype = any (p.proargtypes) -- SQL cannot call those
  and p.prorettype <> 'trigger'::regtype
  and case
    when p.oid < 16384 then true
    -- These extension functions are marked stable, and run the SQL that they are given.
    when e.objid is not null then p.provolatile = 'v' or p.proname ~ '^(crosstab\d?|connectby|xpath_table)$'
    when p.oid in (select oid from switches) then true
    else p.prokind = 'f' and regexp_replace(regexp_replace(pg_get_functiondef(p.oid), '/\*.*?\*/', ' ', 'g'), '--[^\n]*', ' ', 'g') ~* (
      'set_config"?\s*\(\s*''+(role|session_authorization|request\.jwt)'
      '|(;|\$|''|\mbegin|\mthen|\melse|\mloop)\s*(re)?set\s+(local\s+|session\s+)?(role\M|authorization|"?request\.jwt)')
  end
