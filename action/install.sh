#!/usr/bin/env bash
# Downloads a release's archive, checks it, and unpacks it. .ci/release gives the names.
# shellcheck source=action/common.sh
. "$(dirname "$0")/common.sh"

[[ $REPOSITORY =~ ^[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+$ ]] ||
  fail "Give the input repository: the OWNER/NAME that has pgtrial's releases."
numbered='^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?$'
if [ -z "$VERSION" ] && [[ $ACTION_REF =~ $numbered ]]; then
  VERSION=$ACTION_REF
elif [ -z "$VERSION" ]; then
  VERSION=$(sed -n 's/^var release = "\(.*\)"$/\1/p' "$GITHUB_ACTION_PATH/internal/base/version/version.go")
fi
[[ $VERSION =~ $numbered ]] || fail "The input version must be like 1.2.3, not '$VERSION'."
version=${VERSION#v}

case $RUNNER_OS/$RUNNER_ARCH in
Linux/X64) platform=linux_amd64 ;;
Linux/ARM64) platform=linux_arm64 ;;
macOS/X64) platform=darwin_amd64 ;;
macOS/ARM64) platform=darwin_arm64 ;;
*) fail "pgtrial has no build for $RUNNER_OS on $RUNNER_ARCH. Use a Linux or a macOS runner." ;;
esac

name=pgtrial_${version}_$platform
folder=$(mktemp -d "$RUNNER_TEMP/pgtrial.XXXXXX")
download() {
  local url=$GITHUB_SERVER_URL/$REPOSITORY/releases/download/v$version/$1
  curl --silent --show-error --fail --location --retry 3 --max-time 300 --output "$folder/$1" "$url" ||
    fail "$url could not be downloaded. The release must be published, in a public repository."
}
download "$name.tar.gz"
if [ -z "$SHA256" ]; then
  download checksums.txt
  SHA256=$(awk -v name="$name.tar.gz" '$2 == name {print $1}' "$folder/checksums.txt")
  [ -n "$SHA256" ] || fail "The release's checksums.txt does not list $name.tar.gz."
fi
found=$(digest <"$folder/$name.tar.gz")
[ "$found" = "$(tr A-F a-f <<<"$SHA256")" ] || fail "The checksum of $name.tar.gz is $found, and not $SHA256. It was not run."
tar -C "$folder" -xzf "$folder/$name.tar.gz" "$name/pgtrial"

output program "$folder/$name/pgtrial"
output cache "$RUNNER_TEMP/pgtrial-cache"
# Each release pins its builds of PostgreSQL.
output cache-key "$name-postgres-$(printf %s "$POSTGRES" | tr -c '[:alnum:].' _)"
