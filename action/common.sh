# shellcheck shell=bash
# What the steps of action.yml share. It must work in the bash 3.2 of macOS.
set -euo pipefail

# annotate LEVEL TEXT
annotate() {
  local text=${2//'%'/%25}
  text=${text//$'\r'/%0D}
  printf '::%s title=pgtrial::%s\n' "$1" "${text//$'\n'/%0A}"
}

fail() {
  annotate error "$1"
  exit 2
}

# output NAME VALUE
output() { printf '%s=%s\n' "$1" "$2" >>"$GITHUB_OUTPUT"; }

# event FILTER prints a value of the event, or nothing.
event() { jq -r "$1 // empty" "$GITHUB_EVENT_PATH"; }

# digest prints the SHA-256 of its input.
digest() { if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1; }

# api METHOD PATH [CURL_ARGUMENT...] prints GitHub's reply. The token is on no command line, where other processes could read it.
api() {
  printf 'Authorization: Bearer %s\n' "$TOKEN" |
    curl --silent --show-error --fail --max-time 60 --header @- --header 'Accept: application/vnd.github+json' \
      --request "$1" "${@:3}" "$GITHUB_API_URL/$2"
}

# These events have secrets and a token that can write, even for a fork, and pgtrial runs the SQL of what is checked out.
case $GITHUB_EVENT_NAME in
pull_request_target | workflow_run | issue_comment)
  fail "This action runs the project's SQL, so it does not run on $GITHUB_EVENT_NAME. Use pull_request."
  ;;
esac
