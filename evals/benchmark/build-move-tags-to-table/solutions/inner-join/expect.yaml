about: Contacts with no tags vanish from the home screen.
fails: [home-screen-kept, other-home-screen-kept, last-tag-removable, namesakes-stay-apart]
