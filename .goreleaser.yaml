version: 2
project_name: proxmox-mcp

builds:
  - main: ./cmd/proxmox-mcp
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/proxmoxmcp/proxmox-mcp/internal/version.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]

# The Claude Desktop bundle names one program for each system, so macOS gets both architectures in one file.
universal_binaries:
  - id: universal
    ids: [proxmox-mcp]

archives:
  - ids: [proxmox-mcp]
    files: [LICENSE, "*.md", docs/*, .env.example, .mcp.json.example]
    format_overrides:
      - goos: windows
        formats: [zip]

nfpms:
  - ids: [proxmox-mcp]
    formats: [deb]
    maintainer: The proxmox-mcp authors
    description: MCP server that lets an AI assistant run a Proxmox VE cluster
    license: MIT
    section: admin
    contents:
      - {src: LICENSE, dst: /usr/share/doc/proxmox-mcp/copyright}
      - {src: "./*.md", dst: /usr/share/doc/proxmox-mcp/}
      - {src: "./.*.example", dst: /usr/share/doc/proxmox-mcp/}
      - {src: docs/*, dst: /usr/share/doc/proxmox-mcp/docs/}

checksum:
  name_template: checksums.txt

snapshot:
  version_template: '{{ if eq .Summary .Tag }}{{ trimprefix .Tag "v" }}{{ else }}{{ incpatch .Version }}-dev.g{{ .ShortCommit }}{{ end }}'
