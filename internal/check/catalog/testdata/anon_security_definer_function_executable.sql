create function as_caller() returns int language sql return 1;
create function members_only() returns int language sql security definer return 1;
revoke all on function members_only from anon, public;
create function private.helper() returns int language sql security definer return 1;
create function on_sign_up() returns trigger language plpgsql security definer as 'begin return new; end';
-- breaks: public.through_public()
create function through_public() returns int language sql security definer return 1;
revoke all on function through_public from anon;
