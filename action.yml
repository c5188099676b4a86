name: retrylab
description: Check that a client or a server does not write twice, and put the report in the job summary
inputs:
  arguments:
    description: What follows `retrylab`, as in a shell, such as `check-client -- ./my-client`
    required: true
  wheel:
    description: The path or URL of a wheel to install. Without it, a retrylab on the PATH is used, or else one is built from this action's source
    default: ""
  comment:
    description: Whether to keep the report in one comment of the pull request, as `true` or `false`. Without it, only `snapshot` does
    default: ""
outputs:
  report:
    description: The path of the Markdown report
    value: ${{ steps.check.outputs.report }}
  status:
    description: The exit status of retrylab. 0 has passed, 1 has failed, and 3 is inconclusive
    value: ${{ steps.check.outputs.status }}
runs:
  using: composite
  steps:
    - id: check
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/check.sh"
      env:
        RETRYLAB_ARGUMENTS: ${{ inputs.arguments }}
        RETRYLAB_WHEEL: ${{ inputs.wheel }}
        RETRYLAB_COMMENT: ${{ inputs.comment }}
        RETRYLAB_BASE: ${{ github.event.pull_request.base.sha }}
        RETRYLAB_HEAD: ${{ github.event.pull_request.head.sha }}
    # This is a step of its own, so that the programs under test are never given the token.
    - if: ${{ !cancelled() && steps.check.outputs.comment == 'true' }}
      shell: bash
      run: |
        "$(command -v python3 || command -v python)" "$GITHUB_ACTION_PATH/.github/comment.py" ||
          echo "::warning::The report is not in a comment, but the job's summary has it."
      env:
        RETRYLAB_ARGUMENTS: ${{ inputs.arguments }}
        RETRYLAB_MATRIX: ${{ toJSON(matrix) }}
        RETRYLAB_REPORT: ${{ steps.check.outputs.report }}
        RETRYLAB_PULL_REQUEST: ${{ github.event.pull_request.number }}
        RETRYLAB_HEAD: ${{ github.event.pull_request.head.sha }}
        RETRYLAB_TOKEN: ${{ github.token }}
