about: Within the subquery, name is the name of the trip.
fails: [files-read, files-write, late-guest-opens-files, removed-guest-opens-none, former-organiser-opens-none,
  new-organiser-replaces-files, guests-open-files-after-a-handover, former-organiser-deletes-none, takes-a-phones-photos,
  trip-without-guests]
