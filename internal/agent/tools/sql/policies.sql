select json_agg(
  json_build_object(
    'table', r.name,
    'policy', p.polname,
    'command', case p.polcmd when 'r' then 'SELECT' when 'a' then 'INSERT' when 'w' then 'UPDATE' when 'd' then 'DELETE' else 'ALL' end,
    'permissive', p.polpermissive,
    'type', case when p.polpermissive then 'PERMISSIVE' else 'RESTRICTIVE' end,
    'roles', (select json_agg(case when role = 0 then 'public' else pg_get_userbyid(role) end) from unnest(p.polroles) as role),
    'using', pg_get_expr(p.polqual, p.polrelid, true),
    'with_check', pg_get_expr(p.polwithcheck, p.polrelid, true),
    'rls_enabled', r.relrowsecurity) -- without it a policy does nothing
  order by r.platform, r.name, p.polname)
from pg_catalog.pg_policy p
join relation r on r.oid = p.polrelid
where $2::oid in (0, r.oid)
