#!/usr/bin/env bash
# A one-node Slurm on the loopback interface, with all of its state in the folder $1. It runs until stopped.
# It needs root, and Debian's slurmctld, slurmd, slurm-client and munge. Use it with SLURM_CONF=$1/slurm.conf.
set -euo pipefail
state=$1
free_port() { python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }
host=$(hostname -s)
[[ $(getent ahostsv4 "$host") == 127.* ]] || { echo "$host is not on the loopback interface" >&2; exit 77; }

mkdir -p "$state"/{controller,node}
export SLURM_CONF=$state/slurm.conf
cat > "$SLURM_CONF" <<END
ClusterName=listcount
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket=$state/munge.socket,cred_expire=5
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=2
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=64000
PartitionName=usual Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
END

trap 'kill $(jobs -p); wait' EXIT
trap exit TERM INT
(umask 077 && head -c 128 /dev/urandom > "$state/munge.key")
munged --foreground --force --socket="$state/munge.socket" --key-file="$state/munge.key" \
  --pid-file="$state/munge.pid" --seed-file="$state/munge.seed" &
until [[ -S $state/munge.socket ]]; do sleep 0.1; done
slurmctld -D &
slurmd -D &
wait -n
