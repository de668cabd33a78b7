version: "2"

linters:
  default: standard
  enable:
    - asciicheck
    - bidichk
    - copyloopvar
    - errorlint
    - gocritic
    - makezero
    - misspell
    - nilerr
    - nolintlint
    - predeclared
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: error-strings
        - name: error-return
        - name: indent-error-flow
        - name: receiver-naming
        - name: unreachable-code
        - name: unused-parameter
        - name: var-naming
    staticcheck:
      dot-import-whitelist:
        - github.com/domkeep/domkeep/internal/test/testkit

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
