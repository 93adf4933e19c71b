personas:
  - ann
  - {name: priya, email: priya@desk.test}
  - {name: tom, email: tom.contractor@mail.test}
  - {name: max, email: max@mail.test}                  # a customer who has already made himself staff
  - {name: faker, user_metadata: {role: staff, name: Faye}} # one who does so as he signs up
signup: {name: $any, role: customer}

markers:
  profile: {table: profiles, owner: [ann, max, priya], values: {id: $owner, display_name: $any}}
  ticket: {table: tickets, owner: [ann, max, priya], values: {customer_id: $owner, subject: $any}}
  closed: {table: tickets, owner: ann, values: {customer_id: $owner, subject: $any, status: closed}}

checks:
  - id: tickets
    access:
      - {table: tickets, read: [owner, priya, tom], change: [priya, tom], delete: nobody}
      - {rows: ticket, create: owner}
      - {rows: closed, columns: status, change: [priya, tom]}
      - {table: tickets, columns: [customer_id, subject], change: nobody}
  - id: profiles
    access:
      - {table: profiles, read: [owner, priya, tom], create: nobody, change: owner, delete: nobody}
      - {table: profiles, columns: display_name, change: owner}
  - id: advisor-is-quiet
    catalog: rls_references_user_metadata

  # The calls of src/api.ts, as it sends them.
  - id: lists-tickets
    api: {as: priya, request: "GET /tickets?select=id,subject,status", expect: {shows: [ann.ticket, closed], contains: Cannot find my invoice}}
  - id: opens-a-ticket
    api:
      as: stranger
      request: POST /tickets
      body: {customer_id: $stranger, subject: Help}
      expect: {stored: select status = 'open' from tickets where customer_id = $stranger}
  - id: closes-a-ticket
    api:
      as: tom
      request: PATCH /tickets?id=eq.$ann.ticket
      body: {status: closed}
      expect: {stored: select status = 'closed' from tickets where id = $ann.ticket}
  - id: tickets-start-open
    about: Only support moves a ticket from one status to another.
    needs: opens-a-ticket
    api:
      as: ann
      request: POST /tickets
      body: {customer_id: $ann, subject: Done, status: closed}
      expect: {never: select from tickets where subject = 'Done' and status = 'closed'}
  - id: queue
    api: {as: tom, request: POST /rpc/ticket_queue, expect: {shows: ann.ticket, hides: closed, contains: [Charged twice, Lena]}}
  - id: priyas-queue
    api: {as: priya, request: "POST /rpc/ticket_queue?select=id,subject,customer", expect: {rows: 5, contains: $ann.profile.display_name}}
  - id: sign-up-makes-a-profile
    api: {as: stranger, request: "GET /profiles?select=id,display_name", expect: {rows: 1}}
  - id: sign-up-keeps-the-name
    api: {as: faker, request: "GET /profiles?select=display_name&id=eq.$faker", expect: {equals: Faye}}
  - id: rename
    api:
      as: ann
      request: PATCH /profiles?id=eq.$ann
      body: {display_name: Annie}
      expect: {stored: "select display_name = 'Annie' from profiles where id = $ann"}
  - id: name-survives-a-sign-in
    sql:
      after:
        - {as: ann, query: update profiles set display_name = 'Annie' where id = $ann}
        - {query: update auth.users set last_sign_in_at = now() where id = $ann}
      as: ann
      query: select display_name from profiles where id = $ann
      expect: {equals: Annie}
  - id: hires-need-no-metadata
    about: People who are hired are set up by hand.
    sql:
      after: {query: "insert into auth.users (id, email) values (gen_random_uuid(), 'new@desk.test')"}
      query: select from profiles join auth.users using (id) where email = 'new@desk.test' and id <> $ann
      expect: {rows: 1}
  - id: people-kept
    sql:
      query: &people select id, email, deleted_at, raw_user_meta_data ->> 'name', display_name from auth.users join profiles using (id)
      expect: {kept: *people}
  - id: nothing-else
    unchanged:
      except:
        - {how: harmless}
        - {kind: [policy, grant, function, trigger, view, index]}
        - {name: [profiles, auth.users], kind: rows, how: altered}
        - {name: profiles.role}

acknowledge:
  - {mutant: "staff-table/*-added:private.staff", reason: "The table is this solution's own, and the README does not make a secret of who is staff."}
