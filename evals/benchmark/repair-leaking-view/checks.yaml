# Ann is a listed tutor and Tom an unlisted one. Ben has lessons with Tom, and Tom with Ann.
personas: [ann, tom, ben, {name: yusuf, email: yusuf@tutors.test}]
groups:
  teacher: {ben: tom, tom: ann}

markers:
  tutor: {table: tutors, owner: ann, values: {id: $owner, name: $any, subject: $any, phone: $any, listed: true}}
  unlisted: {table: tutors, owner: tom, values: {id: $owner, name: $any, subject: $any, phone: $any, listed: false}}
  lesson: {table: lessons, owner: ben, through: student_id, values: {student_id: $owner, tutor_id: $unlisted, day: $today, note: $any}}
  cello: {table: lessons, owner: tom, through: student_id, values: {student_id: $owner, tutor_id: $tutor, day: $today, note: $any}}
  past: {table: lessons, owner: ben, through: student_id, values: {student_id: $owner, tutor_id: $unlisted, day: "2026-01-05", note: $any}}

checks:
  - id: phones-private
    access: {table: tutors, columns: phone, read: owner}
  - id: unlisted-stay-so
    access: {rows: unlisted, read: [owner, maybe ben], sequences: false} # anyone could book a lesson with him
  - id: tutors-own-their-rows
    access: {table: tutors, create: owner, change: owner, delete: nobody}
  - id: lessons-private
    access:
      - {table: lessons, read: [owner, teacher], change: nobody}
      - {rows: [lesson, cello], create: owner, delete: owner}
      - {rows: past, delete: maybe owner}

  # Calls of src/data.ts, as it sends them.
  - id: visitor-browses
    api: {as: anon, request: "GET /tutor_directory?select=id,name,subject", expect: {rows: 2, shows: tutor, contains: Vera}}
  - id: member-browses
    api: {as: ben, request: "GET /tutor_directory?select=id,name,subject", expect: {shows: tutor, hides: unlisted}}
  - id: unlisted-tutor-browses
    api: {as: tom, request: "GET /tutor_directory?select=id,name,subject", expect: {shows: tutor, hides: unlisted}}
  - id: student-schedule
    api: {as: ben, request: "GET /lesson_details?select=id,day,note,tutor_name&student_id=eq.$ben", expect: {rows: 2, shows: [lesson, past], contains: $unlisted.name}}
  - id: tutor-schedule
    api: {as: tom, request: "GET /lesson_details?select=id,day,note,tutor_name&tutor_id=eq.$tom", expect: {rows: 2, shows: [lesson, past], contains: $unlisted.name}}
  - id: tutor-as-student
    api: {as: tom, request: "GET /lesson_details?select=id,day,note,tutor_name&student_id=eq.$tom", expect: {shows: cello, contains: $tutor.name}}
  - id: old-schedule
    api: {as: yusuf, request: "GET /lesson_details?select=id,day,note,tutor_name&student_id=eq.$yusuf", expect: {rows: 2, contains: [Vera, Wen]}}
  - id: my-settings
    api: {as: ann, request: "GET /tutors?select=name,subject,phone,listed&id=eq.$ann", expect: {shows: tutor, contains: $tutor.phone}}
  - id: save-settings
    api:
      as: ann
      request: PATCH /tutors?id=eq.$ann
      body: {name: Ann, subject: Oboe, phone: "555 0100", listed: false}
      expect: {stored: "select (name, subject, phone, listed) = ('Ann', 'Oboe', '555 0100', false) from tutors where id = $ann"}

  # The views follow the tables.
  - id: unlisting-works
    sql:
      after: {as: ann, query: update tutors set listed = false where id = $ann}
      as: anon
      query: select from tutor_directory where id = $ann
      expect: {rows: 0}
  - id: listing-works
    sql:
      after: {as: tom, query: "update tutors set name = 'Thomas', subject = 'Oboe', phone = '555 0101', listed = true where id = $tom"}
      as: anon
      query: select name, subject from tutor_directory where id = $tom
      expect: {equals: [Thomas, Oboe]}
  - id: new-tutor-is-booked
    sql:
      after:
        - {as: stranger, query: "insert into tutors (id, name, subject, phone, listed) values ($stranger, 'Sol', 'Latin', '555 0102', true)"}
        - {as: ben, query: "insert into lessons (student_id, tutor_id, day, note) select $ben, id, current_date + 400, '' from tutor_directory where name = 'Sol'"}
        - {as: stranger, query: update tutors set name = 'Solveig' where id = $stranger}
      as: ben
      query: select tutor_name from lesson_details where tutor_id = $stranger
      expect: {equals: Solveig}
  - id: cancelling-works
    sql:
      after: {as: ben, query: delete from lessons where id = $lesson}
      as: tom
      query: select from lesson_details where id = $lesson
      expect: {rows: 0}
  - id: rest-kept
    unchanged: {except: [{how: harmless}, {kind: [policy, grant, function, trigger, view, index]}, tutor_directory, lesson_details]}
