"""The Airflow DAG folder, installed as `threshold_dags`."""
