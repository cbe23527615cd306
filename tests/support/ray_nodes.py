"""Runs a Ray head, and a further node for each line on standard input. See `ray_cluster`."""

import json
import sys

from ray.cluster_utils import Cluster


def describe(cluster, node):
    raylet = node.all_processes["raylet"][0].process.pid
    print("ready", json.dumps([cluster.address, raylet]), flush=True)


if __name__ == "__main__":
    cluster = Cluster(enable_token_auth=True)
    try:
        for line in sys.stdin:
            options = {} if cluster.head_node else {"include_dashboard": False}
            describe(cluster, cluster.add_node(wait=False, num_cpus=int(line), **options))
    finally:
        cluster.shutdown()
