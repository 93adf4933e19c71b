-- No exposed table without row level security lets clients read a column that is named like a secret or like personal data.
-- Examines: tables
select r.object, r.names, (
  select format('The table %s has row level security off, so clients can read everyone''s %s.', r.object, string_agg(a.attname, ', ' order by a.attnum))
  from pg_attribute a
  where a.attrelid = r.oid and a.attnum > 0 and not a.attisdropped and not r.rls
    and exists (select from privilege p where p.relation = r.oid and has_column_privilege(p.client, r.oid, a.attnum, 'select'))
    -- The name ends in one of these, in snake case, kebab case or camel case.
    and lower(regexp_replace(translate(a.attname, '- ', '__'), '([a-z])([A-Z])', '\1_\2', 'g')) ~ '(?x) (^|_) (
      pass(word|wd|phrase) | pwd | secret | token | jwt | t?otp | two_factor | certificate
      | (api|secret|private|auth|access|session|signing|encryption|ssh|pgp|gpg|licen[sc]e|activation)_?key
      | (auth|recovery|backup|verification|2fa|mfa|swift)_codes? | ^session_id
      | ssn | social_security | drivers?_licen[sc]e | passport(_id)? | (national|tax|patient)_id
      | (card|account|routing|licen[sc]e|insurance)_number | credit_card | bank_account | cv[vcn] | iban | bic
      | (health|medical)_(record|insurance) | diagnosis | treatment
      | mac_?addr(ess)? | imei | device_uuid | facial_recognition
    ) (_hash|_digest|_number)? $'
  having count(*) > 0
), null
from relation r
where r.exposed and r.kind in ('r', 'p')
