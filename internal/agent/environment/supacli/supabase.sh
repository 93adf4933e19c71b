#!/usr/bin/env bash
# Stands in for the Supabase CLI. It sends its arguments to pgtrial, and does as it is told.
exec 3<>"/dev/tcp/@ADDRESS@" || exit 1
printf '%s\0' "@TOKEN@" "$#" "$@" >&3
while IFS= read -r -d '' verb <&3 && IFS= read -r -d '' text <&3; do
	case $verb in
	out) printf %s "$text" ;;
	err) printf %s "$text" >&2 ;;
	file)
		tr -d '\0' <"$text" >&3
		printf '\0%s\0' "$?" >&3
		;;
	stdin)
		# An agent's shell may leave it open and send nothing.
		if [ ! -t 0 ] && IFS= read -r -t 1 -n 1 -d '' first; then
			printf %s "$first" >&3
			tr -d '\0' >&3
		fi
		printf '\0' >&3
		;;
	real)
		"$text" "$@" 3>&-
		printf '%s\0' "$?" >&3
		;;
	exit) exit "$text" ;;
	esac
done
exit 1
