# Copy this to .github/workflows/, beside a pgtrial.yaml that names your project and evals.
# Set the variable PGTRIAL_REPOSITORY to the OWNER/NAME that holds pgtrial's source, and
# the secret ANTHROPIC_API_KEY. A pull request fails if it makes the results of main worse.
# It also fails while main has no stored run to compare with: start this workflow on main by hand.
name: pgtrial

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  actions: read
  contents: read
  pull-requests: write

jobs:
  evals:
    # A pull request from a fork is given no secrets.
    if: ${{ !github.event.pull_request.head.repo.fork }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.PGTRIAL_REPOSITORY }}
          path: .pgtrial
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: .pgtrial/go.mod
          cache-dependency-path: .pgtrial/go.sum
      - name: Install pgtrial
        run: go -C .pgtrial install ./cmd/pgtrial

      # Ubuntu's AppArmor forbids the user namespaces that bubblewrap needs.
      - name: Let the sandbox start
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      # Only a run that passed is taken, so the baseline cannot slide down.
      - name: Fetch the last run of main
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          id=$(gh run list --workflow "$GITHUB_WORKFLOW" --branch main --status success --limit 100 --json databaseId,event \
            --jq 'map(select(.event != "pull_request"))[0].databaseId // empty')
          if [ -n "$id" ] && gh run download "$id" --name pgtrial-baseline --dir baseline; then
            exit 0
          elif [ "$GITHUB_EVENT_NAME" = pull_request ]; then
            echo "::error::main has no stored run to compare with. Start this workflow on main, then run this job again."
            exit 1
          fi
          echo "::warning::main has no stored run to compare with, so this one starts a new baseline."

      # This also writes the job's summary. Give --postgres your project's major version: the runner's own is another.
      - name: Run the evals
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          gates=(--min-pass-rate 0.8)
          if [ -d baseline ]; then gates+=(--baseline baseline); fi
          pgtrial run --postgres 17 --agent claude --repeat 3 --max-cost 10 "${gates[@]}"

      - name: Comment on the pull request
        if: ${{ !cancelled() && github.event_name == 'pull_request' && hashFiles('reports/*/run.json') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          pgtrial report --format md --out comment.md
          gh pr comment "$NUMBER" --body-file comment.md --edit-last --create-if-none

      - name: Keep the run and its HTML report
        if: ${{ always() }}
        uses: actions/upload-artifact@v6
        with:
          name: pgtrial-${{ github.run_attempt }}
          path: reports

      - name: Make this run the baseline
        if: ${{ github.event_name != 'pull_request' }}
        uses: actions/upload-artifact@v6
        with:
          name: pgtrial-baseline
          path: reports
          overwrite: true
