"""What the process that changes a login in Airflow says back."""

NEW = "threshold: the login is new"
DISABLED = "threshold: the login is disabled"
