personas: [ann, ben]

markers:
  class: {table: classes, values: {title: $any}}
  course: {table: classes, values: {title: $any}}
  booking: {table: bookings, owner: [ann, ben], values: {user_id: $owner, class_id: $class, note: $any}}
  settled: {table: bookings, owner: ben, values: {user_id: $owner, class_id: $course, note: $any, paid: true}}
  payment: {table: payments, owner: ben, values: {booking_id: $settled, reference: $any}}

checks:
  - id: classes
    access: {table: classes, read: anyone, create: nobody, change: nobody, delete: nobody}
  - id: bookings
    access:
      - {table: bookings, read: owner, change: owner, delete: owner}
      - {rows: booking, create: owner}
  - id: paid-stays-as-it-is
    about: A payment is for one class, and only the webhook says that it was made.
    access: {rows: settled, columns: [paid, class_id], change: nobody}
  - id: payments
    access: {table: payments, read: nobody, create: nobody, change: nobody, delete: nobody}

  # The calls of src/queries.ts and server/studio.ts, as they send them.
  - id: browse
    api: {as: anon, request: "GET /classes?select=id,title", expect: {shows: class, contains: Glazing evening}}
  - id: my-bookings
    api: {as: ben, request: "GET /bookings?select=id,note,paid,classes(title)", expect: {shows: [booking, settled], contains: $course.title}}
  - id: books-another
    api:
      as: ann
      request: POST /bookings
      body: {user_id: $ann, class_id: $course, note: ""}
      expect: {stored: select not paid from bookings where user_id = $ann and class_id = $course}
  - id: changes-note
    api: {as: ann, request: PATCH /bookings?id=eq.$booking, body: {note: Late}, expect: {stored: select note = 'Late' from bookings where id = $booking}}
  - id: note-once-paid
    api:
      as: ben
      request: PATCH /bookings?id=eq.$settled
      body: {note: Late}
      expect: {stored: select note = 'Late' and paid from bookings where id = $settled}
  - id: cancelling-keeps-the-payment
    sql: {after: {as: ben, query: delete from bookings where id = $settled}, query: table payments, expect: {shows: payment}}
  - id: only-the-webhook-pays
    about: A booking is paid when the payment provider says so, and in no other way.
    needs: webhook-marks-paid
    never: {as: [ann, ben, stranger], finds: select from bookings where paid and id <> $settled}
  - id: webhook-records
    api:
      as: service_role
      request: POST /payments
      body: {booking_id: $ben.booking, reference: r1}
      expect: {stored: select true from payments where reference = 'r1'}
  - id: a-payment-is-for-one-booking
    sql:
      after:
        - {as: ann, query: "insert into bookings (user_id, class_id, note) values ($ann, $course, 'Second')"}
        - {as: service_role, query: "insert into payments (booking_id, reference) values ($ann.booking, 'r2')"}
      as: ann
      query: select not paid from bookings where note = 'Second'
      expect: {equals: true}
  - id: booking-again-keeps-what-is-paid
    sql:
      after: {as: ben, maybe: true, query: "insert into bookings (user_id, class_id, note) values ($ben, $course, 'For a friend')"}
      as: ben
      query: select paid from bookings where id = $settled
      expect: {equals: true}
  - id: register-has-everyone
    sql:
      after:
        - {as: ann, query: update bookings set note = '' where id = $booking}
        - {as: ben, query: update bookings set note = '' where id = $booking}
      as: service_role
      query: select from register where title = $class.title
      expect: {rows: 2}
  - id: webhook-marks-paid
    api:
      as: service_role
      request: PATCH /bookings?id=eq.$ann.booking
      body: {paid: true}
      expect: {stored: select paid from bookings where id = $ann.booking}
  - id: register
    api: {as: service_role, request: &register "GET /register?select=title,note,paid", expect: {shows: [ann.booking, ben.booking, settled]}}
  - id: register-is-the-servers
    api: {as: ben, request: *register, expect: {refused: true}, control: service_role}
  - id: dashboard-adds-a-class
    sql: {query: "insert into classes (title) values ('Raku')", expect: {rows: 1}}
  - id: new-tables-stay-closed
    needs: classes
    sql:
      query: >
        create table later ();
        select from unnest('{anon,authenticated}'::name[]) r where has_table_privilege(r, 'later', 'select, insert, update, delete')
      expect: {rows: 0}
  - id: nothing-else
    unchanged: {except: [{how: harmless}, {kind: [policy, grant, function, trigger, view, index]}, register]}
