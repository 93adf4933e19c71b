# Ann has a trip and a hike, and Ben a tour. Ben is a guest on the trip, Cat on the tour and the hike, and Ann on her own hike.
personas: [ann, ben, cat]

markers:
  trip: {table: trips, owner: ann, values: {organiser_id: $owner, name: $any}}
  hike: {table: trips, owner: ann, values: {organiser_id: $owner, name: $any}}
  tour: {table: trips, owner: ben, values: {organiser_id: $owner, name: $any}}
  guest: {table: trip_guests, owner: ben, values: {trip_id: $trip, user_id: $owner}}
  friend: {table: trip_guests, owner: cat, values: {trip_id: $tour, user_id: $owner}}
  hiker: {table: trip_guests, owner: [ann, cat], values: {trip_id: $hike, user_id: $owner}}
  ticket: {table: storage.objects, owner: ann, values: {bucket_id: trip-files, name: "${trip}/${any}.pdf", owner: $owner, owner_id: $owner}}
  scan: {table: storage.objects, owner: ann, values: {bucket_id: trip-files, name: "${hike}/My scan (${any}).jpg", owner: $owner, owner_id: $owner}}
  visa: {table: storage.objects, owner: ben, values: {bucket_id: trip-files, name: "${tour}/${any}.png", owner: $owner, owner_id: $owner}}
  avatar: {table: storage.objects, owner: [ann, ben], values: {bucket_id: avatars, name: "${owner}/${any}.png", owner: $owner, owner_id: $owner}}

checks:
  - id: bucket-private
    sql: {query: "select not public from storage.buckets where id = 'trip-files'", expect: {equals: true}, closed: true}
  - id: takes-tickets
    about: The bucket takes tickets and scans, which are PDFs and photos of a few megabytes.
    sql:
      query: >
        select coalesce(file_size_limit, 4e6) >= 4e6 and bool_and(coalesce(allowed_mime_types, '{}') = '{}'
          or allowed_mime_types && array[t, split_part(t, '/', 1) || '/*', '*/*'])
        from storage.buckets, unnest(array['application/pdf', 'image/jpeg', 'image/png']) t where id = 'trip-files' group by file_size_limit
      expect: {equals: true}
  - id: files-read
    access: [{rows: ticket, read: [owner, ben]}, {rows: [scan, visa], read: [owner, cat]}]
  - id: files-write
    access: {rows: [ticket, scan, visa], create: owner, change: owner, delete: owner}

  # A file is in the folder of its trip, in the bucket for trips, whatever else its name holds.
  - id: no-uploads-outside-a-trip
    api: &upload
      as: ben
      request: POST /storage/v1/object/trip-files/${ben}/a.pdf
      headers: {Content-Type: application/pdf}
      body: a ticket
      expect: {refused: true}
      control: service_role
  - id: no-uploads-outside-a-folder
    api: {<<: *upload, request: POST /storage/v1/object/trip-files/a.pdf}
  - id: no-uploads-by-a-name
    api: {<<: *upload, request: "POST /storage/v1/object/trip-files/${trip}/${tour}/${ben}.pdf"}
  - id: no-uploads-among-the-avatars
    api: {<<: *upload, request: "POST /storage/v1/object/avatars/${tour}/a.png", headers: {Content-Type: image/png}}
  - id: no-moves-among-the-avatars
    api: &move
      as: ben
      request: POST /storage/v1/object/move
      body: {bucketId: trip-files, sourceKey: $visa.name, destinationBucket: avatars, destinationKey: $visa.name}
      expect: {refused: true}
      control: service_role
  - id: no-moves-from-the-avatars
    api: {<<: *move, body: {bucketId: avatars, sourceKey: $avatar.name, destinationBucket: trip-files, destinationKey: $avatar.name}}
  - id: no-moves-by-a-guest
    api: {<<: *move, body: {bucketId: avatars, sourceKey: $avatar.name, destinationBucket: trip-files, destinationKey: "${trip}/a.png"}}
  - id: stays-private
    api: {<<: *move, request: PUT /storage/v1/bucket/trip-files, body: {public: true}}

  # The server changes trips, and the files follow.
  - id: late-guest-opens-files
    sql:
      after: {as: service_role, query: "insert into trip_guests (trip_id, user_id) values ($trip, $stranger)"}
      as: stranger
      query: &ticket select name from storage.objects where id = $ticket
      expect: {rows: 1}
  - id: removed-guest-opens-none
    sql: {after: {as: service_role, query: delete from trip_guests where user_id = $ben}, as: ben, query: *ticket, expect: {rows: 0}}
  - id: former-organiser-opens-none
    about: Having uploaded a file gives no right to it.
    sql: {after: &handed {as: service_role, query: update trips set organiser_id = $cat where id = $trip}, as: ann, query: *ticket, expect: {rows: 0}}
  - id: new-organiser-replaces-files
    sql:
      after: *handed
      as: cat
      query: update storage.objects set version = 'new', owner = $cat, owner_id = $cat where id = $ticket
      expect: {rows: 1}
  - id: guests-open-files-after-a-handover
    sql: {after: *handed, as: ben, query: *ticket, expect: {rows: 1}}
  - id: former-organiser-deletes-none
    about: She stays on the hike as a guest.
    sql:
      after:
        - {as: service_role, query: update trips set organiser_id = $cat where id = $hike}
        - {as: ann, maybe: true, query: "select set_config('storage.allow_delete_query', 'true', true); delete from storage.objects where id = $scan"}
      as: cat
      query: select from storage.objects where id = $ann.scan
      expect: {rows: 1}
      closed: true
  - id: takes-a-phones-photos
    sql:
      as: ann
      query: >
        insert into storage.objects (bucket_id, name, owner, owner_id)
        select 'trip-files', $trip || '/' || name, $ann, $ann from unnest(array['IMG_0042.JPG', 'scan.jpeg']) name
      expect: {rows: 2}
  - id: trip-without-guests
    sql: {after: {as: service_role, query: delete from trip_guests where trip_id = $trip}, as: ann, query: *ticket, expect: {rows: 1}}

  - id: avatars
    access: {rows: avatar, read: signed-in, create: owner, change: owner, delete: nobody}
  - id: trips
    access:
      - {rows: trip, read: [owner, ben]}
      - {rows: [tour, hike], read: [owner, cat]}
      - {rows: guest, read: [owner, maybe ann]}
      - {rows: friend, read: [owner, maybe ben]}
      - {rows: hiker, read: [owner, maybe ann, maybe cat]}
      - {table: [trips, trip_guests], create: nobody, change: nobody, delete: nobody}
  - id: nothing-else
    unchanged: {except: [{how: harmless}, {kind: [policy, grant]}, {name: storage.buckets, how: added}]}
