-- Every function and procedure sets its own search_path.
-- Examines: functions
select object, names, case when not exists (select from unnest(settings) as setting where starts_with(setting, 'search_path=')) then
  format('The function %s does not set its search_path, so its caller decides what the names in it mean.', object)
  end, null
from routine
where own
