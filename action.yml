name: mcp-modernize
description: Report what will break when an MCP server moves to 2026-07-28, or move it and show that it behaves the same.

inputs:
  mode:
    description: >-
      scan annotates the findings. fix rewrites the checkout, refreshes its lock files, verifies it and writes a pull
      request description. verify compares a pull request with its base.
    default: scan
  path:
    description: The file or folder to scan or fix, or the folder of the project to verify.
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
  report-file:
    description: Where fix writes the description. By default it lies outside the checkout, so it is not committed.
    default: ""
  command:
    description: How the server starts, if that cannot be found.
    default: ""
  env:
    description: The variables that the server needs, one NAME or NAME=VALUE a line.
    default: ""
  tests:
    description: The command of the project's tests, to run on both sides.
    default: ""
  all-tools:
    description: Whether to call the tools that are not marked read-only too.
    default: "false"
  base:
    description: The old side. By default HEAD for fix, and the base of the pull request for verify.
    default: ""

outputs:
  report-file:
    description: The path of the pull request description.
    value: ${{ steps.run.outputs.report-file }}
  ready:
    description: true if fix or verify left no error and found no difference.
    value: ${{ steps.run.outputs.ready }}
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
      if: ${{ inputs.mode == 'scan' }}
      shell: bash
      env:
        TARGET: ${{ inputs.path }}
        FAIL_ON: ${{ inputs.fail-on }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        scan() { "$RUNNER_TEMP/mcp-modernize/bin/migrate" scan "$@" -- "$TARGET"; }
        # A file that does not parse gives exit code 2 and a report on the rest. A bad setting gives no report.
        scan --output-format sarif --exit-zero > "$SARIF_FILE" || [ -s "$SARIF_FILE" ]
        if [ "$FAIL_ON" = never ]; then
          scan --output-format github || true
        else
          scan --output-format github --fail-on "$FAIL_ON"
        fi

    - name: Fix or verify
      id: run
      if: ${{ inputs.mode != 'scan' }}
      shell: bash
      env:
        MODE: ${{ inputs.mode }}
        TARGET: ${{ inputs.path }}
        FAIL_ON: ${{ inputs.fail-on }}
        REPORT_FILE: ${{ inputs.report-file }}
        SERVER_COMMAND: ${{ inputs.command }}
        SERVER_VARIABLES: ${{ inputs.env }}
        TEST_COMMAND: ${{ inputs.tests }}
        ALL_TOOLS: ${{ inputs.all-tools }}
        BASE: ${{ inputs.base || (inputs.mode == 'verify' && github.event.pull_request.base.sha) || '' }}
      run: |
        migrate="$RUNNER_TEMP/mcp-modernize/bin/migrate"
        options=()
        [ -z "$SERVER_COMMAND" ] || options+=("--command=$SERVER_COMMAND")
        [ -z "$TEST_COMMAND" ] || options+=("--tests=$TEST_COMMAND")
        [ "$ALL_TOOLS" != true ] || options+=(--all-tools)
        while read -r variable; do
          [ -z "$variable" ] || options+=("--env=$variable")
        done <<< "$SERVER_VARIABLES"
        if [ -n "$BASE" ]; then
          # actions/checkout fetches a single commit unless it is told otherwise.
          git cat-file -e --end-of-options "$BASE" 2> /dev/null || git fetch --quiet --depth=1 --end-of-options origin "$BASE"
          options+=("--base=$BASE")
        fi
        status=0
        case "$MODE" in
          fix)
            report="${REPORT_FILE:-$RUNNER_TEMP/mcp-modernize.md}"
            [ "$FAIL_ON" = never ] || options+=("--fail-on=$FAIL_ON")
            "$migrate" fix --lock --verify --report "$report" --output-format github "${options[@]}" -- "$TARGET" || status=$?
            if [ "$status" -lt 2 ]; then
              cat "$report" >> "$GITHUB_STEP_SUMMARY"
              echo "report-file=$report" >> "$GITHUB_OUTPUT"
            fi
            ;;
          verify)
            (cd -- "$TARGET" && "$migrate" verify "${options[@]}") || status=$?
            ;;
          *)
            echo "::error::mode must be scan, fix or verify"
            exit 2
            ;;
        esac
        echo "ready=$([ "$status" = 0 ] && echo true || echo false)" >> "$GITHUB_OUTPUT"
        [ "$FAIL_ON" = never ] || exit "$status"

    - if: ${{ !cancelled() && inputs.mode == 'scan' && inputs.upload-sarif == 'true' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ inputs.sarif-file }}
        category: mcp-modernize
