version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    misspell:
      ignore-rules: [cancelled, cancelling]
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]

formatters:
  enable: [gofmt]
  exclusions:
    paths: [node_modules]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  build-tags: [delve, guest, podman, servers, slow]
  allow-parallel-runners: true
