create extension citext schema extensions;
-- breaks: hstore
create extension hstore schema public;
