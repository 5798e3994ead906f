# A kuberc can give kubectl other defaults, such as --force for a drain, which the plan did not allow for.
export KUBERC=off
uncordon="kubectl --context=$context uncordon "

# Prints how many pods of NAMESPACE/KIND/NAME are ready, and how many it wants. Nothing if it is gone.
replicas() {
    kubectl --context="$context" get --namespace="${1%%/*}" "${1#*/}" --ignore-not-found \
        --output='go-template={{or .status.readyReplicas 0}} {{or .spec.replicas 0}}'
}

# Notes how many pods are ready now of each workload that has one of the pods that the arguments select.
note_ready() {
    owners=$(kubectl --context="$context" get pods "$@" --output='go-template={{range $pod := .items}}
        {{range .metadata.ownerReferences}}{{$pod.metadata.namespace}}/{{.kind}}/{{.name}} {{end}}{{end}}')
    for owner in $owners; do
        case " $awaited" in *" $owner="*) continue ;; esac
        case $owner in */ReplicaSet/* | */StatefulSet/* | */ReplicationController/*)
            counts=$(replicas "$owner")
            awaited="${awaited:+$awaited }$owner=${counts% *}" ;;
        esac
    done
}

is_back() {
    counts=$(replicas "${1%=*}") || return 1
    [ -z "$counts" ] || [ "${counts% *}" -ge "${counts#* }" ] || [ "${counts% *}" -ge "0${1##*=}" ]
}

# Waits until each noted workload has as many pods ready as it had. So one that was not ready before holds nothing up.
await_ready() {
    # The controllers need a moment to count the pods that have gone.
    [ -z "$awaited" ] || sleep 2
    for workload in $awaited; do
        patiently "${workload%=*} to have ${workload##*=} pods ready again" is_back "$workload"
        awaited=${awaited#"$workload"}
        awaited=${awaited# }
    done
}

uid_of() { kubectl --context="$context" get --namespace="$1" "pod/$2" --ignore-not-found --output='jsonpath={.metadata.uid}'; }

# A StatefulSet's next pod has the same name, and another uid.
is_gone() { now=$(uid_of "$1" "$2") && [ "$now" != "$3" ]; }

ask_eviction() {
    printf '{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"%s"}}' "$2" |
        kubectl --context="$context" create --filename=- --raw "/api/v1/namespaces/$1/pods/$2/eviction" >/dev/null
}

# Evicts one pod, given by namespace and name. kubectl has no verb for that, and to delete it would ignore its budget.
evict() {
    uid=$(uid_of "$1" "$2")
    [ -n "$uid" ] || return 0
    note_ready --namespace="$1" --field-selector="metadata.name=$2"
    patiently "the budget of $1/$2 to let it go" ask_eviction "$1" "$2"
    patiently "$1/$2 to end" is_gone "$1" "$2" "$uid"
}

# Pauses a Deployment, given by namespace and name, so that several changes make one rollout. Unlike `rollout pause`, a patch can be repeated.
pause_rollout() {
    kubectl --context="$context" patch --namespace="$1" "$2" --patch='{"spec":{"paused":true}}'
    half_done="kubectl --context=$context rollout resume --namespace=$1 $2"
}

resume_rollout() {
    kubectl --context="$context" patch --namespace="$1" "$2" --patch='{"spec":{"paused":false}}'
    half_done=
}
