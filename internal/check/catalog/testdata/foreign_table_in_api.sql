call _pgtrial.create_extension('postgres_fdw', 'extensions', false, false);
create server elsewhere foreign data wrapper postgres_fdw;
create foreign table staff_only (id int) server elsewhere;
revoke all on staff_only from anon, authenticated;
create foreign table private.hidden (id int) server elsewhere;
-- breaks: public.plain
create foreign table plain (id int) server elsewhere;
