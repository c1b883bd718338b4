"""What ties Threshold into Airflow besides the DAG."""
