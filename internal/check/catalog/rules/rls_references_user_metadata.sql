-- No policy relies on user_metadata, which users can edit, by itself or through the functions and views that it uses.
-- Examines: policies
with recursive
code (class, oid, object, name, body) as (
  select 'pg_proc'::regclass, oid, object, name, body from routine
  union all
  select 'pg_class'::regclass, oid, object, name, pg_get_viewdef(oid) from relation where kind in ('v', 'm') and not packaged
),
-- The catalog does not record what a quoted body uses, so from there on names are followed.
used (policy, object, body) as (
  select p.oid, c.object, c.body
  from policy p
  join pg_depend d on d.classid = 'pg_policy'::regclass and d.objid = p.oid
  join code c on (c.class, c.oid) = (d.refclassid, d.refobjid)
  union
  select u.policy, c.object, c.body
  from used u
  join code c on u.body ~* ('\m' || regexp_replace(c.name, '\W', '\\\&', 'g') || case when c.class = 'pg_proc'::regclass then '"?\s*\(' else '\M' end)
)
select p.object, p.names, (
  select format('The policy "%s" on %s relies on user_metadata%s, which users can set to anything.', p.name, p.relation, ' through ' || place)
  from (select null, concat_ws(' ', p.qual, p.with_check) union all select object, body from used where policy = p.oid) as piece (place, body)
  -- As a key or in a path: storage.objects has a column of the same name.
  where body ~* '(''|\{\s*"?|\$\."?|claim\.)user_metadata\M|\mraw_user_meta_data\M'
  order by place nulls first limit 1
), null
from policy p
