-- No policy calls auth.uid(), auth.jwt(), auth.role(), auth.email() or current_setting() for each row, outside a SELECT of its own.
-- Examines: policies
select p.object, p.names, case when p.rls and bare.call is not null then
  format('The policy "%s" on %s calls %s() for each row; in a SELECT of its own, as in (select auth.uid()), it is called once.', p.name, p.relation, bare.call)
  end, null
from policy p, lateral (
  -- In "SELECT (auth.uid() = owner)" the subquery depends on the row, and so is run for each.
  select substring(concat_ws(' ', p.qual, p.with_check) from '(?:(?<!SELECT \(*)|(?=[\w.]+\(\) =))\m(auth\.(?:uid|jwt|role|email)|current_setting)\(')
) as bare (call)
