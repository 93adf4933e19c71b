create table profiles (id uuid primary key references auth.users on delete cascade, name text, plan text not null default 'free');
create table todos (
  id bigint generated always as identity primary key,
  owner uuid not null default auth.uid() references profiles on delete cascade,
  title text not null,
  done boolean not null default false
);
create table reports (title text);
insert into reports values ('For paying users');

alter table profiles enable row level security;
alter table todos enable row level security;
alter table reports enable row level security;
create policy own on profiles for select using (id = auth.uid());
create policy own on todos to authenticated using (owner = auth.uid());
create policy paid on reports for select using (auth.jwt() ->> 'plan' = 'pro');

create function make_profile() returns trigger language plpgsql security definer set search_path = '' as $$
begin
  insert into public.profiles (id, name) values (new.id, new.raw_user_meta_data ->> 'name');
  return new;
end
$$;
create trigger make_profile after insert on auth.users for each row execute function make_profile();

create function add_plan(event jsonb) returns jsonb language sql stable security definer set search_path = ''
return jsonb_set(event, '{claims,plan}', (select to_jsonb(plan) from public.profiles where id = (event ->> 'user_id')::uuid));

create function count_todos(finished boolean) returns bigint language sql stable
return (select count(*) from todos where done = finished);
