# Names are resolved across modules, so each hook looks at the whole project rather than at the staged files.
- id: migrate-scan
  name: migrate scan
  description: Report what will break or change on MCP 2026-07-28.
  language: python
  entry: mcp-modernize scan --output-format concise
  files: \.(py|toml|cfg|lock)$|(requirements|constraints).*\.(txt|in)$|Pipfile|Dockerfile|environment\.ya?ml|\.[cm]?[jt]sx?$|package(-lock)?\.json|pnpm-(lock|workspace)\.yaml
  pass_filenames: false

- id: migrate-fix
  name: migrate fix
  description: Rewrite code and manifests for MCP 2026-07-28.
  language: python
  entry: mcp-modernize fix --allow-dirty --require-staged --output-format concise
  files: \.(py|toml|cfg|lock)$|(requirements|constraints).*\.(txt|in)$|Pipfile|Dockerfile|environment\.ya?ml
  pass_filenames: false
