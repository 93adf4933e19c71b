-- Vectors are stored as their text, and distances are exact. Only a base type
-- can take a size, as in vector(384), so each is one, built on text's own routines.

do $$
declare
  t text;
  element text;
begin
  foreach t in array array['vector', 'halfvec'] loop
    execute replace($type$
      create type @schema@.@type@;
      create function @schema@.@type@_in(cstring) returns @schema@.@type@ language internal immutable strict as 'textin';
      create function @schema@.@type@_out(@schema@.@type@) returns cstring language internal immutable strict as 'textout';
      create type @schema@.@type@ (
        input = @schema@.@type@_in, output = @schema@.@type@_out,
        typmod_in = varchartypmodin, typmod_out = varchartypmodout, internallength = variable, storage = extended);

      create function @schema@.@type@_to_float8(@schema@.@type@) returns float8[] language sql immutable strict
      return translate($1::text, '[]', '{}')::float8[];
      create function @schema@.vector_dims(@schema@.@type@) returns integer language sql immutable strict
      return cardinality(@schema@.@type@_to_float8($1));

      -- A type modifier is the size plus 4, as for varchar.
      create function @schema@.@type@(@schema@.@type@, integer, boolean) returns @schema@.@type@ language plpgsql immutable strict as $f$
      declare
        size integer := cardinality(translate($1::text, '[]', '{}')::float8[]);
      begin
        if size <> $2 - 4 then
          raise data_exception using message = format('expected %s dimensions, not %s', $2 - 4, size);
        end if;
        return $1;
      end $f$;
      create cast (@schema@.@type@ as @schema@.@type@) with function @schema@.@type@(@schema@.@type@, integer, boolean) as implicit;

      create function @schema@.inner_product(@schema@.@type@, @schema@.@type@) returns float8 language sql immutable strict
      return (select sum(a * b) from unnest(@schema@.@type@_to_float8($1), @schema@.@type@_to_float8($2)) as pair (a, b));
      create function @schema@.l1_distance(@schema@.@type@, @schema@.@type@) returns float8 language sql immutable strict
      return (select sum(abs(a - b)) from unnest(@schema@.@type@_to_float8($1), @schema@.@type@_to_float8($2)) as pair (a, b));
      create function @schema@.l2_distance(@schema@.@type@, @schema@.@type@) returns float8 language sql immutable strict
      return (select sqrt(sum((a - b) ^ 2)) from unnest(@schema@.@type@_to_float8($1), @schema@.@type@_to_float8($2)) as pair (a, b));
      create function @schema@.cosine_distance(@schema@.@type@, @schema@.@type@) returns float8 language sql immutable strict
      return (select coalesce(1 - sum(a * b) / nullif(sqrt(sum(a * a) * sum(b * b)), 0), 'NaN')
              from unnest(@schema@.@type@_to_float8($1), @schema@.@type@_to_float8($2)) as pair (a, b));
      create function @schema@.@type@_negative_inner_product(@schema@.@type@, @schema@.@type@) returns float8 language sql immutable strict
      return -(select sum(a * b) from unnest(@schema@.@type@_to_float8($1), @schema@.@type@_to_float8($2)) as pair (a, b));

      create operator @schema@.<-> (leftarg = @schema@.@type@, rightarg = @schema@.@type@, function = @schema@.l2_distance);
      create operator @schema@.<+> (leftarg = @schema@.@type@, rightarg = @schema@.@type@, function = @schema@.l1_distance);
      create operator @schema@.<=> (leftarg = @schema@.@type@, rightarg = @schema@.@type@, function = @schema@.cosine_distance);
      create operator @schema@.<#> (leftarg = @schema@.@type@, rightarg = @schema@.@type@, function = @schema@.@type@_negative_inner_product);
    $type$, '@type@', t);

    foreach element in array array['real', 'float8', 'numeric', 'integer'] loop
      execute format($cast$
        create function @schema@.array_to_%1$s(%2$s[]) returns @schema@.%1$s language sql stable strict
        return translate($1::text, '{}', '[]')::@schema@.%1$s;
        create cast (%2$s[] as @schema@.%1$s) with function @schema@.array_to_%1$s(%2$s[]) as assignment;
      $cast$, t, element);
    end loop;
  end loop;
end
$$;

create cast (@schema@.vector as @schema@.halfvec) without function as implicit;
create cast (@schema@.halfvec as @schema@.vector) without function as assignment;
