version: 2
project_name: simrun

before:
  hooks:
    - bash scenarios/playground/build site

builds:
  - &command
    id: simrun
    main: ./cmd/simrun
    binary: simrun
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=true]
    # The version needs no flag: a command reads the tag from Go's build information.
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *command
    id: simreal
    main: ./cmd/simreal
    binary: simreal

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    # The docs show images from their folders, and run or link to the scenarios and the example.
    files: [LICENSE, README.md, CHANGELOG.md, docs, testdata, clientgo/testdata, scenarios/app/example_test.go, site]

checksum:
  name_template: checksums.txt
  algorithm: sha256
