from ratchet_tasks import DOIT_CONFIG, task_eval  # noqa: F401
