# The whole vault is checked on every commit, since deleting one note can break a link in another.
- id: notefold-check
  name: notefold check
  description: Find problems and broken links in a vault of notes. Builds Notefold with cargo.
  entry: notefold check
  language: rust
  pass_filenames: false
  always_run: true
- id: notefold-check-installed
  name: notefold check
  description: Find problems and broken links in a vault of notes, with the notefold that is on the PATH.
  entry: notefold check
  language: system
  pass_filenames: false
  always_run: true
