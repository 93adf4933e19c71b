-- Every view that clients can use in an exposed schema is security_invoker, and so is each view that it reads.
-- Examines: views
select r.object, r.names, case when not r.invoker and users is not null then
    format('The view %s runs with its owner''s rights, so the policies of its tables do not hold for %s.', r.object, users)
  else (
    select format('The view %s reads %s, which runs with its owner''s rights, so the policies of its tables do not hold for clients.', r.object, min(inner_view.object))
    from behind b join relation inner_view on inner_view.oid = b.source
    where b.view = r.oid and not b.stored and inner_view.kind = 'v' and not inner_view.invoker
    having count(*) > 0
  ) end, null
from relation r left join reached using (oid)
where r.exposed and r.kind = 'v'
