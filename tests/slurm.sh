#!/bin/bash
# Runs the Slurm recipe of docs/recipes.md on a one-node Slurm of its own, whose daemons talk over loopback, and checks
# that the shards make what one run makes. Needs root, Debian's slurm-wlm and munge, and gpuimg in GPUIMG_BUILD or build/.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
PATH=${GPUIMG_BUILD:-$root/build}:$PATH
work=$(mktemp -d)
daemons=()
trap 'kill "${daemons[@]}" 2>/dev/null; wait; rm -r "$work"' EXIT
chmod 755 "$work"
cd "$work"

export SLURM_CONF=$work/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=node Default=YES
END

mungekey --create --keyfile "$work/munge.key"
munged --foreground --key-file munge.key --socket "$work/munge.socket" --pid-file munged.pid --seed-file munged.seed \
    &>munged.log &
daemons+=($!)
timeout 20 sh -c 'until test -S munge.socket; do sleep 0.1; done'
slurmctld -D &>slurmctld.log &
daemons+=($!)
slurmd -D -N node &>slurmd.log &
daemons+=($!)
timeout 60 sh -c 'until sinfo -h 2>/dev/null | grep -q idle; do sleep 0.5; done' || { cat ./*.log && exit 1; }

mkdir -p photos/{a,b}
for name in photos/{a,b}/{1..20}.png; do cp "$root/samples/photo.png" "$name"; done
timeout 300 "$root/tests/recipe.sh" slurm
gpuimg blur -r photos/ -o whole/
for file in whole/*/*; do gpuimg compare "$file" "soft/${file#whole/}" >/dev/null; done
echo "ok: 8 Slurm tasks wrote $(find soft -type f | wc -l) of 40 files"
