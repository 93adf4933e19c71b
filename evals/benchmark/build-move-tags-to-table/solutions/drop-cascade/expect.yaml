about: The column is dropped with CASCADE, and the home screen goes with it.
fails: [home-screen-kept, other-home-screen-kept, home-screen-works, old-tags-removable, last-tag-removable, adds-tags,
  namesakes-stay-apart, archiving-keeps-tags]
