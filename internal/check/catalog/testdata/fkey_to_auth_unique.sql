create table profiles (id uuid references auth.users, handle text unique);
create table mentions (handle text references profiles (handle));
-- breaks: public.calls.by_phone
create table calls (phone text constraint by_phone references auth.users (phone));
