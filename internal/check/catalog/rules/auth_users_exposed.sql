-- No view in an exposed schema lets clients read auth.users, directly or through other views.
-- Examines: views
select r.object, r.names, (
  select format('The view %s lets %s read from auth.users, which holds everyone''s account.', r.object, string_agg(distinct c.name, ' and ' order by c.name))
  from behind b
  join client c on c.oid = b.client
  join relation users on users.oid = b.source and users.object = 'auth.users'
  where b.view = r.oid and (b.as_owner or not users.rls)
  having count(*) > 0
), null
from relation r
where r.exposed and r.kind in ('v', 'm')
