name: couldfail
description: An agent says the tests pass. Find out whether that green could have been red.
inputs:
  fail-on:
    description: The verdict from which the step fails (refuted, unproven or never). By default, the base's configuration decides.
    default: ""
  test-command:
    description: The command that runs the tests. By default it is detected.
    default: ""
  output:
    description: Further reports, one FORMAT=FILE to a line.
    default: ""
  enforce:
    description: Whose pull requests a verdict can fail (all or agents). The others get advice.
    default: all
  token:
    description: Reads the pull request's reviews. With none, no approval counts. For owners that are teams, it must also read the organisation's members.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - name: Install couldfail, apart from the project
      shell: bash
      run: |
        for python in python3 /usr/bin/python3; do
          "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' && break
        done
        "$python" -m venv "$RUNNER_TEMP/couldfail"
        "$RUNNER_TEMP/couldfail/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
    - name: Check the change
      shell: bash
      env:
        COULDFAIL_TOKEN: ${{ inputs.token }}
        FAIL_ON: ${{ inputs.fail-on }}
        TEST_COMMAND: ${{ inputs.test-command }}
        ENFORCE: ${{ inputs.enforce }}
        OUTPUT: ${{ inputs.output }}
      run: |
        flags=(${FAIL_ON:+"--fail-on=$FAIL_ON"} ${TEST_COMMAND:+"--test-command=$TEST_COMMAND"} "--enforce=${ENFORCE:-all}")
        while IFS= read -r line; do
          if [ -n "$line" ]; then flags+=("--output=$line"); fi
        done <<<"$OUTPUT"
        unset FAIL_ON TEST_COMMAND ENFORCE OUTPUT
        exec "$RUNNER_TEMP/couldfail/bin/couldfail" gate "${flags[@]}"
