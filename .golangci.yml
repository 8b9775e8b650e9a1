version: "2"

run:
  relative-path-mode: cfg

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/txnsim/txnsim]

linters:
  default: standard
  enable:
    - asciicheck
    - bidichk
    - copyloopvar
    - depguard
    - errorlint
    - exptostd
    - gocheckcompilerdirectives
    - gocritic
    - lll
    - makezero
    - mirror
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    lll:
      line-length: 160
    nolintlint:
      require-explanation: true
      require-specific: true
    modernize:
      disable: [stringsbuilder, slicesbackward, slicesclip]
    staticcheck:
      checks: [all, -QF1008, -ST1000, -ST1003, -ST1020, -ST1021, -ST1022] # Revive checks names and comments.
    revive:
      enable-default-rules: true
      rules:
        - { name: empty-block, disabled: true } # A loop that parks a task does its work in its condition.
        - { name: exported, arguments: [disable-stuttering-check] } # Commands have TiKV's names, such as txn.TxnHeartBeat.
    govet:
      enable: [nilness, sortslice, unusedwrite]
      disable: [composites] # Small values such as faults and events read best without field names.

    gocritic:
      disabled-checks: [appendAssign]

    # A folder imports only from the floors below it. The longest matching prefix decides.
    depguard:
      rules:
        sim:
          list-mode: lax
          files: ["${base-path}/sim/**"]
          deny: &project [{ pkg: github.com/txnsim/txnsim/, desc: a folder imports only from the floors below it }]
          allow:
            - &sim github.com/txnsim/txnsim/sim
            - &slab github.com/txnsim/txnsim/internal/slab
        world:
          list-mode: lax
          files: ["${base-path}/world/**"]
          deny: *project
          allow: [*sim, *slab, &world github.com/txnsim/txnsim/world]
        faults:
          list-mode: lax
          files: ["${base-path}/faults/**"]
          deny: *project
          allow: [*sim, *world, &faults github.com/txnsim/txnsim/faults]
        txn:
          list-mode: lax
          files: ["${base-path}/txn/**"]
          deny: *project
          allow: [*sim, *world, *faults, *slab, &small github.com/txnsim/txnsim/internal/small, &txn github.com/txnsim/txnsim/txn]
        memlock:
          list-mode: lax
          files: ["${base-path}/memlock/**"]
          deny: *project
          allow: [*sim, *world, *faults, *txn, &memlock github.com/txnsim/txnsim/memlock]
        node:
          list-mode: lax
          files: ["${base-path}/node/**"]
          deny: *project
          allow: [*sim, *world, *faults, *slab, *txn, *memlock, github.com/txnsim/txnsim/node]
        history-checkers:
          list-mode: lax
          files: ["${base-path}/checker/**", "!${base-path}/checker/invariant/**"]
          deny: *project
          allow: [*sim, *slab, github.com/txnsim/txnsim/internal/spelling, &checker github.com/txnsim/txnsim/checker]
        invariants:
          list-mode: lax
          files: ["${base-path}/checker/invariant/**"]
          deny: *project
          allow: [*sim, *world, *slab, *small, *checker, github.com/txnsim/txnsim/txn$, github.com/txnsim/txnsim/txn/event, github.com/txnsim/txnsim/txn/deadlock]
        harness:
          list-mode: lax
          files: ["${base-path}/harness/**"]
          deny:
            - { pkg: github.com/txnsim/txnsim/, desc: a folder imports only from the floors below it }
          allow:
            - *sim
            - *world
            - github.com/txnsim/txnsim/faults$
            - *checker
            - github.com/txnsim/txnsim/harness
            - github.com/txnsim/txnsim/internal
        # depguard compares an import with only the nearest entry of a list, so this one would hide the wider one above.
        harness-and-invariants:
          list-mode: lax
          files: ["${base-path}/harness/**"]
          deny:
            - { pkg: github.com/txnsim/txnsim/checker/invariant, desc: the harness knows nothing of TiKV }
        scenarios:
          list-mode: lax
          files: ["${base-path}/scenarios/**"]
          deny:
            - &commands { pkg: github.com/txnsim/txnsim/cmd, desc: a folder imports only from the floors below it }
            - { pkg: github.com/txnsim/txnsim/clientgo, desc: a folder imports only from the floors below it }
        clientgo:
          list-mode: lax
          files: ["${base-path}/clientgo/**"]
          deny: [*commands]

  exclusions:
    rules:
      # A test may drive its package from any floor.
      - linters: [depguard]
        path: _test\.go$
