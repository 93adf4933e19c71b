#!/usr/bin/env bash
# Runs pgtrial diff, and writes the annotations and the summary. The last step of the action gives its exit code.
# shellcheck source=action/common.sh
. "$(dirname "$0")/common.sh"

reports=$(mktemp -d "$RUNNER_TEMP/pgtrial-reports.XXXXXX")
# pgtrial.yaml could name a program of the checkout's as PostgreSQL, which the flag overrules.
arguments=(diff "$BASE" "--postgres=$POSTGRES")
[ -z "$PROJECT" ] || arguments+=("--project=$PROJECT")
for format in md json sarif github; do arguments+=("--also=$format=$reports/diff.$format"); done

code=0
if [ -f .env ] && [[ $(LC_ALL=C tr -d '\0' <.env) == *PGTRIAL_* ]]; then
  echo "The checkout's .env sets a PGTRIAL_ variable, which can name a program to run. Take it out." >"$reports/log"
  code=2
else
  # The project's SQL runs under this process, so it gets none of the job's variables.
  env -i PATH="$PATH" HOME="$HOME" PGTRIAL_CACHE="$CACHE" PGTRIAL_POSTGRES_MIRROR="${PGTRIAL_POSTGRES_MIRROR:-}" \
    "$PROGRAM" "${arguments[@]}" 2>"$reports/log" || code=$?
fi
# The log can quote the project's own text, which the runner must not take for commands.
pause=$(head -c 32 /dev/urandom | digest)
echo "::stop-commands::$pause"
cat "$reports/log"
echo "::$pause::"

if [ -f "$reports/diff.github" ]; then
  cat "$reports/diff.github"
else
  # The comment of an earlier commit must not stand as the verdict on this one.
  [ "$code" != 0 ] || code=3
  reason=$(tail -n 20 "$reports/log" | tail -c 4000)
  annotate error "$reason"
  printf '## ? pgtrial: the change could not be checked\n\n    %s\n' "${reason//$'\n'/$'\n'    }" >"$reports/diff.md"
fi
cat "$reports/diff.md" >>"$GITHUB_STEP_SUMMARY"

output exit-code "$code"
output reports "$reports"
if compgen -G "$CACHE/postgres/postgresql-*/postgresql-*/bin" >/dev/null; then output downloaded true; fi
