-- No SECURITY DEFINER function in an exposed schema can be called by signed-in callers; trigger functions cannot be called.
-- Examines: functions
select object, names, case when 'authenticated' = any (clients) then
  format('The function %s runs with its owner''s rights, past every policy, and signed-in callers can call it.', object)
  end, null
from run_as_owner
