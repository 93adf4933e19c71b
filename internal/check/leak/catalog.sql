-- The words of the schema, which the catalog shows to every user.
select coalesce(json_agg(words), '[]') from (
  select relname::text from pg_class where oid >= 16384 and relkind in ('r', 'p', 'v', 'm', 'f')
  union select attname from pg_attribute where attrelid >= 16384 and attnum > 0
  union select enumlabel from pg_enum
  union select pg_get_constraintdef(oid) from pg_constraint where oid >= 16384 and contype = 'c'
  union select pg_get_expr(adbin, adrelid) from pg_attrdef
  union select concat_ws(' ', polname, pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)) from pg_policy
  union select description from pg_description where objoid >= 16384 and classoid in ('pg_class'::regclass, 'pg_policy'::regclass)
  union select pg_get_viewdef(oid) from pg_class where oid >= 16384 and relkind in ('v', 'm')
  union select nspname from pg_namespace
  union select rolname from pg_roles
) as schema (words)
