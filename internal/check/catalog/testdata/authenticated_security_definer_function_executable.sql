create function staff_only() returns int language sql security definer return 1;
revoke all on function staff_only from authenticated, public;
-- breaks: public.lookup(text)
create function lookup(name text, out n int) language sql security definer return 1;
