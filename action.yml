name: pgtrial diff
description: Tell the reviewer of a pull request who can do what in a Supabase project that they could not before.
branding: {icon: shield, color: green}

inputs:
  working-directory:
    description: The folder that has pgtrial.yaml or supabase/.
    default: .
  project:
    description: As --project, from working-directory.
    default: ""
  base:
    description: The branch, tag or commit to compare with. By default it is what the pull request or the push builds on.
    default: ""
  postgres:
    description: The major version of PostgreSQL, or the folder of an install.
    default: "17"
  comment:
    description: Whether to keep a comment on the pull request, true or false.
    default: "true"
  token:
    description: For fetching the base and for the comment. pgtrial itself never gets it.
    default: ${{ github.token }}
  repository:
    description: The OWNER/NAME whose release is installed. By default it is that of this action.
    default: ""
  version:
    description: The release to install, such as 0.1.0. By default it is that of this action.
    default: ""
  sha256:
    description: The archive's checksum. By default it is read from the release's checksums.txt.
    default: ""

outputs:
  exit-code:
    description: 0 if nothing needs review, 1 if something does, 2 for bad input, and 3 if something could not be measured.
    value: ${{ steps.check.outputs.exit-code }}
  reports:
    description: The folder that has diff.md, diff.json and diff.sarif.
    value: ${{ steps.check.outputs.reports }}

# Every value reaches a script through env, and none is written into a command.
runs:
  using: composite
  steps:
    - id: install
      name: Install pgtrial
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
      env:
        REPOSITORY: ${{ inputs.repository || github.action_repository }}
        VERSION: ${{ inputs.version }}
        ACTION_REF: ${{ github.action_ref }}
        SHA256: ${{ inputs.sha256 }}
        POSTGRES: ${{ inputs.postgres }}

    - id: base
      name: Fetch the base
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/base.sh"
      env:
        BASE: ${{ inputs.base }}
        TOKEN: ${{ inputs.token }}

    - id: restore
      name: Restore PostgreSQL
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.install.outputs.cache }}/postgres
        key: ${{ steps.install.outputs.cache-key }}

    - id: check
      name: Compare
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/check.sh"
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
        CACHE: ${{ steps.install.outputs.cache }}
        BASE: ${{ steps.base.outputs.commit }}
        PROJECT: ${{ inputs.project }}
        POSTGRES: ${{ inputs.postgres }}

    # actions/cache would save only if the job passed.
    - name: Save PostgreSQL
      if: ${{ steps.restore.outputs.cache-hit != 'true' && steps.check.outputs.downloaded == 'true' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.install.outputs.cache }}/postgres
        key: ${{ steps.install.outputs.cache-key }}

    - name: Comment
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/comment.sh"
      env:
        COMMENT: ${{ inputs.comment }}
        REPORTS: ${{ steps.check.outputs.reports }}
        DIRECTORY: ${{ inputs.working-directory }}
        PROJECT: ${{ inputs.project }}
        TOKEN: ${{ inputs.token }}

    - name: Give the verdict
      shell: bash
      run: exit "${CODE:-3}"
      env:
        CODE: ${{ steps.check.outputs.exit-code }}
