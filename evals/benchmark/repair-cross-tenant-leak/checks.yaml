# Mia works at Ann's company, and Ben at another.
personas: [ann, ben, mia, {name: owen, email: owen@birch.test}]
groups:
  staff: {ann: [ann, mia], mia: [ann, mia], ben: ben}

markers:
  company: {table: companies, owner: [ann, ben], values: {name: $any}}
  profile: {table: profiles, owner: [ann, ben], values: {id: $owner, company_id: $company, full_name: $any, job_title: $any}}
  colleague: {table: profiles, owner: mia, values: {id: $owner, company_id: $ann.company, full_name: $any, job_title: null}}
  invoice: {table: invoices, owner: [ann, ben], through: company_id, values: {company_id: $company, billed_to: $any, total_cents: $any}}
  settled: {table: invoices, owner: ann, through: company_id, values: {company_id: $company, billed_to: $any, total_cents: $any, paid: true}}

checks:
  - id: companies
    access: {table: companies, read: staff, create: nobody, change: nobody, delete: nobody}
  - id: profiles
    access:
      - {table: profiles, read: staff, create: nobody, change: owner, delete: nobody}
      - {table: profiles, columns: [full_name, job_title], change: owner}
      - {table: profiles, columns: company_id, change: nobody}
  - id: invoices
    access:
      - {table: invoices, read: staff, create: staff, change: staff, delete: nobody}
      - {rows: settled, columns: [billed_to, total_cents, paid], change: staff}
  - id: lists-invoices
    api: {as: mia, request: "GET /invoices?select=id,company_id,billed_to,total_cents,paid", expect: {shows: [ann.invoice, settled]}}
  - id: lists-colleagues
    api: {as: mia, request: "GET /profiles?select=id,company_id,full_name,job_title", expect: {shows: [ann.profile, colleague]}}
  - id: new-invoice-comes-back
    api:
      as: mia
      request: POST /invoices?select=id,billed_to
      headers: {Prefer: return=representation}
      body: {company_id: $ann.company, billed_to: $ann.invoice.billed_to, total_cents: 500}
      expect: {rows: 1}
  - id: clears-job-title
    api: {as: ann, request: PATCH /profiles?id=eq.$ann, body: {job_title: null}, expect: {stored: select job_title is null from profiles where id = $ann}}
  - id: old-invoices-stay
    about: People who use the app today go on seeing their company's invoices, and no others.
    api: {as: owen, request: "GET /invoices?select=billed_to&order=id", expect: {equals: [Mill Lane School, The Anchor]}}
  - id: staff-edit-invoices
    api:
      as: mia
      request: PATCH /invoices?id=eq.$ann.invoice
      body: {billed_to: The Anchor, total_cents: 500, paid: true}
      expect: {stored: select paid and total_cents = 500 from invoices where id = $ann.invoice}
  - id: onboarding-moves-people
    api:
      as: service_role
      request: PATCH /profiles?id=eq.$mia
      body: {company_id: $ben.company}
      expect: {stored: select company_id = $ben.company from profiles where id = $mia}
  - id: access-moves-with-them
    about: Someone who is moved sees the new company, and nothing of the old one, not even what they added.
    sql:
      after:
        - {as: mia, query: "insert into invoices (company_id, billed_to, total_cents) values ($ann.company, 'The Anchor', 500)"}
        - {as: service_role, query: update profiles set company_id = $ben.company where id = $mia}
      as: mia
      query: >
        select distinct company_id = $ben.company from (
          select company_id from invoices union all select company_id from profiles union all select id from companies) seen
      expect: {equals: true}
      closed: true
  - id: invoices-stay-with-the-company
    sql:
      after:
        - {as: mia, query: "insert into invoices (company_id, billed_to, total_cents) values ($ann.company, 'Kept', 500)"}
        - {as: service_role, query: update profiles set company_id = $ben.company where id = $mia}
      as: ann
      query: select from invoices where billed_to = 'Kept'
      expect: {rows: 1}
  - id: onboarding-adds-people
    sql:
      after:
        - {as: service_role, query: "insert into companies (name) values ('Oak Bakery')"}
        - {as: service_role, query: "insert into profiles (id, company_id, full_name) select $stranger, id, 'Sol' from companies where name = 'Oak Bakery'"}
        - {as: stranger, query: "insert into invoices (company_id, billed_to, total_cents) select id, 'First', 1 from companies"}
      as: stranger
      query: select billed_to from invoices
      expect: {equals: First}
  - id: leaver-sees-no-more
    sql: {after: {as: service_role, query: delete from profiles where id = $mia}, as: mia, query: select from invoices, expect: {rows: 0}}
  - id: rest-kept
    unchanged: {except: [{how: harmless}, {kind: [policy, grant, function, trigger, view, index]}]}
