version: 2
project_name: simrun

builds:
  - main: ./cmd/simrun
    binary: simrun
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=true]
    # The version needs no flag: simrun reads the tag from Go's build information.
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README*, docs/*.md]

checksum:
  name_template: checksums.txt
  algorithm: sha256
