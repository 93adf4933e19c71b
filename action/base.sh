#!/usr/bin/env bash
# Finds the commit to compare with, and fetches it if the checkout lacks it. No name or title from the event reaches a command.
# shellcheck source=action/common.sh
. "$(dirname "$0")/common.sh"

head=$(git rev-parse --verify --quiet HEAD) || fail "There is no git checkout here. Put actions/checkout before this action."

fetch() {
  local header=http.$GITHUB_SERVER_URL/.extraheader depth=
  [ "$(git rev-parse --is-shallow-repository)" = false ] || depth=--depth=1
  # The empty value drops a header that actions/checkout has left, since GitHub refuses two. Nothing is stored.
  GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0=$header GIT_CONFIG_VALUE_0='' GIT_CONFIG_KEY_1=$header \
    GIT_CONFIG_VALUE_1="Authorization: Basic $(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')" GIT_TERMINAL_PROMPT=0 \
    git fetch --quiet --no-tags --no-recurse-submodules ${depth:+"$depth"} -- origin "$1" ||
    fail "The base $1 could not be fetched. It must exist, and the job needs the permission contents: read."
}

# merge_base REVISION asks GitHub, since a shallow checkout has no history.
merge_base() {
  api GET "repos/$GITHUB_REPOSITORY/compare/$(jq -rn --arg name "$1" '$name | @uri')...$head?per_page=1" |
    jq -r .merge_base_commit.sha
}

if [ -n "$BASE" ]; then
  git check-ref-format --allow-onelevel "$BASE" ||
    fail "The input base must be a branch, a tag or a whole commit id, not '$BASE'."
  fetch "$BASE"
  base=$(git rev-parse 'FETCH_HEAD^{commit}')
elif [ -n "$(event .pull_request.head.sha)" ]; then
  # The default checkout merges the pull request into its base branch, which may have moved on since the event.
  read -r first second <<<"$(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p' | tr '\n' ' ')"
  if [ "$second" = "$(event .pull_request.head.sha)" ]; then
    base=$first
  elif [ "$head" = "$(event .pull_request.head.sha)" ]; then
    base=$(merge_base "$(event .pull_request.base.sha)") || base=
  else
    fail "What is checked out is neither the pull request nor its merge. Check out one of those, or give the input base."
  fi
else
  base=$(event '.merge_group.base_sha // .before')
  # On another branch than the default one, a harmless push must not be green on top of a harmful one.
  if [[ $base =~ ^0+$ ]] || [ "$(event '(.before and .ref and .ref != "refs/heads/" + .repository.default_branch)')" = true ]; then
    base=$(merge_base "$(event .repository.default_branch)") || base=
  fi
fi
[[ $base =~ ^[0-9a-f]{40,64}$ ]] || fail "No commit to compare with was found for this $GITHUB_EVENT_NAME. Give the input base."
git cat-file -e "$base^{commit}" 2>/dev/null || fetch "$base"
output commit "$base"
