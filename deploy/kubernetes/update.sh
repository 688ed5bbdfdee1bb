#!/usr/bin/env bash
# Replaces the pods that lag behind the StatefulSet's template, one at a time, and
# each only while all the others are up. It keeps no state, so it can be
# interrupted and run again.
#
#   update.sh [kubectl's flags, such as --namespace NAME]
#
#   TIMEOUT          the seconds to wait for each pod; default: 900
#   REQUEST_TIMEOUT  the seconds to wait for each run of kubectl; default: 30
set -euo pipefail

timeout=${TIMEOUT:-900}
request_timeout=${REQUEST_TIMEOUT:-30}
if [[ ! $timeout =~ ^[1-9][0-9]*$ || ! $request_timeout =~ ^[1-9][0-9]*$ ]]; then
	echo "update.sh: TIMEOUT and REQUEST_TIMEOUT must be numbers of seconds" >&2
	exit 1
fi
kubectl=(kubectl "$@")

# k runs kubectl, and kills it if it takes too long. With --request-timeout, kubectl would
# ignore the service account of a pod that it runs in, and macOS has no timeout(1).
k() {
	"${kubectl[@]}" "$@" <&0 &
	local pid=$! deadline=$((SECONDS + request_timeout))
	while kill -0 "$pid" 2>/dev/null; do
		if ((SECONDS > deadline)); then
			kill -KILL "$pid"
			echo "update.sh: kubectl $1 got no answer in $request_timeout s; check the connection, or raise REQUEST_TIMEOUT" >&2
			return 1
		fi
		sleep 0.1
	done
	wait "$pid"
}

# pods prints each pod's name, its revision, and True if it is ready and not stopping.
pods() {
	k get pods --selector app.kubernetes.io/name=incrd --output 'jsonpath={range .items[*]}{.metadata.name} {.metadata.labels.controller-revision-hash} {.metadata.deletionTimestamp}{.status.conditions[?(@.type=="Ready")].status}{"\n"}{end}'
}

# voters_besides counts the voters other than $1 that pod $2 hears from. Kubernetes
# calls a pod ready for most of a minute after its machine has failed.
voters_besides() {
	k exec "$2" -- incrd status |
		awk -v pod="$1" '$1 != pod && ($2 == "leader" || $2 == "follower") && $3 == "yes" { n++ } END { print n + 0 }'
}

# evict obeys the disruption budget, as a deletion does not.
evict() {
	echo "{\"apiVersion\": \"policy/v1\", \"kind\": \"Eviction\", \"metadata\": {\"name\": \"$1\"}}" |
		k create --raw "/api/v1/namespaces/$namespace/pods/$1/eviction" --filename - >/dev/null
}

# step evicts one pod, or ends the script, or fails with the reason in $obstacle.
step() {
	local state generation observed replicas wanted available listing
	obstacle="kubectl failed"
	state=$(k get statefulset incrd --output 'jsonpath={.metadata.generation},{.status.observedGeneration},{.spec.replicas},{.status.updateRevision},{.status.availableReplicas}') || return
	IFS=, read -r generation observed replicas wanted available <<<"$state"
	listing=$(pods) || return
	obstacle="the controller has not seen the new template"
	[ "$generation" = "$observed" ] || return

	# An outdated pod that is not ready goes first: the update may be its cure.
	local name revision ready outdated='' broken='' updated=0
	while read -r name revision ready; do
		if [ "$revision" = "$wanted" ]; then
			[ "$ready" != True ] || updated=$((updated + 1))
		elif [ "$ready" = True ]; then
			outdated=$name
		elif [[ $ready != [0-9]* ]]; then
			broken=$name
		fi
	done <<<"$listing"
	local target=${broken:-$outdated}

	obstacle="not every pod is ready"
	[ -n "$broken" ] || [ "$available" = "$replicas" ] || return
	if [ "$updated" = "$replicas" ]; then
		echo "all $replicas pods are up to date"
		exit 0
	fi
	local observer
	observer=$(awk -v pod="$target" '$1 != pod && $3 == "True" { print $1; exit }' <<<"$listing")
	[ -n "$target" ] && [ -n "$observer" ] || return

	obstacle="incrd status on $observer does not show every member besides $target as a voter that is up"
	[ "$(voters_besides "$target" "$observer")" -ge $((replicas - 1)) ] || return
	obstacle="$target may not be evicted"
	evict "$target" || return
	echo "evicted $target"
}

# This also makes sure that the budget exists.
namespace=$(k get poddisruptionbudget incrd --output 'jsonpath={.metadata.namespace}')
deadline=$((SECONDS + timeout))
reported=''
while :; do
	if step; then
		deadline=$((SECONDS + timeout))
		reported=''
	elif ((SECONDS >= deadline)); then
		echo "update.sh: gave up after $timeout s: $obstacle; mend that, then run this again" >&2
		exit 1
	elif [ "$obstacle" != "$reported" ]; then
		echo "waiting: $obstacle"
		reported=$obstacle
	fi
	sleep 1
done
