-- No table has two permissive policies for the same client role and command, since a query must then evaluate each.
-- Examines: tables
select r.object, r.names, overlap.says, null
from relation r left join lateral (
  select format('The table %s has several permissive policies for %s by %s, and each is evaluated for every row: %s.',
    r.object, action.word, c.name, string_agg(format('"%s"', p.polname), ', ' order by p.polname))
  from client c, (values ('r', 'SELECT'), ('a', 'INSERT'), ('w', 'UPDATE'), ('d', 'DELETE')) as action (code, word), pg_policy p
  where p.polrelid = r.oid and p.polpermissive and p.polcmd::text in (action.code, '*')
    and exists (select from unnest(p.polroles) as role where case when role = 0 then true else pg_has_role(c.oid, role, 'usage') end)
  group by c.name, action.word
  having count(*) > 1
) as overlap (says) on true
where r.own and r.kind in ('r', 'p')
