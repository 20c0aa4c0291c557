name: mcp-modernize scan
description: Report what will break or change when an MCP server moves to 2026-07-28.

inputs:
  path:
    description: The file or folder to scan.
    default: .
  fail-on:
    description: The lowest severity that fails the job, error or warning, or never.
    default: error
  sarif-file:
    description: Where to write the SARIF report.
    default: mcp-modernize.sarif
  upload-sarif:
    description: Whether to send the report to code scanning, which needs the security-events write permission.
    default: "false"

outputs:
  sarif-file:
    description: The path of the SARIF report.
    value: ${{ inputs.sarif-file }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.13"
        update-environment: false

    - name: Install mcp-modernize
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/mcp-modernize"
        "$RUNNER_TEMP/mcp-modernize/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    - name: Scan
      shell: bash
      env:
        TARGET: ${{ inputs.path }}
        FAIL_ON: ${{ inputs.fail-on }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        scan() { "$RUNNER_TEMP/mcp-modernize/bin/migrate" scan "$@" -- "$TARGET"; }
        scan --output-format sarif --exit-zero > "$SARIF_FILE"
        if [ "$FAIL_ON" = never ]; then
          scan --output-format github --exit-zero
        else
          scan --output-format github --fail-on "$FAIL_ON"
        fi

    - if: ${{ !cancelled() && inputs.upload-sarif == 'true' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ inputs.sarif-file }}
        category: mcp-modernize
