-- While pgmq_public or pgmq is exposed, no queue that clients can use has row level security off.
-- Examines: queues
select object, names || substr(name, 3), case when not rls and users is not null and exists (select from served where name in ('pgmq', 'pgmq_public')) then
  format('The queue %s has row level security off, so %s can reach every message through the API.', object, users)
  end, null
from relation left join reached using (oid)
where schema = 'pgmq' and starts_with(name, 'q_') and kind in ('r', 'p')
