#!/usr/bin/env bash
# Keeps one comment on the pull request for each project. If it cannot, the job's summary still has the report.
# shellcheck source=action/common.sh
. "$(dirname "$0")/common.sh"

[[ $COMMENT =~ ^(true|false)$ ]] || fail "The input comment must be true or false, not '$COMMENT'."
number=$(event .pull_request.number)
[ "$COMMENT" = true ] && [[ $number =~ ^[0-9]+$ ]] || exit 0

give_up() {
  annotate notice "The comment could not be written, so the report is in the job's summary. \
A fork's token cannot write; any other needs the permission pull-requests: write."
  exit 0
}

marker="<!-- pgtrial diff $(printf '%s\n' "$DIRECTORY" "$PROJECT" | digest | cut -c 1-12) -->"
issues=repos/$GITHUB_REPOSITORY/issues
# Anyone can copy the marker, so the author counts too. A workflow's token, like any app's, has no user.
author=$(api GET user 2>/dev/null | jq -r .login) || author=

id='' page=1 count=100
while [ -z "$id" ] && [ "$count" = 100 ]; do
  comments=$(api GET "$issues/$number/comments?per_page=100&page=$page") || give_up
  id=$(jq --arg marker "$marker" --arg author "$author" 'first(.[] | select((.body // "") | startswith($marker))
    | select(if $author == "" then .user.type == "Bot" else .user.login == $author end) | .id)' <<<"$comments")
  count=$(jq length <<<"$comments") page=$((page + 1))
done

jq --raw-input --slurp --arg marker "$marker" --arg commit "$(event .pull_request.head.sha)" \
  '{body: "\($marker)\n\(.)\nAs of \($commit)."}' "$REPORTS/diff.md" >"$REPORTS/comment.json"
send() { api "$@" --header 'Content-Type: application/json' --data-binary "@$REPORTS/comment.json" >/dev/null || give_up; }
if [ -n "$id" ]; then
  send PATCH "$issues/comments/$id"
elif ! jq -e '.changes | length == 0' "$REPORTS/diff.json" >/dev/null 2>&1; then # most pull requests change no access
  send POST "$issues/$number/comments"
fi
