-- A list of bad names is never complete, so the catalog decides: every volatile
-- function of PostgreSQL or an extension is risky. A project's functions are
-- volatile by default, and the read-only transaction is what holds those.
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
    else p.prokind = 'f' and regexp_replace(regexp_replace(pg_get_functiondef(p.oid), '/\*.*?\*/', ' ', 'g'), '--[^\n]*', ' ', 'g') ~* (
      'set_config"?\s*\(\s*''+(role|session_authorization|request\.jwt)'
      '|(;|\$|''|\mbegin|\mthen|\melse|\mloop)\s*(re)?set\s+(local\s+|session\s+)?(role\M|authorization|"?request\.jwt)')
  end
