- id: couldfail-static
  name: couldfail (reads the change)
  entry: couldfail check --static --base HEAD --fail-on refuted
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
- id: couldfail
  name: couldfail
  # pre-commit activates the hook's own environment, which is not the project's.
  entry: bash -c 'tool=$(command -v couldfail); PATH=${PATH#*:}; unset VIRTUAL_ENV; exec "$tool" check "$@"' couldfail
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-push, manual]
