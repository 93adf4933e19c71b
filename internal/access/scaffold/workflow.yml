# Written by "pgtrial init". On each pull request it comments on what the migrations open, break or destroy,
# and fails until that is accepted.
# Set the repository's variable PGTRIAL_REPOSITORY to the OWNER/NAME that has pgtrial's source and releases.
name: pgtrial diff

on: pull_request

permissions:
  contents: read
  pull-requests: write

# So that an older run cannot overwrite the comment of a newer one.
concurrency:
  group: ${{ github.workflow_ref }}
  cancel-in-progress: true

jobs:
  diff:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - name: Ask for the variable
        if: ${{ !vars.PGTRIAL_REPOSITORY }}
        run: |
          echo "::error::Set the variable PGTRIAL_REPOSITORY, or write OWNER/NAME in its place in this workflow."
          exit 1
      - name: Check out the pull request
        uses: actions/checkout@v5
        with:
          persist-credentials: false
      # "uses" takes no variable. With the name written out, "uses: OWNER/NAME@vVERSION" replaces the next two steps.
      - name: Check out the action
        uses: actions/checkout@v5
        with:
          repository: ${{ vars.PGTRIAL_REPOSITORY }}
          ref: vVERSION
          path: .pgtrial
          persist-credentials: false
      - name: Compare it with its base
        uses: ./.pgtrial
        with:
          repository: ${{ vars.PGTRIAL_REPOSITORY }}
          version: VERSION
