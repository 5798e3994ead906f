uncordon='scontrol update State=RESUME NodeName='

if [ -n "$context" ]; then
    config=$(scontrol show config)
    current=$(printf '%s\n' "$config" | sed -n 's/^ClusterName *= *//p')
    [ "$current" = "$context" ] || { say "This script is for the Slurm cluster $context, and this is $current."; exit 1; }
fi

jobs_on() { squeue --noheader --all --nodelist="$1" --format=%i "$2"; }

# Jobs may run for days, so this has no time limit.
await_jobs() {
    while running=$(jobs_on "$1" --states=RUNNING,SUSPENDED,CONFIGURING,COMPLETING) || exit 1; [ -n "$running" ]; do
        sleep 5
    done
}

requeue_jobs() {
    running=$(jobs_on "$1" --states=RUNNING,SUSPENDED,CONFIGURING)
    for job in $running; do scontrol requeue "$job"; done
}

all_respond() { dead=$(sinfo --noheader --all --Node --dead --nodes="$1" --format=%N) && [ -z "$dead" ]; }

# Slurm refuses to resume a node that is in service, as one may be after its reboot.
resume() {
    out=$(sinfo --noheader --all --Node --nodes="$1" --states=DRAIN,DOWN --format=%N)
    for node in $(printf '%s\n' "$out" | sort -u); do scontrol update NodeName="$node" State=RESUME; done
    patiently "$1 to respond" all_respond "$1"
}
