"""Runs a Ray head, and a further node for each line on standard input. See `ray_cluster`."""

import json
import sys

from ray.cluster_utils import Cluster

# By default Ray takes about 20 seconds to call a node dead.
CHECKS = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_timeout_ms": 5000,
    "health_check_failure_threshold": 3,
}
HEAD = {"include_dashboard": False, "_system_config": CHECKS}


def describe(cluster, node):
    raylet = node.all_processes["raylet"][0].process.pid
    print("ready", json.dumps([cluster.address, raylet]), flush=True)


if __name__ == "__main__":
    cluster = Cluster(enable_token_auth=True)
    try:
        for line in sys.stdin:
            options = {} if cluster.head_node else HEAD
            describe(cluster, cluster.add_node(num_cpus=int(line), **options))
    finally:
        cluster.shutdown()
