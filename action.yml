name: retrylab
description: Check that a client or a server does not write twice, and put the report in the job summary
inputs:
  arguments:
    description: What follows `retrylab`, as in a shell, such as `check-client -- ./my-client`
    required: true
  wheel:
    description: The path or URL of a wheel to install. Without it, a retrylab on the PATH is used, or else one is built from this action's source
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
