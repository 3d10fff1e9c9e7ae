"""The durable job queue. Only `queue` and `worker` import DBOS."""
