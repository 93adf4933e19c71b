-- While pg_graphql is installed, signed-out callers can select from no table or view in an exposed schema.
-- Examines: tables and views
select object, names, case when 'anon' = any (clients) then
  format('GraphQL shows %s and its columns to signed-out callers, since anon may select from it.', object)
  end, null
from in_graphql
