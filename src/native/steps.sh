set -eu
first=${1:-1}
timeout=${ALLOT_TIMEOUT:-600}
say() { printf '%s\n' "$*" >&2; }
refuse() { say "$1"; exit 2; }
is_number() { case $1 in '' | 0?* | *[!0-9]*) return 1 ;; esac; }
is_number "$first" && [ "$first" -le $((steps + 1)) ] || refuse "usage: sh $0 [STEP], with a step from 1 to $steps"
is_number "$timeout" || refuse "ALLOT_TIMEOUT must be a number of seconds, such as 600"
[ $# = 0 ] || shift
# The workloads that must get their pods back, each with how many. A script that stops hands these on to the next run.
awaited=$*
step=0
cordoned=
# The command that undoes the first half of a step, while the second is still to come.
half_done=

begin() {
    [ "$1" -ge "$first" ] || return 1
    step=$1
    say "Step $step of $steps: $2"
}

stopped() {
    [ "$step" != 0 ] || return 0
    say "Stopped at step $step."
    say "To try it again and go on:  sh $0 $step${awaited:+ $awaited}"
    say "If you have done it by hand:  sh $0 $((step + 1))"
    [ -z "$half_done" ] || say "The step is half done. Unless you try it again, run:  $half_done"
    [ -z "$cordoned" ] || say "To give up, put these nodes back into service:  $uncordon$cordoned"
}
trap stopped EXIT
trap 'exit 130' HUP INT TERM

# Runs a command every two seconds until it succeeds. The first argument says what is waited for.
patiently() {
    what=$1
    shift
    deadline=$(($(date +%s) + timeout))
    until "$@"; do
        if [ "$(date +%s)" -ge "$deadline" ]; then
            say "Waited $timeout seconds for $what. ALLOT_TIMEOUT sets how long."
            exit 1
        fi
        sleep 2
    done
}

pause() {
    say "$1"
    read -r _
}
