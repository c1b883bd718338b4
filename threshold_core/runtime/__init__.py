"""What runs on this machine: the private PostgreSQL, Airflow's processes and its logins."""
