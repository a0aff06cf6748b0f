version: "2"

run:
  build-tags: [clibs, slow]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocritic:
      disabled-checks: [argOrder] # a constant first is how an abbreviation is matched
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # A failed Close or deadline leaves nothing to do, or shows in the next
      # read or write.
      - linters: [errcheck]
        text: 'Error return value of `.*\b(Close|Set(Read|Write)?Deadline)` is not checked'
      # It fires on the code that cgo generates for pointer arguments.
      - linters: [gocritic]
        path: internal/testkit/clib/
        text: dupSubExpr
      # A test helper may take what only one caller varies.
      - linters: [unparam]
        path: _test\.go

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
